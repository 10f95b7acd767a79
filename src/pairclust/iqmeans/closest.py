"""The nearest centroid by Euclidean distance, among all or among a list that a group of points shares."""

import numba
import numpy as np

from pairclust.compute import kernel, spans
from pairclust.compute.device import on_device, on_host
from pairclust.compute.panel import BATCH, PANEL, offer_batch
from pairclust.compute.simd import prefetch
from pairclust.knn.cells import Cells, one_cell

GPU_SCORES = 2**28  # at a time


class Centres:
    """Centroids, ready to be searched: the nearest has the highest product with the point, plus its `starts`."""

    def __init__(self, rows: np.ndarray) -> None:
        self.rows = np.ascontiguousarray(rows, np.float32)
        self.starts = np.einsum("ij,ij->i", self.rows, self.rows) * np.float32(-0.5)

    def __len__(self) -> int:
        return len(self.rows)

    def closest(self, points: np.ndarray, device: str) -> np.ndarray:
        return self.closest_in(points, one_cell(len(points)), one_cell(len(self)), device)

    def closest_in(self, points: np.ndarray, groups: Cells, lists: Cells, device: str) -> np.ndarray:
        """For the points of each group, the nearest in the list of that number. -1 without a group or a centroid."""
        labels = np.full(len(points), -1, np.int32)
        if device == "cpu":
            _closest(points, groups.members, groups.starts, self.rows, self.starts, lists.members, lists.starts, labels)
            return labels
        there = (on_device(array, device) for array in (points, groups.members, lists.members, self.rows, self.starts))
        (queries, members, listed, rows, starts), found = there, on_device(labels, device)
        for group in np.flatnonzero(groups.sizes * lists.sizes):
            asking, own = (
                ids[cut[group] : cut[group + 1]] for ids, cut in ((members, groups.starts), (listed, lists.starts))
            )
            for part in spans(len(asking), max(GPU_SCORES // len(own), 1)):
                found[asking[part]] = own[starts[own].addmm(queries[asking[part]], rows[own].T).argmax(1)]
        return on_host(found)


@kernel
def _closest(
    points: np.ndarray,
    members: np.ndarray,
    group_starts: np.ndarray,
    centroids: np.ndarray,
    starts: np.ndarray,
    listed: np.ndarray,
    list_starts: np.ndarray,
    labels: np.ndarray,
) -> None:
    dim = points.shape[1]
    room = np.zeros(dim * PANEL + 16, np.float32)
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
                for column in range(dim):
                    panel[column, lane] = points[point, column]
            best[:], winners[:] = -np.inf, -1
            for at in range(list_starts[group], last + 1, BATCH):
                for place in range(BATCH):
                    batch[place] = listed[min(at + place, last)]
                    if first == group_starts[group]:
                        prefetch(centroids, listed[min(at + place + BATCH, last)])
                offer_batch(panel, centroids, starts, batch, best, winners)
            for lane in range(count):
                labels[members[first + lane]] = winners[lane]


@numba.njit(cache=True, nogil=True, fastmath={"reassoc"})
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
