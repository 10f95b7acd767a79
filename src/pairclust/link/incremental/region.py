"""The part of a large set that is linked again, and the little that it needs to know of the rest."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pairclust.knn.extend import extended
from pairclust.knn.keys import rows_of, similarities_of
from pairclust.link.constraints import Photos, shared_photos
from pairclust.link.incremental.state import Linked
from pairclust.link.relational.agglomeration import SEARCHED_SIZE
from pairclust.link.relational.edges import ABSENT, Edges, K, edge_features


@dataclass(frozen=True, eq=False)
class Region:
    """Nodes are numbered from 0: first the open faces, and then one for each closed cluster around them."""

    linked: Linked
    stored: np.ndarray  # the codes of the faces that `linked` knows
    fresh: np.ndarray  # those of the faces after them
    rows: np.ndarray  # the open faces: whole clusters, and fresh faces
    representatives: np.ndarray  # of the stored and the fresh faces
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
        """The summaries of the clusters that an open face has an edge to, or that a centroid search might find."""
        wanted, homes = self.linked.cells.sizes >= SEARCHED_SIZE, self.linked.homes
        wanted[homes[self.reach[len(self.rows) :]]] = True
        wanted[self.opened] = False
        return np.flatnonzero(wanted)

    @cached_property
    def nodes(self) -> np.ndarray:
        """The node of each face that is in the graph, or -1."""
        numbers = np.full(len(self.linked.summaries) + 1, -1, np.int32)
        numbers[self.closed] = len(self.rows) + np.arange(len(self.closed))
        nodes = np.r_[numbers[self.linked.homes], np.full(len(self.fresh), -1, np.int32)]
        nodes[self.rows] = np.arange(len(self.rows))
        return nodes

    def edges(self, searching: bool = False) -> Edges:
        """The open faces' edges, to nodes. A query is in no list, and is ranked as if it alone were."""
        count, ids = len(self.rows), self.reach_ids
        features = edge_features(np.vstack([ids, ids[:1]]), np.arange(count))
        if searching:
            ranks = (self.reach_keys[ids[:count]] > self.keys[:, :, None]).sum(axis=2)
            features[:, :, 0] = np.where(ranks < ids.shape[1], ranks, ABSENT)
        reverse, ranks = np.nonzero(ids[:, : K // 2] < count)
        targets = ids[reverse, ranks]
        one_way = np.flatnonzero((ids[targets] != reverse[:, None].astype(np.int32)).all(axis=1))
        one_way = one_way[np.argsort(targets[one_way], kind="stable")]
        nodes, starts = self.nodes[self.reach], np.searchsorted(targets[one_way], np.arange(count + 1))
        return Edges(
            nodes[ids[:count]],
            similarities_of(self.keys),
            features,
            nodes[reverse[one_way]],
            ranks[one_way].astype("u1"),
            starts,
        )

    @cached_property
    def of_faces(self) -> np.ndarray:
        """The node of each face's shot, or -1."""
        return np.where(self.representatives < 0, np.int32(-1), self.nodes[self.representatives])

    def photos(self, numbers: np.ndarray, tracks: np.ndarray) -> Photos | None:
        """Of each face's photo (`numbers`, -1 if unknown), those that show an open face."""
        nodes = self.of_faces
        faces = np.flatnonzero(np.isin(numbers, numbers[(numbers >= 0) & (nodes >= 0) & (nodes < len(self.rows))]))
        photos = shared_photos(numbers[faces], tracks[faces])
        return photos and photos.among(nodes[faces])
