"""From labelled faces to a model: set people aside, mine examples, train."""

from collections.abc import Sequence

import numpy as np

from pairclust.compute import open_pool
from pairclust.errors import InputError
from pairclust.knn import build_graph, check_embeddings
from pairclust.knn.cells import renumber
from pairclust.knn.codes import as_matrix
from pairclust.link.examples import Examples, Labelled, Trained
from pairclust.link.model import Model, bundled_model
from pairclust.link.paper import method as paper
from pairclust.link.paper.mining import default_k
from pairclust.link.training import finetuning, pretraining
from pairclust.link.training.sources import with_shots
from pairclust.settings import Compute, Mining, Search, Training

VALIDATION_SHARE = 0.2
METHODS = {"paper": paper, "relational": finetuning}


def learn(
    embeddings: np.ndarray,
    labels: np.ndarray,
    mining: Mining = Mining(),
    training: Training = Training(),
    search: Search = Search(),
    compute: Compute = Compute(),
) -> Trained:
    """Train a model on `embeddings` (N x D) and `labels` (an integer a person, -1 where unknown)."""
    embeddings = as_matrix(embeddings)
    labels = _checked_labels(labels, len(embeddings))
    check_embeddings(embeddings)  # before the split, so that a bad row is named by its number in the input
    held = hold_out(labels, seed=mining.seed)
    k = neighbours_needed(labels[~held], mining)

    def labelled(rows: np.ndarray) -> Labelled:
        some = embeddings[rows]
        return Labelled(some, labels[rows], build_graph(some, k, search, compute))

    people = labelled(~held)
    return train(people, mine(people, mining, compute), labelled(held) if held.any() else None, training, compute)


def pretrain(
    sets: Sequence[tuple[np.ndarray, np.ndarray]], effort: float = 1, seed: int = 0, compute: Compute = Compute()
) -> Model:
    """A relational model from nothing but `sets` of (embeddings, labels) and generated faces, like the bundled one."""
    sources = []
    for embeddings, labels in sets:
        check_embeddings(embeddings)
        sources.append(with_shots(embeddings, _checked_labels(labels, len(embeddings))))
    with open_pool(compute) as pool:
        return pretraining.pretrain(sources, effort, pool.here, np.random.default_rng(seed))


def hold_out(labels: np.ndarray, share: float = VALIDATION_SHARE, seed: int = 0) -> np.ndarray:
    """Which faces belong to the validation people: a `share` of those seen once, and of those seen more often.

    None do if that would leave either side with fewer than two people who are seen more than once.
    """
    labels, rng = renumber(labels), np.random.default_rng(seed)
    sizes = np.bincount(labels[labels >= 0])
    once, often = (rng.permutation(np.flatnonzero(kind)) for kind in (sizes == 1, sizes > 1))
    taken = round(share * len(often))
    if min(taken, len(often) - taken) < 2:
        return np.zeros(len(labels), bool)
    return np.isin(labels, np.r_[often[:taken], once[: round(share * len(once))]])


def neighbours_needed(labels: np.ndarray, mining: Mining) -> int:
    """The width of the graphs that training on these labels, and then clustering, need."""
    return (mining.k or default_k(labels)) if mining.method == "paper" else bundled_model().k


def mine(people: Labelled, mining: Mining = Mining(), compute: Compute = Compute()) -> Examples:
    """The first training examples."""
    people = people._replace(labels=_checked_labels(people.labels, len(people.embeddings)))
    with open_pool(compute) as pool:
        return METHODS[mining.method].mine(people, mining, pool)


def train(
    people: Labelled,
    examples: Examples,
    validation: Labelled | None,
    training: Training = Training(),
    compute: Compute = Compute(),
) -> Trained:
    """Fit a classifier to what `mine` drew from `people`, and score it on the `validation` people."""
    people = people._replace(labels=renumber(people.labels))
    validation = validation and validation._replace(labels=renumber(validation.labels))
    with open_pool(compute) as pool:
        return METHODS[examples.method].train(people, examples, validation, training, pool)


def _checked_labels(labels: np.ndarray, count: int) -> np.ndarray:
    labels = np.asarray(labels)
    if labels.shape != (count,) or labels.dtype.kind not in "iu":
        raise InputError(
            f"the labels have shape {labels.shape} and type {labels.dtype}. Give {count} integers, one a face."
        )
    labels = renumber(labels)
    sizes = np.bincount(labels[labels >= 0])
    if len(sizes) < 2 or sizes.max() < 2:
        raise InputError("training needs two labelled people, one of them with two faces. Label more faces.")
    return labels
