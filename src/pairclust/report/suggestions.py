"""Which clusters may be one person, by the model."""

from typing import NamedTuple

import numpy as np

from pairclust.compute import Pool
from pairclust.formats import Faces
from pairclust.knn.cells import group_by
from pairclust.link import Model, bundled_model
from pairclust.link.relational.comparison import compare_clusters
from pairclust.report.people import People

# Centroids form no groups for a partitioned search to follow, so the time to compare them grows as their square.
MOST_COMPARED = 30_000
MOST_PAIRS = 50
LEAST_PROBABILITY = 0.01  # the least that the page's whole percents can show


class Pair(NamedTuple):
    larger: int  # ranks
    smaller: int
    probability: float  # that the two are one person


def likely_pairs(codes: np.ndarray, faces: Faces, people: People, model: Model | None, pool: Pool) -> list[Pair]:
    """Best first, less those that names or a shared photo set apart. A code of zeros is a face with no embedding."""
    compared = (people.ranks < min(people.nobody, MOST_COMPARED)) & codes.any(axis=1)
    labels, model = np.where(compared, people.ranks, -1), model or bundled_model()
    found = compare_clusters(codes, labels, model, pool, photos=faces.photos, tracks=faces.tracks)
    pairs: list[Pair] = []
    apart = _Apart(people, faces.photos)
    for (larger, smaller), probability in zip(found.pairs.tolist(), found.probabilities.tolist(), strict=True):
        if len(pairs) == MOST_PAIRS or probability < LEAST_PROBABILITY:
            break
        if not apart(larger, smaller):
            pairs.append(Pair(larger, smaller, probability))
    return pairs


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
