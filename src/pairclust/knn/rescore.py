"""Neighbour lists from candidates that were found some other way."""

import numpy as np

from pairclust.compute import kernel
from pairclust.compute.simd import dot, prefetch
from pairclust.knn.keys import EMPTY, make_key
from pairclust.knn.scan import best_of


def best_among(codes: np.ndarray, k: int, rows: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """Keys of the `k` nearest of each row's `candidates`, which may hold repeats, the row itself, and -1 for none."""
    return best_of(_keys(codes, rows.astype(np.int32), np.sort(candidates.astype(np.int32), axis=1)), k)


@kernel
def _keys(codes: np.ndarray, rows: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    keys, last = np.full(candidates.shape, EMPTY), candidates.shape[1] - 1
    for at, row in enumerate(rows):
        previous = -1
        for place in range(last + 1):
            other = candidates[at, place]
            prefetch(codes, max(candidates[at, min(place + 4, last)], 0))
            if previous < other != row:
                keys[at, place] = make_key(dot(codes, row, codes, other), other)
            previous = other
    return keys
