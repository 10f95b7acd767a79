"""The relational method, from a graph of faces to clusters."""

from functools import partial

import numpy as np

from pairclust.compute import Pool
from pairclust.knn import Graph
from pairclust.link.constraints import Photos
from pairclust.link.model import Model
from pairclust.link.relational.agglomeration import Agglomeration
from pairclust.link.relational.edges import describe_edges
from pairclust.link.relational.pairs import Nodes, score_pairs
from pairclust.link.relational.scale import impostor_distance
from pairclust.link.relational.shots import find_shots, graph_of_shots, score_shots
from pairclust.settings import Search


def prepare(
    codes: np.ndarray, graph: Graph, tracks: np.ndarray, photos: Photos | None, model: Model, search: Search, pool: Pool
) -> Nodes:
    """The shots of two or more faces, and the graph among them."""
    impostor = impostor_distance(codes, graph.similarities, model.scale)
    shots = find_shots(codes, graph, impostor, tracks, photos, partial(score_shots, model.shots, pool), search, pool)
    graph = graph_of_shots(shots, graph, search, pool)
    if 1 < len(shots.centres) < len(codes):
        impostor = impostor_distance(shots.centres, graph.similarities, model.scale)
    edges = describe_edges(graph.ids, graph.similarities, pool)
    return Nodes(shots.centres, edges, impostor, shots.labels, photos and photos.among(shots.labels))


def agglomerate(shots: Nodes, model: Model, pool: Pool) -> Agglomeration:
    return Agglomeration(shots, partial(score_pairs, model, pool), model.schedule, pool).run()


def cluster(shots: Nodes, model: Model, pool: Pool) -> tuple[np.ndarray, np.ndarray]:
    """Each face's cluster, and the probability that it is that cluster's main person."""
    if len(shots.codes) == 1:
        return shots.of_faces, np.ones(len(shots.of_faces), np.float32)
    done = agglomerate(shots, model, pool)
    return done.clusters.labels[shots.of_faces], done.confidence[shots.of_faces]
