"""The paper's density and pair selection, which the search also uses to find groups of like faces."""

import numpy as np

from pairclust.compute import kernel


def rank_weighted_density(similarities: np.ndarray, power: float) -> np.ndarray:
    """Equations 4 and 5: the sum over ranks j = 1..k of (k - j)^p times the j-th similarity, divided by k^p.

    A power of 0 gives the original density, equation 3.
    """
    k = similarities.shape[1]
    weights = ((k - np.arange(1, k + 1)) / k) ** power
    return np.einsum("ij,j->i", similarities, weights)


@kernel
def first_denser_neighbour(ids: np.ndarray, density: np.ndarray) -> np.ndarray:
    """Each row's nearest neighbour of higher density, or -1. The lower row wins a tie, so that duplicates link."""
    links = np.full(len(ids), -1, np.int32)
    for row in range(len(ids)):
        for other in ids[row]:
            if other >= 0 and (density[other] > density[row] or (density[other] == density[row] and other < row)):
                links[row] = other
                break
    return links
