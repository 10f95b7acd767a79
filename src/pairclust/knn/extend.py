"""A neighbour graph that grows. Its stored lists are never rewritten: later faces are noted beside them."""

from dataclasses import dataclass

import numpy as np

from pairclust.compute import Pool
from pairclust.knn.cells import Cells
from pairclust.knn.codes import ONE, take
from pairclust.knn.keys import EMPTY, LOW, merge_lists, rows_of, similarities_of
from pairclust.knn.probe import probe

EXACT_PRODUCTS = 2**22
SLACK = 0.2  # a cell is probed if its centroid is within so much more than the distance of the last neighbour


def keys_of(rows: np.ndarray, similarities: np.ndarray) -> np.ndarray:
    return renamed(np.multiply(similarities, ONE, dtype=float).astype(np.int64) << 32, rows)


def renamed(keys: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The scores of `keys`, for other rows."""
    return keys & ~LOW | (LOW - rows.astype(np.int64))


def extended(stored: np.ndarray, fresh: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """`np.vstack([stored, fresh])[rows]`, without copying `stored`. Codes come out aligned."""
    out = take(stored, rows) if stored.dtype == np.int16 else stored.take(rows, axis=0, mode="clip")
    later = np.flatnonzero(rows >= len(stored))
    out[later] = fresh[rows[later] - len(stored)]
    return out


@dataclass(frozen=True)
class Lists:
    keys: np.ndarray  # N x k: each face's neighbours when it came
    arrivals: np.ndarray  # M x 2: a face, and the key of a later one that was near enough for its list

    def of(self, rows: np.ndarray) -> np.ndarray:
        """The present lists of distinct `rows`."""
        return with_arrivals(self.keys.take(rows, axis=0), rows, self.arrivals, len(self.keys))

    def arrivals_of(self, rows: np.ndarray, found: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The lists that new faces `rows` enter, among those of the faces that they `found`; and at which ranks."""
        at, rank = np.nonzero(found != EMPTY)
        hosts, keys = rows_of(found[at, rank]), renamed(found[at, rank], rows[at])
        near = keys > self.keys[hosts, -1]
        hosts, keys = hosts[near], keys[near]
        distinct, places = np.unique(hosts, return_inverse=True)
        ranks = (self.of(distinct)[places] > keys[:, None]).sum(axis=1)
        entered = ranks < self.keys.shape[1]
        return np.column_stack([hosts, keys])[entered], ranks[entered]


def with_arrivals(keys: np.ndarray, rows: np.ndarray, arrivals: np.ndarray, count: int) -> np.ndarray:
    """Enter `arrivals` in `keys`, the lists of distinct `rows` out of `count`."""
    places = np.full(count, -1, np.int32)
    places[rows] = np.arange(len(rows))
    places = places[arrivals[:, 0]]
    places, offers = places[places >= 0], arrivals[places >= 0, 1]
    order = np.argsort(places.astype(np.int64) << 32 | (2**31 - 1 - (offers >> 32)))
    hosts, starts, sizes = np.unique(places[order], return_index=True, return_counts=True)
    lists, ranks = np.repeat(np.arange(len(hosts)), sizes), np.arange(len(order)) - np.repeat(starts, sizes)
    better, fits = np.full((len(hosts), keys.shape[1]), EMPTY), ranks < keys.shape[1]
    better[lists[fits], ranks[fits]] = offers[order[fits]]
    keys[hosts] = merge_lists(keys[hosts], better)
    return keys


def search_cells(
    queries: np.ndarray, codes: np.ndarray, cells: Cells, centres: np.ndarray, k: int, width: int, pool: Pool
) -> np.ndarray:
    """Keys of `width` members of `cells` near each query, of which the first `k` are looked for with care.

    Cells that follow people hold most of a face's neighbours, so few are probed unless the face fits none well.
    """
    rows = np.arange(len(queries))

    def among(base: np.ndarray, members: np.ndarray) -> np.ndarray:
        everything = Cells(members.astype(np.int32), np.array([0, len(members)]))
        return probe(queries, rows, base, everything, np.zeros((len(rows), 1), np.int32), width, pool, "Searching")

    if len(queries) * len(cells.members) <= EXACT_PRODUCTS:
        return among(codes, cells.members)
    near = among(centres, np.flatnonzero(cells.sizes))
    choices, none = rows_of(near), np.int32(-1)
    sizes = np.where(choices < 0, 0, cells.sizes[choices])
    first = np.cumsum(sizes, axis=1) - sizes < k
    keys = probe(queries, rows, codes, cells, np.where(first, choices, none), width, pool, "Searching")
    promising = 1 - similarities_of(near) < (1 + SLACK) * (1 - similarities_of(keys[:, k - 1 : k]))
    choices = np.where(promising & ~first, choices, none)
    return merge_lists(keys, probe(queries, rows, codes, cells, choices, width, pool, "Widening", keys[:, -1].copy()))
