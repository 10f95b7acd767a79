"""The relational method, from a graph to clusters."""

from typing import NamedTuple

import numpy as np

from pairclust.compute import Pool
from pairclust.knn import Graph
from pairclust.link.join import Photos
from pairclust.link.model import Model
from pairclust.link.network import Layers
from pairclust.link.relational.copies import without_copies
from pairclust.link.relational.edges import Edges, describe_edges
from pairclust.link.relational.gauge import stranger_distance
from pairclust.link.relational.pairs import classify
from pairclust.link.relational.rounds import Rounds
from pairclust.settings import Search


class Prepared(NamedTuple):
    """A set without its copies. `rows` has each of the original faces' row in it."""

    codes: np.ndarray
    edges: Edges
    strangers: float
    rows: np.ndarray


def prepare(codes: np.ndarray, graph: Graph, gauge: Layers, search: Search, pool: Pool) -> Prepared:
    strangers = stranger_distance(codes, graph.similarities, gauge)
    codes, graph, rows = without_copies(codes, graph, strangers, search, pool)
    if 1 < len(codes) < len(rows):
        strangers = stranger_distance(codes, graph.similarities, gauge)
    return Prepared(codes, describe_edges(graph.ids, graph.similarities, pool), strangers, rows)


def cluster(faces: Prepared, model: Model, photos: Photos | None, pool: Pool) -> tuple[np.ndarray, np.ndarray]:
    """Each face's cluster, and the probability that it is that cluster's main person."""
    codes, edges, strangers, rows = faces
    if len(codes) == 1:
        return rows, np.ones(len(rows), np.float32)
    photos = photos and Photos(rows[photos.faces], photos.numbers)
    labels, confidence = Rounds(
        codes, edges, strangers, photos, lambda pairs: classify(model.layers, pairs, pool), pool
    ).run()
    return labels[rows], confidence[rows]
