"""Centroid-to-cell search: each centroid walks its block of the grid, and claims the cells that it is nearest to."""

import heapq
from typing import NamedTuple

import numpy as np

from pairclust.compute import Pool, kernel, spans
from pairclust.iqmeans.closest import distances_to
from pairclust.iqmeans.codebooks import Codebooks
from pairclust.iqmeans.grid import Grid


class Blocks(NamedTuple):
    """Each centroid's w nearest rows and columns, nearest first. The two distances of a cell add up to its own."""

    rows: np.ndarray
    row_distances: np.ndarray
    columns: np.ndarray
    column_distances: np.ndarray

    def narrowed(self, window: int) -> Blocks:
        return Blocks(*(np.ascontiguousarray(array[:, :window]) for array in self))


class Visits(NamedTuple):
    """The cells with points that the centroids met, in the order in which they met them."""

    centroids: np.ndarray
    slots: np.ndarray
    distances: np.ndarray  # squared, to the cell's codewords


def search_blocks(centroids: np.ndarray, codebooks: Codebooks, window: int, pool: Pool) -> Blocks:
    parts = spans(len(centroids), max(2**18 // max(codebooks.shape), 1))
    found = pool.here.map(_blocks, (codebooks, window), ((centroids[part],) for part in parts), len(parts))
    return Blocks(*map(np.concatenate, zip(*found, strict=True)))


def _blocks(codebooks: Codebooks, window: int, centroids: np.ndarray) -> list[np.ndarray]:
    found = []
    for half in codebooks:
        own, codewords = half.project(centroids), half.codewords
        ids, distances = _nearest_codewords(own, codewords.rows, own @ codewords.rows.T + codewords.starts, window)
        found += [ids, distances]
    return found


def _nearest_codewords(
    own: np.ndarray, codewords: np.ndarray, scores: np.ndarray, window: int
) -> tuple[np.ndarray, np.ndarray]:
    first = max(len(codewords) - window, 0)
    ids = _reaching(scores, np.partition(scores, first, axis=1)[:, first], len(codewords) - first)
    distances = distances_to(own, codewords, ids)  # from differences: scores are too coarse in few dimensions
    order = np.argsort(distances, axis=1, kind="stable")
    return np.take_along_axis(ids, order, 1), np.take_along_axis(distances, order, 1)


@kernel
def _reaching(scores: np.ndarray, bars: np.ndarray, width: int) -> np.ndarray:
    """The `width` columns of each row that are above its bar, or else at it. Far quicker than `argpartition`."""
    ids = np.empty((len(scores), width), np.int32)
    for row in range(len(scores)):
        bar, above, tied = bars[row], 0, width
        for column in range(scores.shape[1]):
            if scores[row, column] >= bar:
                if scores[row, column] > bar:
                    ids[row, above], above = column, above + 1
                elif tied > above:
                    ids[row, tied - 1], tied = column, tied - 1
    return ids


def visit_cells(grid: Grid, blocks: Blocks, target: int, pool: Pool) -> Visits:
    """Each centroid's walk, which stops once it has met `target` points."""
    parts = spans(len(blocks.rows), max(2**18 // (blocks.rows.shape[1] * blocks.columns.shape[1]), 1))
    tasks = ((part.start, *(array[part] for array in blocks)) for part in parts)
    found = pool.here.map(_multi_sequence, (grid.slots, grid.moments.sizes, target), tasks, len(parts))
    return Visits(*map(np.concatenate, zip(*found, strict=True)))


@kernel
def _multi_sequence(
    slots: np.ndarray,
    sizes: np.ndarray,
    target: int,
    first: int,
    rows: np.ndarray,
    row_distances: np.ndarray,
    columns: np.ndarray,
    column_distances: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Rows and columns are sorted, so a cell's turn cannot come before that of its left neighbour, or at the left
    edge that of the one above. The heap holds only the cells whose turn may be next."""
    height, width = rows.shape[1], columns.shape[1]
    room, count = len(rows) * min(target, height * width), 0
    visitors, visited, distances = np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room, np.float32)
    for at in range(len(rows)):
        heap, met = [(row_distances[at, 0] + column_distances[at, 0], 0, 0)], 0
        while len(heap) and met < target:
            distance, i, j = heap[0]
            if j + 1 < width:
                heapq.heapreplace(heap, (row_distances[at, i] + column_distances[at, j + 1], i, j + 1))
            else:
                heapq.heappop(heap)
            if j == 0 and i + 1 < height:
                heapq.heappush(heap, (row_distances[at, i + 1] + column_distances[at, 0], i + 1, 0))
            slot = slots[rows[at, i], columns[at, j]]
            if slot >= 0:
                visitors[count], visited[count], distances[count] = first + at, slot, distance
                count, met = count + 1, met + sizes[slot]
    return visitors[:count].copy(), visited[:count].copy(), distances[:count].copy()


@kernel
def claim_cells(visits: Visits, count: int) -> np.ndarray:
    """a(u): for each of `count` slots the nearest centroid that visited it, or -1."""
    owners, least = np.full(count, -1, np.int32), np.full(count, np.inf, np.float32)
    for at, slot in enumerate(visits.slots):
        if visits.distances[at] < least[slot]:
            owners[slot], least[slot] = visits.centroids[at], visits.distances[at]
    return owners
