"""The relational method, from a graph to clusters."""

from functools import partial
from typing import NamedTuple

import numpy as np

from pairclust.compute import Pool
from pairclust.knn import Graph
from pairclust.link.join import Photos
from pairclust.link.model import Model
from pairclust.link.network import Layers
from pairclust.link.relational.copies import without_copies
from pairclust.link.relational.edges import Edges, describe_edges
from pairclust.link.relational.gauge import Scale, is_crowd, measure_scale
from pairclust.link.relational.pairs import classify
from pairclust.link.relational.rounds import Rounds
from pairclust.settings import Search


class Prepared(NamedTuple):
    """A set without its copies. `rows` has each of the original faces' row in it."""

    codes: np.ndarray
    edges: Edges
    scale: Scale
    rows: np.ndarray


def prepare(codes: np.ndarray, graph: Graph, gauge: Layers, search: Search, pool: Pool) -> Prepared:
    scale = measure_scale(codes, graph.similarities, gauge)
    codes, graph, rows = without_copies(codes, graph, scale.strangers, search, pool)
    if 1 < len(codes) < len(rows):
        scale = measure_scale(codes, graph.similarities, gauge)
    return Prepared(codes, describe_edges(graph.ids, graph.similarities, pool), scale, rows)


def cluster(faces: Prepared, model: Model, photos: Photos | None, pool: Pool) -> tuple[np.ndarray, np.ndarray]:
    """Each face's cluster, and the probability that it is that cluster's main person."""
    if len(faces.codes) == 1:
        return faces.rows, np.ones(len(faces.rows), np.float32)
    rounds = finished_rounds(faces, model, photos, pool)
    return rounds.clusters.labels[faces.rows], rounds.confidence[faces.rows]


def finished_rounds(faces: Prepared, model: Model, photos: Photos | None, pool: Pool) -> Rounds:
    codes, edges, scale, rows = faces
    photos = photos and Photos(rows[photos.faces], photos.numbers)
    judge = partial(classify, model.layers, pool=pool)
    # Taking a crowd for one person would merge everybody. So in doubt the set is first
    # clustered as a crowd, and the gauge is believed only if none appears.
    for unit in (scale.mean, scale.strangers) if scale.doubtful else (scale.strangers,):
        rounds = Rounds(codes, edges, unit, photos, judge, pool)
        if is_crowd(rounds.run()[0]):
            break
    return rounds
