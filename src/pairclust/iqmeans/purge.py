"""Dynamic IQ-means: dropping the clusters that overlap too much with larger ones."""

import numpy as np

from pairclust.compute import kernel, summing_kernel
from pairclust.iqmeans.closest import squared_distance
from pairclust.iqmeans.moments import Moments
from pairclust.iqmeans.neighbours import Neighbours
from pairclust.iqmeans.training import HALF_DIM
from pairclust.knn.cells import group_by

WIDENING = 6  # of the variance. Without it even the two halves of one Gaussian would both be kept.
REACH = 5  # deviations. Clusters farther apart do not overlap, however many they are and however unequal.
MOST_POINTS = 256  # of a cluster, to show its shape


def survivors(
    clusters: Moments, neighbours: Neighbours, sample: np.ndarray, owners: np.ndarray, tau: float
) -> np.ndarray:
    """From the largest cluster down, keep each whose overlap with itself is `tau` of that with all kept so far.

    The points `sample`, whose clusters are `owners`, show the clusters' shapes.
    """
    order = np.argsort(-clusters.sizes, kind="stable")[: np.count_nonzero(clusters.sizes)]
    groups = group_by(owners, len(clusters.sizes))
    along = _variances_along(sample, groups.members, groups.starts, clusters.means, neighbours.ids)
    return np.flatnonzero(_keep(order, neighbours.ids, overlaps(clusters, neighbours, along), tau))


def overlaps(clusters: Moments, neighbours: Neighbours, along: np.ndarray) -> np.ndarray:
    """Each cluster's overlap with its neighbours, as a share of that with itself: P_j / P_i exp(-|c_i - c_j|^2 / 4v).

    v is the variance per dimension of the tighter of the two, so that one wide cluster cannot swallow all around it.
    If it is more, their variance `along` the line between them counts, as it does for the parts of a long cluster.
    """
    sizes = clusters.sizes[:, None].clip(min=1), clusters.sizes[neighbours.ids].clip(min=1)
    scatters = clusters.scatters[:, None], clusters.scatters[neighbours.ids]
    both, dim = sum(scatters) / np.maximum(sum(sizes) - 2, 1), min(clusters.means.shape[1], 2 * HALF_DIM)
    # Each cluster counts one point more, of the pair's variance. Else a cluster of one point would have none.
    variance = np.minimum((scatters[0] + both) / sizes[0], (scatters[1] + both) / sizes[1])
    by_chance = variance * (1 / sizes[0] + 1 / sizes[1]) * (1 + 4 * np.sqrt(2 / dim))  # at most, for samples of one
    apart = (neighbours.distances - by_chance).clip(min=0) / (np.maximum(variance / dim, along) + 1e-30)
    return np.where(apart < REACH**2, sizes[1] / sizes[0] * np.exp(-apart / (4 * WIDENING)), 0)


@summing_kernel
def _variances_along(
    points: np.ndarray, members: np.ndarray, starts: np.ndarray, centroids: np.ndarray, ids: np.ndarray
) -> np.ndarray:
    """For each cluster and neighbour, the geometric mean of their variances along the line between them."""
    along, axis = np.zeros(ids.shape), np.empty(points.shape[1], np.float32)
    for own in range(len(ids)):
        for rank, other in enumerate(ids[own]):
            if other < 0:
                continue
            for column in range(len(axis)):
                axis[column] = centroids[other, column] - centroids[own, column]
            both = 1.0
            for cluster in (own, np.int64(other)):
                some, total = members[starts[cluster] : starts[cluster + 1]][:MOST_POINTS], 0.0
                for point in some:
                    offset = np.float32(0)
                    for column in range(len(axis)):
                        offset += axis[column] * (points[point, column] - centroids[cluster, column])
                    total += np.float64(offset) ** 2
                both *= np.sqrt(total / max(len(some), 1))
            along[own, rank] = both / (squared_distance(centroids, own, centroids, other) + 1e-30)
    return along


@kernel
def _keep(order: np.ndarray, ids: np.ndarray, shares: np.ndarray, tau: float) -> np.ndarray:
    kept = np.zeros(len(ids), np.bool_)
    for cluster in order:
        others = 0.0
        for rank, other in enumerate(ids[cluster]):
            if other >= 0 and kept[other]:
                others += shares[cluster, rank]
        kept[cluster] = 1 / (1 + others) >= tau
    return kept
