"""The project's k-means, for the search's cells and for IQ-means' codebooks."""

from typing import Protocol

import numpy as np

SAMPLE_EACH = 40  # both users need even cells far more than the last per cent of distortion


class Geometry(Protocol):
    """What distance and mean are for some kind of row."""

    def take(self, rows: np.ndarray, numbers: np.ndarray) -> np.ndarray: ...

    def assign(self, rows: np.ndarray, centres: np.ndarray) -> np.ndarray: ...

    def average(self, rows: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray: ...


def kmeans(rows: np.ndarray, count: int, rounds: int, geometry: Geometry, rng: np.random.Generator) -> np.ndarray:
    """`count` centres, from some of Lloyd's rounds on a sample."""
    sample = geometry.take(rows, rng.choice(len(rows), min(len(rows), SAMPLE_EACH * count), replace=False))
    centres = geometry.take(sample, np.arange(count))
    for _ in range(rounds):
        centres = geometry.average(sample, geometry.assign(sample, centres), count)
    return centres
