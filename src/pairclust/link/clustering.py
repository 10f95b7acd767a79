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
from pairclust.link.join import shared_photos
from pairclust.link.model import Model, bundled_model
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
    linking: Linking = Linking(),
    search: Search = Search(),
    compute: Compute = Compute(),
) -> Clustering:
    """Group faces by person.

    `embeddings` is N x D. `graph` saves the search. `photos` has an integer for each face's photo, -1 if unknown.
    """
    if not isinstance(model, Model | None):
        raise InputError(f"the model is a {type(model).__name__}. Load a file with read_model first.")
    model, embeddings = model or bundled_model(), as_matrix(embeddings)
    count, dim = embeddings.shape
    check_job(count, dim, model)
    photos = _checked_photos(photos, count)
    with open_pool(compute) as pool:
        codes = encode(embeddings, pool)
        order = linking_order(codes, np.arange(count))
        codes, shared = codes_in(order, codes), shared_photos(photos[order])
        graph = graph_in(order, graph.checked(count, model.k)) if graph else graph_of(codes, model.k, search, pool)
        recall = graph.recall
        if count == 1:
            labels, confidence = np.zeros(1, np.int32), np.ones(1, np.float32)
        elif model.method == "paper":
            labels, confidence = paper.cluster(codes, graph, model, linking.power, shared, pool)
        else:
            faces = relational.prepare(codes, graph, model.gauge, search, pool)
            del codes, graph  # `faces` has others if there were copies
            labels, confidence = relational.cluster(faces, model, shared, pool)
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
    """Bytes for the search, and for the paper's second features, or the rounds' centroids and measures."""
    return search_memory(count, dim, model.k) + count * (2 * dim if model.method == "paper" else dim + 750)


def _checked_photos(photos: np.ndarray | None, count: int) -> np.ndarray:
    photos = np.full(count, -1, np.int8) if photos is None else np.asarray(photos)
    if photos.shape != (count,) or photos.dtype.kind not in "iu":
        raise InputError(f"photos has shape {photos.shape} and type {photos.dtype}. Give {count} integers, one a face.")
    return photos


def _keep_sure(labels: np.ndarray, confidence: np.ndarray, linking: Linking) -> np.ndarray:
    """Drop the unsure faces, and then the clusters that are left too small."""
    sure = confidence >= linking.min_confidence
    return renumber(np.where(sure & (np.bincount(labels, sure)[labels] >= linking.min_size), labels, -1))
