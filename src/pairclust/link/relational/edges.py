"""What each edge of the neighbour graph says about its two faces. It is the same in every round."""

from typing import NamedTuple

import numpy as np

from pairclust.compute import Pool, kernel, spans
from pairclust.compute.simd import prefetch

K = 32  # neighbours a face
ABSENT = 255


class Edges(NamedTuple):
    ids: np.ndarray  # N x k
    similarities: np.ndarray  # N x k
    # N x k x 2, uint8: the face's rank in that neighbour's list or ABSENT, and their shared mass.
    features: np.ndarray
    # Faces that list a face without being listed by it. Those of face i begin at `reverse_starts[i]`.
    reverse: np.ndarray
    reverse_ranks: np.ndarray
    reverse_starts: np.ndarray


def describe_edges(ids: np.ndarray, similarities: np.ndarray, pool: Pool) -> Edges:
    features = np.empty((*ids.shape, 2), np.uint8)
    pool.fill(
        features,
        edge_features,
        (ids,),
        spans(len(ids), max(2**14, len(ids) // 512)),
        "Comparing neighbours",
        np.arange(len(ids)),
    )
    return Edges(ids, similarities, features, *_reverse_neighbours(ids, features))


@kernel
def edge_features(ids: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Shared mass: the weight, out of 255, that a face puts on its neighbour and on that neighbour's neighbours."""
    k = ids.shape[1]
    falling = 1 / (np.arange(k + 1) + 6)
    weights = np.rint(falling * (255 - k // 2 - 1) / falling.sum()).astype(np.uint8)
    features, mass = np.empty((len(rows), k, 2), np.uint8), np.zeros(len(ids), np.uint8)
    for at, row in enumerate(rows):
        mass[row] = weights[0]
        for rank in range(k):
            mass[ids[row, rank]] = weights[rank + 1]
            prefetch(ids, ids[rows[min(at + 1, len(rows) - 1)], rank])
        for rank in range(k):
            other, back = ids[row, rank], ABSENT
            shared = np.int64(mass[other])
            for place in range(k):
                third = np.uint32(ids[other, place])
                shared += mass[third]
                back = place if third == row else back
            features[at, rank, 0], features[at, rank, 1] = back, shared
        mass[row] = 0
        for rank in range(k):
            mass[ids[row, rank]] = 0
    return features


@kernel
def _reverse_neighbours(ids: np.ndarray, features: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    starts, reach = np.zeros(len(ids) + 2, np.int64), min(ids.shape[1], K // 2)
    for row in range(len(ids)):
        for rank in range(reach):
            starts[ids[row, rank] + 2] += features[row, rank, 0] == ABSENT
    for row in range(len(ids)):
        starts[row + 2] += starts[row + 1]
    reverse, ranks = np.empty(starts[-1], np.int32), np.empty(starts[-1], np.uint8)
    for row in range(len(ids)):
        for rank in range(reach):
            if features[row, rank, 0] == ABSENT:
                place = starts[ids[row, rank] + 1]
                reverse[place], ranks[place] = row, rank
                starts[ids[row, rank] + 1] += 1
    return reverse, ranks, starts[:-1]
