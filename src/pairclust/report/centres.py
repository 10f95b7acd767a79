"""Where each cluster lies, and how typical of it each face is."""

import numpy as np

from pairclust.compute import Pool, kernel
from pairclust.knn.cells import centroids, group_by
from pairclust.knn.codes import ONE, as_matrix, decode, directions, empty_codes, row_blocks
from pairclust.report.people import People


def codes_of(embeddings: np.ndarray, pool: Pool) -> np.ndarray:
    """A row with no direction gets zeros."""
    matrix = as_matrix(embeddings)
    return pool.fill(empty_codes(*matrix.shape), _codes, (), row_blocks(matrix), "Reading", matrix)


def find_centres(codes: np.ndarray, people: People, count: int, pool: Pool) -> tuple[np.ndarray, np.ndarray]:
    """The centres of the `count` largest clusters, and each face's cosine to its cluster's centroid.

    A centre is the direction from the average cluster, so that an embedder's common mean drops out.
    """
    means, lengths = centroids(codes, group_by(people.ranks, people.nobody + 1), pool)
    fit, count = _cosines(codes, means, people.ranks), min(people.nobody, count)
    sizes = np.bincount(people.ranks, fit != 0)[:count].astype(np.float32)
    offsets, known = decode(means[:count]) * (lengths[:count] / sizes.clip(1))[:, None], sizes > 0
    offsets[known] -= offsets.sum(axis=0) / max(known.sum(), 1)
    return directions(offsets)[0], fit


def _codes(rows: np.ndarray) -> np.ndarray:
    return directions(rows)[0]


@kernel
def _cosines(codes: np.ndarray, means: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    out = np.empty(len(codes), np.float32)
    for row in range(len(codes)):
        face, mean, product = codes[row], means[ranks[row]], np.int64(0)
        for column in range(len(face)):
            product += np.int32(face[column]) * np.int32(mean[column])
        out[row] = product / ONE
    return out
