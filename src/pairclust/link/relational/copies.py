"""Copies and near-identical frames count as one face. Else they fill each other's lists, and pass for proof."""

import numpy as np

from pairclust.compute import Pool, spans
from pairclust.knn import Graph
from pairclust.knn.cells import components, group_by
from pairclust.knn.codes import are_copies, take
from pairclust.knn.graph import graph_of
from pairclust.knn.keys import rows_of, similarities_of
from pairclust.knn.probe import nearest
from pairclust.knn.rescore import best_among
from pairclust.link.relational.gauge import RESOLUTION
from pairclust.settings import Search

NEAR = 0.025  # of the distance between strangers
QUICK_PRODUCTS = 2**28
SEARCH_UP_TO = 4000  # broken neighbour lists that are worth an exact search each
DENT, DONORS = 0.35, 6


def copy_similarity(unit: float) -> float:
    """The similarity above which two faces count as one."""
    return 1 - max(NEAR * unit, RESOLUTION)


def without_copies(
    codes: np.ndarray, graph: Graph, unit: float, search: Search, pool: Pool
) -> tuple[np.ndarray, Graph, np.ndarray]:
    """The codes and the graph of one face from each set of copies, and each face's row among those."""
    rows, least = np.arange(len(codes), dtype=np.int32), copy_similarity(unit)
    while len(codes) > 1:
        first = graph.similarities[:, 0]
        close = (first > least) | are_copies(codes, np.arange(len(codes)), graph.ids[:, 0], first)
        if not close.any():
            break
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
    lost = (ids < 0).sum(axis=1)
    broken = np.flatnonzero(lost)
    # Lists that have lost only some neighbours are filled from nearby lists, where a search would take long.
    dented = broken[(lost[broken] <= DENT * k) & (len(broken) * len(kept) > QUICK_PRODUCTS)]
    broken = np.setdiff1d(broken, dented)
    if len(broken) > SEARCH_UP_TO or k >= len(kept):
        return graph_of(codes, k, search, pool)
    keys = np.empty((len(dented), k), np.int64)
    pool.here.fill(keys, _topped_up, (codes, ids), spans(len(dented), 2**12), "Searching", dented)
    for rows, found in (dented, keys), (broken, nearest(codes, codes, k, pool, "Searching", broken)):
        ids[rows], similarities[rows] = rows_of(found), similarities_of(found)
    return Graph(ids, similarities, graph.recall)


def _topped_up(codes: np.ndarray, ids: np.ndarray, rows: np.ndarray) -> np.ndarray:
    own, k = ids[rows], ids.shape[1]
    left = np.take_along_axis(own, np.argsort(own < 0, axis=1, kind="stable"), axis=1)
    spread = (np.linspace(0, 1, DONORS) * ((own >= 0).sum(axis=1, keepdims=True) - 1)).astype(int)
    theirs = ids[np.take_along_axis(left, spread, axis=1)].reshape(len(rows), -1)
    anyone = np.broadcast_to(np.arange(k + 1), (len(rows), k + 1))  # so that no list stays short
    return best_among(codes, k, rows, np.hstack([own, theirs, anyone]))
