"""The nearest centroid by Euclidean distance, among all or among a list that a group of points shares."""

import numpy as np

from pairclust.compute import kernel, spans, summing_kernel
from pairclust.compute.device import on_device, on_host
from pairclust.compute.panel import BATCH, PANEL, offer_batch
from pairclust.compute.simd import prefetch
from pairclust.knn.cells import Cells, one_cell

GPU_SCORES = 2**28  # at a time
LENGTH = 32_000  # of a row of 16-bit integers
# Such rows err by about 1e-5 of the product of their lengths. They serve if the squared distances between centroids
# are at least this share of that product.
WIDE_APART = 2e-3
CROWDED = 1e-4  # below this share, a GPU's float32 products do not serve either


class Centres:
    """Centroids, ready to be searched: the nearest has the highest product with the point, plus its `starts`.

    Unless `exact`, a CPU takes the products in 16 bits where only near ties can then come out otherwise.
    """

    def __init__(self, rows: np.ndarray, exact: bool = False) -> None:
        self.rows = np.ascontiguousarray(rows, np.float32)
        self.starts = np.einsum("ij,ij->i", self.rows, self.rows) * np.float32(-0.5)
        gaps = self._gaps()
        self._in_pairs, self._crowded = not exact and gaps.min() > WIDE_APART, np.median(gaps) < CROWDED
        self._coded = self._words(self.rows)

    def _gaps(self) -> np.ndarray:
        """For some centroids, the squared distance to the nearest other, as a share of their squared length."""
        some = np.arange(0, len(self), len(self) // 64 + 1)
        scores = self.rows[some] @ self.rows.T + self.starts
        scores[np.arange(len(some)), some] = -np.inf
        halved_lengths = -self.starts[some]
        return (halved_lengths - scores.max(axis=1)) / (halved_lengths.astype(float) + 1e-30)

    def _words(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Rows for a panel, and what 1 stands for in each."""
        if not self._in_pairs:
            return rows, np.ones(len(rows), np.float32)
        codes, units = _rounded(rows)
        return codes.view(np.int32), units

    def __len__(self) -> int:
        return len(self.rows)

    def closest(self, points: np.ndarray, device: str) -> np.ndarray:
        return self.closest_in(points, one_cell(len(points)), one_cell(len(self)), device)

    def closest_in(self, points: np.ndarray, groups: Cells, lists: Cells, device: str) -> np.ndarray:
        """For the points of each group, the nearest in the list of that number. -1 without a group or a centroid."""
        labels = np.full(len(points), -1, np.int32)
        if device == "cpu":
            centroids = *self._coded, self.starts, lists.members, lists.starts
            _closest(*self._words(points), groups.members, groups.starts, *centroids, labels)
            return labels
        there = (on_device(array, device) for array in (points, groups.members, lists.members, self.rows, self.starts))
        (queries, members, listed, rows, starts), found = there, on_device(labels, device)
        if self._crowded:
            queries, rows = queries.double(), rows.double()
            starts = -0.5 * (rows * rows).sum(1)
        for group in np.flatnonzero(groups.sizes * lists.sizes):
            asking, own = (
                ids[cut[group] : cut[group + 1]] for ids, cut in ((members, groups.starts), (listed, lists.starts))
            )
            for part in spans(len(asking), max(GPU_SCORES // len(own), 1)):
                found[asking[part]] = own[starts[own].addmm(queries[asking[part]], rows[own].T).argmax(1)]
        return on_host(found)


@summing_kernel
def _rounded(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    count, dim = rows.shape
    codes, units = np.zeros((count, dim + dim % 2), np.int16), np.empty(count, np.float32)
    for row in range(count):
        total = np.float32(1e-30)
        for column in range(dim):
            total += rows[row, column] * rows[row, column]
        units[row] = np.sqrt(total) / LENGTH
        scale = np.float32(1) / units[row]
        for column in range(dim):
            codes[row, column] = np.int32(np.rint(rows[row, column] * scale))
    return codes, units


@kernel
def _closest(
    points: np.ndarray,
    point_units: np.ndarray,
    members: np.ndarray,
    group_starts: np.ndarray,
    centroids: np.ndarray,
    units: np.ndarray,
    starts: np.ndarray,
    listed: np.ndarray,
    list_starts: np.ndarray,
    labels: np.ndarray,
) -> None:
    dim = points.shape[1]
    room, sizes = np.zeros(dim * PANEL + 16, points.dtype), np.zeros(PANEL, np.float32)
    skip = -np.int64(room.ctypes.data) % 64 // 4  # a load that straddles two cache lines takes twice as long
    panel = room[skip : skip + dim * PANEL].reshape(dim, PANEL)
    best, winners, batch = np.empty(PANEL, np.float32), np.empty(PANEL, np.int32), np.empty(BATCH, np.int32)
    for group in range(len(group_starts) - 1):
        last = list_starts[group + 1] - 1
        for first in range(group_starts[group], group_starts[group + 1], PANEL):
            count = min(PANEL, group_starts[group + 1] - first)
            for lane in range(count):
                prefetch(points, members[min(first + lane + PANEL, len(members) - 1)])
                point = members[first + lane]
                sizes[lane] = point_units[point]
                for column in range(dim):
                    panel[column, lane] = points[point, column]
            best[:], winners[:] = -np.inf, -1
            for at in range(list_starts[group], last + 1, BATCH):
                for place in range(BATCH):
                    batch[place] = listed[min(at + place, last)]
                    if first == group_starts[group]:
                        prefetch(centroids, listed[min(at + place + BATCH, last)])
                offer_batch(panel, sizes, centroids, units, starts, batch, best, winners)
            for lane in range(count):
                labels[members[first + lane]] = winners[lane]


@summing_kernel
def squared_distance(left: np.ndarray, i: int, right: np.ndarray, j: int) -> np.float32:
    total = np.float32(0)
    for column in range(left.shape[1]):
        total += (left[i, column] - right[j, column]) ** 2
    return total


@kernel
def distances_to(points: np.ndarray, centroids: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """The squared distance from each point to each centroid in its row of `ids`, and infinity for -1."""
    distances = np.full(ids.shape, np.inf, np.float32)
    for point in range(len(ids)):
        for rank in range(ids.shape[1]):
            if ids[point, rank] >= 0:
                distances[point, rank] = squared_distance(points, point, centroids, ids[point, rank])
    return distances


@kernel
def nearest_offer(points: np.ndarray, centroids: np.ndarray, offers: np.ndarray) -> np.ndarray:
    """For each point the nearest of the centroids in its row of `offers`, where -1 is none. The first wins a tie."""
    labels = np.full(len(points), -1, np.int32)
    for point in range(len(points)):
        least = np.float32(np.inf)
        for rank in range(offers.shape[1]):
            offer = offers[point, rank]
            if offer >= 0 and offer != labels[point]:
                distance = squared_distance(points, point, centroids, offer)
                if distance < least:
                    least, labels[point] = distance, offer
    return labels
