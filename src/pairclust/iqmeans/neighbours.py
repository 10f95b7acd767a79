"""Centroid-to-centroid search: centroids are quantised like points, and each lists the nearest in its block."""

from typing import NamedTuple

import numpy as np

from pairclust.compute import kernel
from pairclust.iqmeans.closest import distances_to, squared_distance
from pairclust.iqmeans.moments import Moments
from pairclust.iqmeans.search import Blocks
from pairclust.knn.cells import group_by

LISTED = 12


class Neighbours(NamedTuple):
    ids: np.ndarray  # -1 for none
    distances: np.ndarray  # squared


def list_neighbours(centroids: np.ndarray, blocks: Blocks, shape: tuple[int, int]) -> np.ndarray:
    """k x LISTED centroids, nearest first, and -1 where a block has no more."""
    by_row = group_by(blocks.rows[:, 0], shape[0])
    columns = blocks.columns[by_row.members, 0]
    return _list(centroids, blocks, by_row.members, by_row.starts, columns, shape[1])


def remeasured(ids: np.ndarray, clusters: Moments) -> Neighbours:
    """The lists after the update, without the clusters that got no point."""
    ids = np.where(clusters.sizes[ids] > 0, ids, np.int32(-1))
    return Neighbours(ids, distances_to(clusters.means, clusters.means, ids))


@kernel
def _list(
    means: np.ndarray, blocks: Blocks, members: np.ndarray, starts: np.ndarray, columns: np.ndarray, width: int
) -> np.ndarray:
    ids, distances = np.full((len(means), LISTED), -1, np.int32), np.full((len(means), LISTED), np.inf)
    marks = np.full(width, -1, np.int32)
    for own in range(len(means)):
        for column in blocks.columns[own]:
            marks[column] = own
        for row in blocks.rows[own]:
            for at in range(starts[row], starts[row + 1]):
                if marks[columns[at]] != own or members[at] == own:
                    continue
                distance, place = squared_distance(means, own, means, members[at]), LISTED - 1
                if distance < distances[own, place]:
                    while place and distances[own, place - 1] > distance:
                        ids[own, place], distances[own, place] = ids[own, place - 1], distances[own, place - 1]
                        place -= 1
                    ids[own, place], distances[own, place] = members[at], distance
    return ids
