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


@kernel
def reciprocate(keys: np.ndarray, rows: np.ndarray) -> None:
    """Enter each of `rows` in the lists of its neighbours, where it is near enough and missing."""
    last = keys.shape[1] - 1
    for row in rows:
        for rank in range(last + 1):
            other, key = LOW - (keys[row, rank] & LOW), make_key(keys[row, rank] >> 32, row)
            if keys[row, rank] == EMPTY or key <= keys[other, last]:
                continue
            place = last
            while place and keys[other, place - 1] < key:
                place -= 1
            if not place or keys[other, place - 1] != key:
                for moved in range(last, place, -1):
                    keys[other, moved] = keys[other, moved - 1]
                keys[other, place] = key
