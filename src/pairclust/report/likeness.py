"""What the embeddings add: how typical each face is, and which clusters may be one person."""

from typing import NamedTuple

import numpy as np

from pairclust.compute import Pool, kernel
from pairclust.knn import Graph
from pairclust.knn.cells import centroids, group_by
from pairclust.knn.codes import ONE, as_matrix, decode, directions, empty_codes, row_blocks
from pairclust.knn.graph import graph_of
from pairclust.report.people import People
from pairclust.settings import Search

# Centroids form no groups for a partitioned search to follow, so the time to compare them grows as their square.
MOST_COMPARED = 30_000
MOST_PAIRS = 50
NEIGHBOURS = 12
_OWN = 2  # so many of a cluster's nearest may be the same person; the others stand for strangers
_LEAST_LIKENESS = 0.25
_LEAST_ROOM = 0.2  # keeps the measure steady in a crowd, where strangers are nearly as close as one person's faces


class Centres(NamedTuple):
    """The largest clusters, by rank."""

    codes: np.ndarray  # each one's direction from the average cluster, so that an embedder's common mean drops out
    trust: np.ndarray  # the cosine to expect between that and the person's true direction; 0 with no embedding


class Pair(NamedTuple):
    larger: int  # ranks
    smaller: int
    likeness: float  # 0: as close as other clusters near them; 1: as close as two samples of one person


def find_centres(embeddings: np.ndarray, people: People, pool: Pool) -> tuple[Centres, np.ndarray]:
    """The centres, and each face's cosine to its cluster's centroid. A row with no direction is passed over."""
    matrix = as_matrix(embeddings)
    codes = pool.fill(empty_codes(*matrix.shape), _codes, (), row_blocks(matrix), "Reading", matrix)
    means, lengths = centroids(codes, group_by(people.ranks, people.nobody + 1), pool)
    fit = _cosines(codes, means, people.ranks)
    count = min(people.nobody, MOST_COMPARED)
    sizes = np.bincount(people.ranks, fit != 0)[:count].astype(np.float32)
    known, sizes = sizes > 0, sizes.clip(1)
    shortening = lengths[:count] / sizes
    offsets = decode(means[:count]) * shortening[:, None]
    offsets[known] -= offsets.sum(axis=0) / max(known.sum(), 1)
    apart, distances = directions(offsets)
    trust = np.zeros(count)
    trust[known] = _trust((sizes * (1 - shortening**2).clip(0))[known], sizes[known], distances[known] ** 2)
    return Centres(apart, trust), fit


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


def _trust(scatter: np.ndarray, sizes: np.ndarray, squares: np.ndarray) -> np.ndarray:
    """The root of the share of a centroid that is the person, and not the chance of which photos were taken."""
    usual = scatter.sum() / max((sizes - 1).sum(), 1)
    chance = (scatter + 2 * usual) / (sizes + 1) / sizes  # as if each cluster had two more faces of the usual spread
    person = max((squares - chance).sum() / max(len(sizes), 1), 0.1 * usual, 1e-12)
    return np.sqrt(person / (person + chance))


def nearest_centres(codes: np.ndarray, k: int, pool: Pool) -> Graph:
    return graph_of(codes, k, Search("exact"), pool)


def likely_pairs(centres: Centres, people: People, photos: np.ndarray | None, pool: Pool) -> list[Pair]:
    """The clusters most likely to be one person, best first, less those that names or a shared photo set apart."""
    if len(centres.codes) < 3:  # Two clusters have no stranger to be measured against.
        return []
    pairs: list[Pair] = []
    apart = _Apart(people, photos)
    for pair in _ranked(nearest_centres(centres.codes, NEIGHBOURS, pool), centres.trust):
        if len(pairs) == MOST_PAIRS:
            break
        if not apart(pair.larger, pair.smaller):
            pairs.append(pair)
    return pairs


def _ranked(graph: Graph, trust: np.ndarray) -> list[Pair]:
    count, k = graph.ids.shape
    strangers = graph.similarities[:, min(_OWN, k - 1) :].mean(axis=1)
    ours, theirs = np.repeat(np.arange(count), k), graph.ids.ravel()
    low, high = (strangers[ours] + strangers[theirs]) / 2, trust[ours] * trust[theirs]
    likeness = (graph.similarities.ravel() - low) / np.maximum(high - low, _LEAST_ROOM * high + 1e-9)
    larger, smaller = np.minimum(ours, theirs), np.maximum(ours, theirs)
    close = np.flatnonzero((likeness >= _LEAST_LIKENESS) & (high > 0))
    close = close[np.unique(larger[close] * count + smaller[close], return_index=True)[1]]
    close = close[np.argsort(-likeness[close], kind="stable")]
    return list(map(Pair, larger[close].tolist(), smaller[close].tolist(), likeness[close].tolist(), strict=True))


class _Apart:
    """Says whether two clusters have different names, or stand together in a photo."""

    def __init__(self, people: People, photos: np.ndarray | None) -> None:
        self.names, self.photos, self.cells = people.names, photos, group_by(people.ranks, people.nobody + 1)

    def __call__(self, *ranks: int) -> bool:
        if len({self.names[rank] for rank in ranks if rank in self.names}) > 1:
            return True
        if self.photos is None:
            return False
        members, starts = self.cells.members, self.cells.starts
        first, second = (self.photos[members[starts[rank] : starts[rank + 1]]] for rank in ranks)
        return bool(np.isin(second[second >= 0], first).any())
