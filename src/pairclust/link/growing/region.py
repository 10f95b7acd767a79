"""The part of a large set that is linked again, and the little that it needs to know of the rest."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pairclust.knn.extend import extended
from pairclust.knn.keys import rows_of, similarities_of
from pairclust.link.growing.state import Linked
from pairclust.link.join import Photos
from pairclust.link.relational.edges import ABSENT, Edges, K, tie_edges
from pairclust.link.relational.rounds import SCOUT_SIZE


@dataclass(frozen=True, eq=False)
class Region:
    """Nodes are numbered from 0: first the open faces, and then one for each closed cluster around them."""

    linked: Linked
    stored: np.ndarray  # the codes of the faces that `linked` knows
    fresh: np.ndarray  # those of the faces after them
    rows: np.ndarray  # the open faces: whole clusters, and fresh faces
    lists_of: Callable[[np.ndarray], np.ndarray]  # the neighbours of distinct faces, as keys

    def codes_of(self, rows: np.ndarray) -> np.ndarray:
        return extended(self.stored, self.fresh, rows)

    @cached_property
    def keys(self) -> np.ndarray:
        return self.lists_of(self.rows)

    @cached_property
    def reach(self) -> np.ndarray:
        """The open faces, and then their other neighbours."""
        listed = np.zeros(len(self.stored) + len(self.fresh), bool)
        listed[rows_of(self.keys)] = True
        listed[self.rows] = False
        return np.r_[self.rows, np.flatnonzero(listed)]

    @cached_property
    def reach_keys(self) -> np.ndarray:
        return np.vstack([self.keys, self.lists_of(self.reach[len(self.rows) :])])

    @cached_property
    def reach_ids(self) -> np.ndarray:
        """`reach_keys` as places in `reach`. Faces beyond it get the place after its last."""
        places = np.full(len(self.stored) + len(self.fresh), len(self.reach), np.int32)
        places[self.reach] = np.arange(len(self.reach))
        return places.take(rows_of(self.reach_keys))

    @cached_property
    def opened(self) -> np.ndarray:
        """The summary of each open face that is not fresh."""
        return self.linked.homes[self.rows[self.rows < len(self.stored)]]

    @cached_property
    def closed(self) -> np.ndarray:
        """The summaries of the clusters that an open face has an edge to, and of those that a scout might find."""
        wanted, homes = self.linked.cells.sizes >= SCOUT_SIZE, self.linked.homes
        wanted[homes[self.reach[len(self.rows) :]]] = True
        wanted[self.opened] = False
        return np.flatnonzero(wanted)

    @cached_property
    def nodes(self) -> np.ndarray:
        """Each face's node, or -1."""
        numbers = np.full(len(self.linked.summaries) + 1, -1, np.int32)
        numbers[self.closed] = len(self.rows) + np.arange(len(self.closed))
        nodes = np.r_[numbers[self.linked.homes], np.full(len(self.fresh), -1, np.int32)]
        nodes[self.rows] = np.arange(len(self.rows))
        return nodes

    def edges(self, visiting: bool = False) -> Edges:
        """The open faces' edges, to nodes. `visiting` faces are in no list, and each is ranked as if it alone were."""
        count, ids = len(self.rows), self.reach_ids
        ties = tie_edges(np.vstack([ids, ids[:1]]), np.arange(count))
        if visiting:
            ranks = (self.reach_keys[ids[:count]] > self.keys[:, :, None]).sum(axis=2)
            ties[:, :, 0] = np.where(ranks < ids.shape[1], ranks, ABSENT)
        fans, ranks = np.nonzero(ids[:, : K // 2] < count)
        idols = ids[fans, ranks]
        one_way = np.flatnonzero((ids[idols] != fans[:, None].astype(np.int32)).all(axis=1))
        one_way = one_way[np.argsort(idols[one_way], kind="stable")]
        nodes, starts = self.nodes[self.reach], np.searchsorted(idols[one_way], np.arange(count + 1))
        return Edges(
            nodes[ids[:count]],
            similarities_of(self.keys),
            ties,
            nodes[fans[one_way]],
            ranks[one_way].astype("u1"),
            starts,
        )

    def photos(self, numbers: np.ndarray, leads: np.ndarray) -> Photos | None:
        """Of each face's photo (`numbers`, -1 if unknown), those that show an open face."""
        faces = np.flatnonzero((numbers >= 0) & (leads >= 0))
        nodes, numbers = self.nodes[leads[faces]], numbers[faces]
        wanted = (nodes >= 0) & np.isin(numbers, numbers[(nodes >= 0) & (nodes < len(self.rows))])
        return Photos(nodes[wanted], numbers[wanted]) if wanted.any() else None
