"""Embeddings in, people out."""

from typing import NamedTuple

import numpy as np

from pairclust.compute import open_pool
from pairclust.compute.memory import require_memory
from pairclust.errors import InputError
from pairclust.knn import Graph
from pairclust.knn.cells import renumber
from pairclust.knn.codes import as_matrix, encode
from pairclust.knn.graph import graph_of, search_memory
from pairclust.link.constraints import shared_photos
from pairclust.link.model import Model, bundled_model
from pairclust.link.offset import find_offset, without
from pairclust.link.order import codes_in, graph_in, linking_order
from pairclust.link.paper import method as paper
from pairclust.link.relational import method as relational
from pairclust.settings import Compute, Linking, Search


class Clustering(NamedTuple):
    labels: np.ndarray  # from 0 in order of first appearance; -1 for faces below `min_size` or `min_confidence`
    confidence: np.ndarray  # that the face is its cluster's main person
    recall: float  # of the neighbour search


def cluster(
    embeddings: np.ndarray,
    model: Model | None = None,
    *,
    graph: Graph | None = None,
    photos: np.ndarray | None = None,
    tracks: np.ndarray | None = None,
    linking: Linking = Linking(),
    search: Search = Search(),
    compute: Compute = Compute(),
) -> Clustering:
    """Group faces by person.

    `embeddings` is N x D. `graph` saves the search. `photos` and `tracks` have an integer a face, -1 if
    unknown. Faces of one track are one person.
    """
    if not isinstance(model, Model | None):
        raise InputError(f"the model is a {type(model).__name__}. Load a file with read_model first.")
    model, embeddings = model or bundled_model(), as_matrix(embeddings)
    count, dim = embeddings.shape
    check_job(count, dim, model)
    photos, tracks = _checked("photos", photos, count), _checked("tracks", tracks, count)
    with open_pool(compute) as pool:
        codes = encode(embeddings, pool)
        order = linking_order(codes, np.arange(count))
        codes, tracks, shared = codes_in(order, codes), tracks[order], shared_photos(photos[order], tracks[order])
        graph = graph and graph_in(order, graph.checked(count, model.k))
        if offset := model.method == "relational" and find_offset(codes):
            codes, graph = without(offset, codes, pool), None
        graph = graph or graph_of(codes, model.k, search, pool)
        recall = graph.recall
        if count == 1:
            labels, confidence = np.zeros(1, np.int32), np.ones(1, np.float32)
        elif model.method == "paper":
            labels, confidence = paper.cluster(codes, graph, model, linking.power, tracks, shared, pool)
        else:
            shots = relational.prepare(codes, graph, tracks, shared, model, search, pool)
            del codes, graph  # the shots have their own if any faces were folded
            labels, confidence = relational.cluster(shots, model, pool)
    labels[order], confidence[order] = labels.copy(), confidence.copy()
    return Clustering(_keep_sure(labels, confidence, linking), confidence, recall)


def check_job(count: int, dim: int, model: Model) -> None:
    """Refuse embeddings that the model does not take, or that would not fit."""
    if model.dim not in (None, dim):
        raise InputError(
            f"the embeddings have {dim} dimensions, and the model was trained on {model.dim}."
            " Use the embedder that it was trained for, or the bundled model, which takes any."
        )
    require_memory(_memory(count, dim, model), f"clustering {count:,} faces")


def _memory(count: int, dim: int, model: Model) -> int:
    """Bytes for the search, and for the paper's second features, or the agglomeration's centroids and statistics."""
    return search_memory(count, dim, model.k) + count * (2 * dim if model.method == "paper" else dim + 750)


def _checked(name: str, numbers: np.ndarray | None, count: int) -> np.ndarray:
    numbers = np.full(count, -1, np.int8) if numbers is None else np.asarray(numbers)
    if numbers.shape != (count,) or numbers.dtype.kind not in "iu":
        raise InputError(
            f"{name} has shape {numbers.shape} and type {numbers.dtype}. Give {count} integers, one a face."
        )
    return numbers


def _keep_sure(labels: np.ndarray, confidence: np.ndarray, linking: Linking) -> np.ndarray:
    """Drop the unsure faces, and then the clusters that are left too small."""
    sure = confidence >= linking.min_confidence
    return renumber(np.where(sure & (np.bincount(labels, sure)[labels] >= linking.min_size), labels, -1))
