"""Whether a new model is better than the champion."""

from collections.abc import Mapping

import numpy as np

from flows.hashes import face_marks
from pairclust.knn import build_graph
from pairclust.link import Model, cluster
from pairclust.metrics import evaluate
from pairclust.settings import Compute

MIN_PEOPLE = 5  # with two faces or more; on fewer, a win is mostly luck


def unseen(embeddings: np.ndarray, labels: np.ndarray, marks: np.ndarray) -> np.ndarray:
    """Which faces belong to people none of whose faces is among `marks`."""
    return ~np.isin(labels, labels[np.isin(face_marks(embeddings), marks)])


def scores(
    models: Mapping[str, Model], embeddings: np.ndarray, labels: np.ndarray, compute: Compute
) -> dict[str, float]:
    """Each model's mean of Pairwise and BCubed F, under the settings with which `--model` would use it."""
    graph = build_graph(embeddings, max(model.k for model in models.values()), compute=compute)
    found = {role: cluster(embeddings, model, graph=graph, compute=compute).labels for role, model in models.items()}
    results = {role: evaluate(labels, predicted) for role, predicted in found.items()}
    return {role: (result["pairwise_f"] + result["bcubed_f"]) / 2 for role, result in results.items()}


def wins(score: Mapping[str, float]) -> bool:
    """A champion made for another embedder is easy to beat, so the bundled model sets a floor."""
    return score["challenger"] > score["champion"] and score["challenger"] >= score["bundled"]
