"""The centroids near a point: those whose search block takes in the row, or the column, of the point's cell."""

from typing import NamedTuple

import numpy as np

from pairclust.iqmeans.closest import Centres, nearest_offer
from pairclust.iqmeans.search import Blocks
from pairclust.knn.cells import Cells, group_by


class Nearby(NamedTuple):
    centres: Centres
    lists: tuple[Cells, ...]  # the centroids of each row and of each column; none if nearly all are near

    @classmethod
    def of(cls, centroids: np.ndarray, blocks: Blocks, shape: tuple[int, int]) -> Nearby:
        sides = blocks.rows, blocks.columns
        if sum(side.shape[1] / count for side, count in zip(sides, shape, strict=True)) > 0.7:
            return cls(Centres(centroids), ())
        found = (group_by(side.ravel(), count) for side, count in zip(sides, shape, strict=True))
        lists = (Cells(cells.members // side.shape[1], cells.starts) for cells, side in zip(found, sides, strict=True))
        return cls(Centres(centroids), tuple(lists))

    def assign(self, device: str, points: np.ndarray, cells: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Each point's nearest among its nearby centroids and the one in `labels`, which may be -1."""
        if self.lists:
            sides = zip(np.divmod(cells, len(self.lists[1])), self.lists, strict=True)
            offers = [
                self.centres.closest_in(points, group_by(side, len(lists)), lists, device) for side, lists in sides
            ]
        else:
            offers = [self.centres.closest(points, device)]
        labels = nearest_offer(points, self.centres.rows, np.column_stack([labels, *offers]))
        labels[labels < 0] = self.centres.closest(points[labels < 0], device)
        return labels
