"""Dynamic IQ-means: dropping the clusters that overlap too much with larger ones."""

import numpy as np

from pairclust.compute import kernel
from pairclust.iqmeans.moments import Moments
from pairclust.iqmeans.neighbours import Neighbours
from pairclust.iqmeans.training import HALF_DIM

WIDENING = 6  # of the variance. Without it even the two halves of one Gaussian would both be kept.
REACH = 5  # deviations. Clusters farther apart do not overlap, however many they are and however unequal.


def survivors(clusters: Moments, neighbours: Neighbours, tau: float) -> np.ndarray:
    """From the largest cluster down, keep each whose overlap with itself is `tau` of that with all kept so far."""
    order = np.argsort(-clusters.sizes, kind="stable")[: np.count_nonzero(clusters.sizes)]
    return np.flatnonzero(_keep(order, neighbours.ids, overlaps(clusters, neighbours), tau))


def overlaps(clusters: Moments, neighbours: Neighbours) -> np.ndarray:
    """Each cluster's overlap with its neighbours, as a share of that with itself: P_j / P_i exp(-|c_i - c_j|^2 / 4v).

    v is the variance per dimension of the tighter of the two, so that one wide cluster cannot swallow all around it.
    """
    sizes = clusters.sizes[:, None].clip(min=1), clusters.sizes[neighbours.ids].clip(min=1)
    scatters = clusters.scatters[:, None], clusters.scatters[neighbours.ids]
    both, dim = sum(scatters) / np.maximum(sum(sizes) - 2, 1), min(clusters.means.shape[1], 2 * HALF_DIM)
    # Each cluster counts one point more, of the pair's variance. Else a cluster of one point would have none.
    variance = np.minimum((scatters[0] + both) / sizes[0], (scatters[1] + both) / sizes[1])
    by_chance = variance * (1 / sizes[0] + 1 / sizes[1]) * (1 + 4 * np.sqrt(2 / dim))  # at most, for samples of one
    apart = (neighbours.distances - by_chance).clip(min=0) / (variance / dim + 1e-30)
    return np.where(apart < REACH**2, sizes[1] / sizes[0] * np.exp(-apart / (4 * WIDENING)), 0)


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
