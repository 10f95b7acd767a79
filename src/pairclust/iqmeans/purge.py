"""Dynamic IQ-means: dropping the clusters that overlap too much with larger ones."""

import numpy as np

from pairclust.compute import Pool, kernel, summing_kernel
from pairclust.iqmeans.closest import nearest_offer, squared_distance
from pairclust.iqmeans.moments import Moments, pooled
from pairclust.iqmeans.neighbours import Neighbours, remeasured
from pairclust.iqmeans.relocate import best_cuts
from pairclust.iqmeans.training import HALF_DIM
from pairclust.knn.cells import group_by

WIDENING = 6  # of the variance. Without it even the two halves of one Gaussian would both be kept.
REACH = 5  # deviations. Clusters farther apart do not overlap, however many they are and however unequal.
GAP, FEWEST = 7, 4  # deviations between two halves, and sampled points in each, for a cluster to be parted
MOST_POINTS = 256  # of a cluster, to show its shape


def purged(
    clusters: Moments, neighbours: Neighbours, sample: np.ndarray, owners: np.ndarray, tau: float, pool: Pool
) -> np.ndarray:
    """From the largest cluster down, keep each whose overlap with itself is `tau` of that with all kept so far.

    The points `sample`, whose clusters are `owners`, show the clusters' shapes. One with a gap in it would pass for
    wide and swallow its neighbours, so it takes no part, and gives way to its halves, which come last.
    """
    parted, halves = _parted(sample, owners, len(clusters.sizes), pool)
    order = np.argsort(-clusters.sizes, kind="stable")[: np.count_nonzero(clusters.sizes)]
    sizes, apart = clusters.sizes.clip(min=1), _apart(clusters, neighbours, sample, owners)
    overlaps = np.where(apart < REACH**2, sizes[neighbours.ids] / sizes[:, None] * np.exp(-apart / (4 * WIDENING)), 0)
    kept = _keep(order[~parted[order]], neighbours.ids, overlaps, tau)
    return np.vstack([clusters.means[kept], *halves[parted].swapaxes(0, 1)])


def _parted(sample: np.ndarray, owners: np.ndarray, count: int, pool: Pool) -> tuple[np.ndarray, np.ndarray]:
    """Whether each cluster's points fall into two halves that are far apart, and the halves' means."""
    points = Moments.of_points(sample)
    sizes, means, _ = pooled(points, owners, count, pool)
    cuts = best_cuts(points, owners, means, sizes >= 2 * FEWEST, pool)[1].reshape(2 * count, -1)
    sides = nearest_offer(sample, cuts, 2 * owners[:, None] + np.arange(2, dtype=np.int32))
    halves, others = pooled(points, sides, 2 * count, pool), np.arange(2 * count, dtype=np.int32)[:, None] ^ 1
    gaps = _apart(halves, remeasured(others, halves), sample, sides)[::2, 0]
    return (gaps > GAP**2) & (halves.sizes.reshape(count, 2).min(axis=1) >= FEWEST), halves.means.reshape(count, 2, -1)


def _apart(clusters: Moments, neighbours: Neighbours, sample: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """|c_i - c_j|^2 / v for each cluster and neighbour. Their overlap, as a share of i's with itself, is then
    P_j / P_i exp(-|c_i - c_j|^2 / 4v).

    v is the variance per dimension of the tighter of the two, so that one wide cluster cannot swallow all around it.
    If it is more, their variance along the line between them counts, as it does for the parts of a long cluster.
    """
    sizes = clusters.sizes[:, None].clip(min=1), clusters.sizes[neighbours.ids].clip(min=1)
    scatters = clusters.scatters[:, None], clusters.scatters[neighbours.ids]
    both, dim = sum(scatters) / np.maximum(sum(sizes) - 2, 1), min(clusters.means.shape[1], 2 * HALF_DIM)
    # Each cluster counts one point more, of the pair's variance. Else a cluster of one point would have none.
    variance = np.minimum((scatters[0] + both) / sizes[0], (scatters[1] + both) / sizes[1])
    by_chance = variance * (1 / sizes[0] + 1 / sizes[1]) * (1 + 4 * np.sqrt(2 / dim))  # at most, for samples of one
    groups = group_by(owners, len(clusters.sizes))
    along = _variances_along(sample, groups.members, groups.starts, clusters.means, neighbours.ids)
    return (neighbours.distances - by_chance).clip(min=0) / (np.maximum(variance / dim, along) + 1e-30)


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
