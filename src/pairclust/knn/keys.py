"""A neighbour as one int64: its score in the high half, its row number, inverted, in the low half.

The larger key is the nearer neighbour, and the lower row wins a tie. Lists of keys are sorted, largest first.
"""

from typing import Any

import numpy as np

from pairclust.compute import kernel
from pairclust.knn.codes import ONE

EMPTY = -(2**63)  # no neighbour; its row reads as -1
LOW = 2**32 - 1


def rows_of(keys: np.ndarray) -> np.ndarray:
    rows = keys.astype(np.int32)
    return np.invert(rows, out=rows)


def similarities_of(keys: np.ndarray) -> np.ndarray:
    """Cosines, and -1 where there is no neighbour."""
    scores = np.multiply(keys, 1 / (ONE * 2**32), dtype=np.float32, casting="unsafe")
    return scores.clip(-1, 1, out=scores)


@kernel
def make_key(score: int, row: int) -> Any:
    return (np.int64(score) << 32) | (LOW - np.int64(row))


@kernel
def merge_lists(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Row by row, the best of two lists of equal width. A neighbour in both counts once."""
    merged = np.empty_like(first)
    for row in range(len(first)):
        a = b = 0
        for rank in range(first.shape[1]):
            best = merged[row, rank] = max(first[row, a], second[row, b])
            a += first[row, a] == best
            b += second[row, b] == best
    return merged
