"""The two subspaces, and the sub-codebook of each."""

from typing import NamedTuple

import numpy as np

from pairclust.compute import spans
from pairclust.compute.device import on_device, on_host
from pairclust.iqmeans.closest import Centres


class Half(NamedTuple):
    axes: np.ndarray  # d x the subspace's dimensions
    codewords: Centres

    def project(self, points: np.ndarray, device: str = "cpu") -> np.ndarray:
        return on_host(on_device(points, device) @ on_device(self.axes, device))


class Codebooks(NamedTuple):
    """Cell (row, column) has the number `row * columns + column`."""

    rows: Half
    columns: Half

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows.codewords), len(self.columns.codewords)

    def quantise(self, points: np.ndarray, device: str) -> np.ndarray:
        """q(x): each point's cell."""
        cells = np.empty(len(points), np.int32)
        for part in spans(len(points), 2**11 if device == "cpu" else len(points)):  # to stay in the cache
            row, column = (half.codewords.closest(half.project(points[part], device), device) for half in self)
            cells[part] = row * self.shape[1] + column
        return cells
