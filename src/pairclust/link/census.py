"""How often each value, such as a photo or a person, occurs in each group of faces."""

import numpy as np


class Census:
    def __init__(self, groups: np.ndarray, values: np.ndarray) -> None:
        """One entry a face. Negative values are left out."""
        known = values >= 0
        self.keys, self.counts = np.unique(groups[known].astype(np.int64) << 32 | values[known], return_counts=True)
        self.groups, self.values = self.keys >> 32, self.keys & (2**32 - 1)

    def count(self, groups: np.ndarray, values: np.ndarray) -> np.ndarray:
        keys = groups.astype(np.int64) << 32 | values
        places = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        return self.counts[places] * (self.keys[places] == keys)

    def overlap(self, other: Census, pairs: np.ndarray, distinct: bool = False) -> np.ndarray:
        """For each pair of one of our groups and one of `other`'s, the pairs of their faces that have equal values.

        With `distinct`, the number of values that both have. The cost is that of listing our side of each pair.
        """
        starts, ends = np.searchsorted(self.groups, pairs[:, 0]), np.searchsorted(self.groups, pairs[:, 0], "right")
        sizes = ends - starts
        pair = np.repeat(np.arange(len(pairs)), sizes)
        entries = np.arange(len(pair)) + (ends - np.cumsum(sizes))[pair]
        matches = self.counts[entries] * other.count(pairs[pair, 1], self.values[entries])
        return np.bincount(pair, matches > 0 if distinct else matches, len(pairs))
