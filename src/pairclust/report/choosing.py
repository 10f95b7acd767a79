"""Which faces a page of bounded size lists, and which of them get a thumbnail."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pairclust.knn.cells import Cells, group_by
from pairclust.report.people import People

MOST_LISTED = 100_000
MOST_THUMBNAILS = 3000
_HEAD = 200  # The cluster of this rank gets half as many faces as the largest.
_ALONE = 8  # A face on its own waits so many times longer.


class Choice(NamedTuple):
    listed: np.ndarray  # rows, cluster by cluster, surest first
    pictured: np.ndarray  # rows, among those


def surest_first(people: People, confidence: np.ndarray | None, fit: np.ndarray | None) -> Cells:
    """The faces of each rank. Most confidences are all but 1, so among equals the most typical face leads."""
    sureness = np.zeros(len(people.ranks))
    if confidence is not None:
        sureness += np.nan_to_num(confidence.astype(np.float64), nan=1).round(2)
    if fit is not None:
        sureness += fit / 250
    order = np.argsort(-sureness, kind="stable")
    cells = group_by(people.ranks[order], people.nobody + 1)
    return Cells(order[cells.members], cells.starts)


def choose(people: People, cells: Cells, featured: Sequence[Sequence[np.ndarray]], thumbnails: int) -> Choice:
    """Serve large clusters first, each from both ends. `featured` holds ranked lists, each entry with its rows."""
    ranks, places = people.ranks[cells.members], cells.places
    sizes = cells.sizes[ranks]
    turns = np.minimum(2 * places + 1, 2 * (sizes - places)).clip(2)
    waits = np.empty(len(ranks))
    waits[cells.members] = turns * (np.where(ranks == people.nobody, 0, ranks) + _HEAD) * np.where(sizes > 1, 1, _ALONE)
    for entries in featured:
        for place, rows in enumerate(entries):
            waits[rows] = np.minimum(waits[rows], _HEAD * (2 + place / 10))
    pictured = _soonest(waits, min(thumbnails, MOST_LISTED))

    # A search must find everyone who has a name, and every face that the page refers to.
    waits[cells.members[cells.starts[list(people.names)]]] = 1
    for rows in (pictured, *(rows for entries in featured for rows in entries)):
        waits[rows] = 0
    listed = np.zeros(len(waits), bool)
    listed[_soonest(waits, max(MOST_LISTED, int((waits == 0).sum())))] = True
    return Choice(cells.members[listed[cells.members]], pictured)


def _soonest(waits: np.ndarray, count: int) -> np.ndarray:
    if count >= len(waits):
        return np.arange(len(waits))
    near = np.flatnonzero(waits <= np.partition(waits, count)[count])
    return near[np.argsort(waits[near], kind="stable")[:count]]
