"""How often each value, such as a photo or a person, occurs in each group of faces."""

import numpy as np


class Contingency:
    """A sparse contingency table, with its cells in the order of their groups."""

    def __init__(self, groups: np.ndarray, values: np.ndarray) -> None:
        """One entry a face. Negative values are left out."""
        known = values >= 0
        self.keys, self.counts = np.unique(groups[known].astype(np.int64) << 32 | values[known], return_counts=True)
        self.groups, self.values = self.keys >> 32, self.keys & (2**32 - 1)

    def count(self, groups: np.ndarray, values: np.ndarray) -> np.ndarray:
        keys = groups.astype(np.int64) << 32 | values
        places = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        return self.counts[places] * (self.keys[places] == keys)

    def cells_of(self, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Every cell of each of `groups`: the group's place in `groups`, and the cell's number."""
        starts, ends = np.searchsorted(self.groups, groups), np.searchsorted(self.groups, groups, "right")
        sizes = ends - starts
        places = np.repeat(np.arange(len(groups)), sizes)
        return places, np.arange(len(places)) + (ends - np.cumsum(sizes))[places]

    def overlap(self, other: Contingency, pairs: np.ndarray) -> np.ndarray:
        """For each pair of one of our groups and one of `other`'s, the pairs of their faces that have equal values."""
        pair, cells = self.cells_of(pairs[:, 0])
        return np.bincount(pair, self.counts[cells] * other.count(pairs[pair, 1], self.values[cells]), len(pairs))
