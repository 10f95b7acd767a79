"""The paper's training set: same-person pairs, and as many hard negatives."""

import numpy as np

from pairclust.compute import Pool, spans
from pairclust.compute.memory import require_memory
from pairclust.knn.cells import group_by
from pairclust.knn.graph import find_neighbours, search_memory
from pairclust.knn.keys import rows_of
from pairclust.settings import MAX_K, Search


def default_k(labels: np.ndarray) -> int:
    """Three quarters of the mean cluster size, within the paper's range. A larger k reaches into other people."""
    known = labels[labels >= 0]
    return int(np.clip(round(0.75 * len(known) / max(len(np.unique(known)), 1)), 5, 80))


def same_person_pairs(labels: np.ndarray, cap: int, rng: np.random.Generator) -> np.ndarray:
    """Every pair of one person's faces, or a uniform sample of `cap` of them, without listing the rest."""
    people = group_by(labels, int(labels.max()) + 1)
    places = people.places  # a face pairs with those before it in its person
    ends = np.cumsum(places)
    total = int(places.sum())
    numbers = np.arange(total) if total <= cap else rng.choice(total, cap, replace=False)
    later = np.searchsorted(ends, numbers, side="right")
    return people.members[np.column_stack([later, later - (ends[later] - numbers)])]


def hard_negatives(
    codes: np.ndarray, labels: np.ndarray, ids: np.ndarray, wanted: int, pool: Pool, rng: np.random.Generator
) -> np.ndarray:
    """`wanted` pairs of neighbours who are different people, from the smallest k that has so many."""
    while True:
        parts = spans(len(ids), 2**16)
        found = np.cumsum(sum(_strangers(labels, ids, part).sum(axis=0) for part in parts))
        if found[-1] >= wanted or ids.shape[1] >= min(MAX_K, len(ids) - 1):
            break
        k = min(2 * ids.shape[1], MAX_K)
        require_memory(search_memory(len(ids), 0, k), f"widening k to {k} for enough hard negatives")
        ids = rows_of(find_neighbours(codes, k, Search(), pool)[0])
    ids = ids[:, : np.searchsorted(found, wanted) + 1]
    rows, ranks = np.nonzero(np.concatenate([_strangers(labels, ids, part) for part in parts]))
    kept = rng.permutation(len(rows))[:wanted]
    return np.column_stack([rows[kept], ids[rows[kept], ranks[kept]]]).astype(np.int32)


def _strangers(labels: np.ndarray, ids: np.ndarray, part: slice) -> np.ndarray:
    own, theirs = labels[part, None], labels[ids[part]]
    return (own != theirs) & (own >= 0) & (theirs >= 0)


def balanced_pairs(
    codes: np.ndarray, labels: np.ndarray, ids: np.ndarray, cap: int, pool: Pool, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of rows (M x 2), and for each a 1 if they are one person (M x 1)."""
    same = same_person_pairs(labels, cap, rng)
    different = hard_negatives(codes, labels, ids, len(same), pool, rng) if len(same) else same
    same = rng.permutation(same)[: len(different)]
    return np.concatenate([same, different]), np.repeat(np.array([[1], [0]], np.float32), len(same), axis=0)
