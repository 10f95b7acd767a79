"""The baselines, each from its own library. A rival yields its clusters for each value of its one setting."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse import csr_matrix
from sklearn.cluster import DBSCAN, HDBSCAN, MiniBatchKMeans
from sklearn.preprocessing import normalize

from benchmarks.infomap_rival import infomap_labels
from pairclust.knn import Graph

_THRESHOLDS = 20
_QUADRATIC_LIMIT = 30_000  # faces; all of their distances then take 3.6 GB

Sweep = Iterator[tuple[float, np.ndarray]]


@dataclass(frozen=True)
class Task:
    embeddings: np.ndarray
    graph: Graph
    people: int
    seed: int

    @cached_property
    def unit(self) -> np.ndarray:
        return normalize(self.embeddings.astype(np.float32), copy=False)

    @cached_property
    def thresholds(self) -> np.ndarray:
        """Cosines from where nearly all of the graph's edges pass to where few faces keep any."""
        similarities = self.graph.similarities
        low, high = np.quantile(similarities[:, -1], 0.05), np.quantile(similarities[:, 0], 0.9)
        return np.unique(np.linspace(low, high, _THRESHOLDS, dtype=float).round(3).clip(0.001, 0.999))


def kmeans(task: Task) -> Sweep:
    """Told the true number of people."""
    yield task.people, MiniBatchKMeans(task.people, random_state=task.seed).fit_predict(task.unit)


def hac(task: Task) -> Sweep:
    """Average linkage."""
    tree = linkage(task.unit, "average", "cosine")
    for threshold in task.thresholds:
        yield threshold, fcluster(tree, 1 - threshold, "distance")


def dbscan(task: Task) -> Sweep:
    """On the neighbour graph, with two faces enough for a cluster."""
    faces, k = task.graph.ids.shape
    # A sparse matrix may drop a zero, and with it the edge between two duplicates.
    lengths = np.maximum(1 - task.graph.similarities, 1e-6)
    distances = csr_matrix(
        (lengths.ravel(), task.graph.ids.ravel(), np.arange(faces + 1) * k), (faces, faces), copy=True
    )
    distances = distances.maximum(distances.T)
    for threshold in task.thresholds:
        yield threshold, DBSCAN(1 - threshold, min_samples=2, metric="precomputed").fit_predict(distances)


def hdbscan(task: Task) -> Sweep:
    for size in (2, 5):
        yield size, HDBSCAN(min(size, len(task.unit)), algorithm="brute", copy=True).fit_predict(task.unit)


def infomap(task: Task) -> Sweep:
    """On the neighbour graph's edges above the threshold, weighted by their cosine."""
    for threshold in task.thresholds:
        yield threshold, infomap_labels(task.graph.ids, task.graph.similarities, threshold, task.seed)


class Rival(NamedTuple):
    sweep: Callable[[Task], Sweep]
    setting: str
    most_faces: float = np.inf


RIVALS = {
    "k-means": Rival(kmeans, "clusters"),
    "hac": Rival(hac, "cosine", _QUADRATIC_LIMIT),
    "dbscan": Rival(dbscan, "cosine"),
    "hdbscan": Rival(hdbscan, "min size", _QUADRATIC_LIMIT),
    "infomap": Rival(infomap, "cosine"),
}
