"""Copies and near-identical frames count as one face. Else they fill each other's lists, and pass for proof."""

import numpy as np

from pairclust.compute import Pool
from pairclust.knn import Graph
from pairclust.knn.cells import components, group_by
from pairclust.knn.codes import take
from pairclust.knn.graph import graph_of
from pairclust.knn.keys import rows_of, similarities_of
from pairclust.knn.probe import nearest
from pairclust.link.relational.gauge import RESOLUTION
from pairclust.settings import Search

NEAR = 0.025  # of the distance between strangers
REPAIR_UP_TO = 20_000  # neighbour lists; beyond that a new search is quicker


def without_copies(
    codes: np.ndarray, graph: Graph, unit: float, search: Search, pool: Pool
) -> tuple[np.ndarray, Graph, np.ndarray]:
    """The codes and the graph of one face from each set of copies, and each face's row among those."""
    rows, least = np.arange(len(codes), dtype=np.int32), 1 - max(NEAR * unit, RESOLUTION)
    while len(codes) > 1 and (close := graph.similarities[:, 0] > least).any():
        labels = components(np.where(close, graph.ids[:, 0], np.int32(-1)))
        sets = group_by(labels, int(labels.max()) + 1)
        kept = sets.members[sets.starts[:-1]]
        codes, rows = take(codes, kept), labels[rows]
        graph = _restricted(graph, kept, codes, search, pool)
    return codes, graph, rows


def _restricted(graph: Graph, kept: np.ndarray, codes: np.ndarray, search: Search, pool: Pool) -> Graph:
    numbers, k = np.full(len(graph.ids), -1, np.int32), graph.ids.shape[1]
    numbers[kept] = np.arange(len(kept))
    ids, similarities = numbers[graph.ids[kept]], graph.similarities[kept]
    broken = np.flatnonzero((ids < 0).any(axis=1))
    if len(broken) > REPAIR_UP_TO or k >= len(kept):
        return graph_of(codes, k, search, pool)
    keys = nearest(codes, codes, k, pool, "Searching", broken)
    ids[broken], similarities[broken] = rows_of(keys), similarities_of(keys)
    return Graph(ids, similarities, graph.recall)
