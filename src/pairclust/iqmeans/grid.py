"""The grid: the points of each cell, replaced by their moments in one pass."""

from typing import NamedTuple

import numpy as np

from pairclust.compute import Pool
from pairclust.iqmeans.codebooks import Codebooks
from pairclust.iqmeans.moments import Moments, summarise
from pairclust.iqmeans.points import Frame, Points


class Grid(NamedTuple):
    """Only cells that hold points are stored, each in a slot."""

    codebooks: Codebooks
    slots: np.ndarray  # rows x columns: each cell's slot, or -1
    cells: np.ndarray  # each slot's cell
    moments: Moments


def build_grid(points: Points, frame: Frame, codebooks: Codebooks, pool: Pool) -> tuple[Grid, np.ndarray]:
    """The grid, and each point's cell."""
    slots, homes = np.full(np.prod(codebooks.shape), -1, np.int32), np.empty(len(points), np.int32)
    room = min(len(slots), len(points))  # only the slots in use take memory
    moments, cells, used = Moments.empty(room, points.dim), np.empty(room, np.int32), 0
    for block, (found, met, parts) in points.stream(
        _quantise, (codebooks, pool.device), frame, pool, "Building the grid"
    ):
        homes[block], new = found, met[slots[met] < 0]
        slots[new], cells[used : used + len(new)] = np.arange(used, used + len(new)), new
        used += len(new)
        moments.add(slots[met], parts)
    return Grid(codebooks, slots.reshape(codebooks.shape), cells[:used], moments.take(slice(used))), homes


def _quantise(codebooks: Codebooks, device: str, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, Moments]:
    cells = codebooks.quantise(points, device)
    return cells, *summarise(points, cells)
