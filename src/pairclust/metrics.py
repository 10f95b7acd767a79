"""Scores of a clustering against the true people, from the non-empty cells of their contingency table."""

import numpy as np
from numpy.typing import ArrayLike

from pairclust.errors import InputError


def evaluate(truth: ArrayLike, predicted: ArrayLike) -> dict[str, float]:
    """Pairwise and BCubed precision, recall and F, and NMI (all 0 to 1), with counts of the faces that were scored.

    Both arguments hold one integer a face. A face whose true label is -1 is left out, and a face predicted as -1 is a
    cluster of one.
    """
    person, cluster = map(_groups, _scored(truth, predicted))
    people, clusters = np.bincount(person), np.bincount(cluster)
    cell, shared = np.unique(person * len(clusters) + cluster, return_counts=True)
    cell_person, cell_cluster = np.divmod(cell, len(clusters))
    return {
        **_with_f("pairwise", _pairwise(shared, clusters), _pairwise(shared, people)),
        **_with_f("bcubed", _bcubed(shared, clusters[cell_cluster]), _bcubed(shared, people[cell_person])),
        "nmi": _nmi(shared, people, clusters),
        "faces": len(person),
        "people": len(people),
        **_counts(clusters),
    }


def purity(truth: ArrayLike, predicted: ArrayLike) -> float:
    """The share of the labelled points that have their cluster's commonest label. Both are codes below 2^31."""
    truth, predicted = _scored(truth, predicted)
    cells = predicted.astype(np.int64)  # built and sorted in place, as there may be a hundred million
    cells <<= 31
    cells |= truth
    cells.sort()
    ends = np.append(np.flatnonzero(cells[1:] != cells[:-1]), len(cells) - 1)
    shared, cluster = np.diff(ends, prepend=-1), cells[ends] >> 31
    commonest = np.maximum.reduceat(shared, np.flatnonzero(np.diff(cluster, prepend=cluster[0] - 1)))
    alone = shared[cluster < 0]
    return float(commonest.sum() + alone.sum() - alone.max(initial=0)) / len(cells)


def describe(predicted: np.ndarray) -> dict[str, int]:
    """What can be said without true labels: counts of faces, clusters, clusters of one, and faces left at -1."""
    sizes = np.unique(predicted[predicted >= 0], return_counts=True)[1]
    return {"faces": len(predicted), **_counts(sizes), "unassigned": len(predicted) - int(sizes.sum())}


def _counts(sizes: np.ndarray) -> dict[str, int]:
    return {"clusters": len(sizes), "singletons": int(np.count_nonzero(sizes == 1))}


def _scored(truth: ArrayLike, predicted: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Both labels of the faces that have a true one."""
    truth, predicted = _integers(truth, "true"), _integers(predicted, "predicted")
    if len(truth) != len(predicted):
        raise InputError(f"there are {len(predicted)} predicted labels for {len(truth)} true ones. Give one a face.")
    known = truth >= 0
    if not known.any():
        raise InputError("no face has a true label, so there is nothing to score. Give labels other than -1.")
    return truth[known], predicted[known]


def _integers(labels: ArrayLike, side: str) -> np.ndarray:
    array = np.asarray(labels)
    if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
        raise InputError(f"the {side} labels must be one integer a face, not {array.dtype} of shape {array.shape}.")
    return array


def _groups(labels: np.ndarray) -> np.ndarray:
    """Number the groups from 0 without gaps, giving each negative label a group of its own."""
    alone = labels < 0
    groups = np.empty(len(labels), np.int64)
    names, groups[~alone] = np.unique(labels[~alone], return_inverse=True)
    groups[alone] = len(names) + np.arange(np.count_nonzero(alone))
    return groups


def _pairwise(shared: np.ndarray, sizes: np.ndarray) -> float:
    """The share of the pairs inside one side's groups that the other side joins too. No pair means no mistake."""
    pairs = int(sizes @ (sizes - 1))
    return int(shared @ (shared - 1)) / pairs if pairs else 1.0


def _bcubed(shared: np.ndarray, sizes: np.ndarray) -> float:
    """The mean, over faces, of the share of a face's group that the other side puts with it."""
    return float((shared * shared / sizes).sum() / shared.sum())


def _with_f(name: str, precision: float, recall: float) -> dict[str, float]:
    f = 2 * precision * recall / (precision + recall) if precision + recall else 0.0
    return {f"{name}_precision": precision, f"{name}_recall": recall, f"{name}_f": f}


def _entropy(sizes: np.ndarray) -> float:
    share = sizes / sizes.sum()
    return float(-(share * np.log(share)).sum())


def _nmi(shared: np.ndarray, people: np.ndarray, clusters: np.ndarray) -> float:
    """Mutual information over the arithmetic mean of the two entropies."""
    both = _entropy(people) + _entropy(clusters)
    return min(max(2 * (both - _entropy(shared)) / both, 0.0), 1.0) if both else 1.0
