"""Rows grouped into cells, and the cells' centroids."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pairclust.compute import Pool, kernel, spans
from pairclust.compute.simd import prefetch
from pairclust.knn.codes import SCALE, empty_codes, write_code


@dataclass(frozen=True)
class Cells:
    """Cell c holds rows `members[starts[c] : starts[c + 1]]`."""

    members: np.ndarray
    starts: np.ndarray

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def sizes(self) -> np.ndarray:
        return np.diff(self.starts)

    @property
    def places(self) -> np.ndarray:
        """For each of `members`, how many come before it in its cell."""
        return np.arange(len(self.members)) - np.repeat(self.starts[:-1], self.sizes)


def one_cell(count: int) -> Cells:
    return Cells(np.arange(count, dtype=np.int32), np.array([0, count]))


def group_by(labels: np.ndarray, count: int) -> Cells:
    """The rows of each of `count` labels, in rising order. Negative labels are left out."""
    return Cells(*_counting_sort(np.ascontiguousarray(labels, np.int32), count))


@kernel
def _counting_sort(labels: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    starts = np.zeros(count + 2, np.int64)
    for label in labels:
        if label >= 0:
            starts[label + 2] += 1
    for label in range(count):
        starts[label + 2] += starts[label + 1]
    members = np.empty(starts[count + 1], np.int32)
    for row, label in enumerate(labels):
        if label >= 0:
            members[starts[label + 1]] = row
            starts[label + 1] += 1
    return members, starts[: count + 1]


def centroids(codes: np.ndarray, cells: Cells, pool: Pool) -> tuple[np.ndarray, np.ndarray]:
    """The code of each cell's mean direction, and the length of the sum of its rows."""
    out, lengths = empty_codes(len(cells), codes.shape[1]), np.empty(len(cells), np.float32)
    parts = spans(len(cells), max(len(cells) * 2**14 // max(len(cells.members), 1), 1))
    tasks = ((cells.starts[part.start : part.stop + 1], out[part], lengths[part]) for part in parts)
    list(pool.here.map(_sum_cells, (codes, cells.members), tasks, len(parts)))
    return out, lengths


@kernel
def _sum_cells(
    codes: np.ndarray, members: np.ndarray, starts: np.ndarray, out: np.ndarray, lengths: np.ndarray
) -> None:
    total = np.empty(codes.shape[1], np.float32)
    for cell in range(len(out)):
        total[:] = 0
        for at in range(starts[cell], starts[cell + 1]):
            prefetch(codes, members[min(at + 4, len(members) - 1)])
            row = members[at]
            for column in range(len(total)):
                total[column] += codes[row, column]
        lengths[cell] = write_code(total, out[cell]) / SCALE


@kernel
def find_root(parents: np.ndarray, row: Any) -> int:
    while parents[row] != row:
        parents[row] = parents[parents[row]]
        row = parents[row]
    return row


@kernel
def components(links: np.ndarray) -> np.ndarray:
    """Labels of the connected components when each row is joined to row `links[row]`, or to none if that is -1.

    Labels count from 0 in order of first appearance.
    """
    parents = np.arange(len(links), dtype=np.int32)
    for row, other in enumerate(links):
        if other >= 0:
            a, b = find_root(parents, row), find_root(parents, np.int64(other))
            parents[max(a, b)] = min(a, b)
    labels, count = np.empty(len(links), np.int32), 0
    for row in range(len(links)):
        labels[row] = count if parents[row] == row else labels[parents[row]]
        count += parents[row] == row
    return labels


def renumber(labels: np.ndarray) -> np.ndarray:
    """The same groups as int32 from 0, in order of first appearance. Negative labels become -1."""
    labels = np.asarray(labels)
    if labels.max(initial=0) > 4 * len(labels):
        labels = np.where(labels < 0, -1, np.unique(labels, return_inverse=True)[1])
    return _renumber(labels.astype(np.int64))


@kernel
def _renumber(labels: np.ndarray) -> np.ndarray:
    numbers, out, count = np.full(4 * len(labels) + 1, -1, np.int32), np.full(len(labels), -1, np.int32), 0
    for row, label in enumerate(labels):
        if label >= 0:
            if numbers[label] < 0:
                numbers[label], count = count, count + 1
            out[row] = numbers[label]
    return out
