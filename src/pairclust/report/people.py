"""Clusters ranked by size, which is how the gallery and the folders both see them."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from pairclust.errors import InputError


class People(NamedTuple):
    """A cluster's rank counts from 0, largest first. Faces in no cluster share the rank after the last."""

    ranks: np.ndarray  # of each face
    numbers: np.ndarray  # of each rank: the user's own cluster number
    sizes: np.ndarray
    names: dict[int, str]  # by rank

    @property
    def nobody(self) -> int:
        return len(self.sizes)


def rank_people(labels: np.ndarray, names: Mapping[int, str] | None = None) -> People:
    labels = np.asarray(labels)
    if labels.ndim != 1 or labels.dtype.kind not in "iu":
        raise InputError(f"the clusters must be one integer a face, not {labels.dtype} of shape {labels.shape}.")
    assigned = labels >= 0
    numbers, inverse, sizes = np.unique(labels[assigned], return_inverse=True, return_counts=True)
    order = np.argsort(-sizes, kind="stable")
    ranks = np.full(len(labels), len(sizes), np.int32)
    ranks[assigned] = np.argsort(order)[inverse]
    named = {rank: name for rank, number in enumerate(numbers[order].tolist()) if (name := (names or {}).get(number))}
    return People(ranks, numbers[order], sizes[order], named)


def check_lengths(count: int, **columns: np.ndarray | None) -> None:
    for name, column in columns.items():
        if column is not None and len(column) != count:
            raise InputError(f"there are {len(column):,} {name} for {count:,} cluster labels. Give one of each a face.")


def size_bands(sizes: np.ndarray) -> list[dict[str, int]]:
    """How many clusters have 1, 2, 3 to 4, 5 to 8, ... faces, and how many faces they hold."""
    bands = np.ceil(np.log2(sizes)).astype(int)
    counts = zip(np.bincount(bands).tolist(), np.bincount(bands, sizes).tolist(), strict=True)
    return [
        {"least": 2**band // 2 + 1, "most": 2**band, "clusters": clusters, "faces": int(faces)}
        for band, (clusters, faces) in enumerate(counts)
    ]
