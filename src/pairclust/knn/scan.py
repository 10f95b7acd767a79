"""The CPU's block kernel: the nearest rows to some queries, within the cells that each probes."""

import numpy as np

from pairclust.compute import kernel
from pairclust.compute.simd import TILE, four_from, lowest_bit, prefetch, tile
from pairclust.knn.cells import Cells, group_by
from pairclust.knn.keys import EMPTY, make_key

STRIP_BYTES = 2**15  # rows of a cell that stay in the first-level cache while the queries pass over them


def scan(
    queries: np.ndarray,
    base: np.ndarray,
    cells: Cells,
    k: int,
    skip_self: bool,
    rows: np.ndarray,
    probes: np.ndarray,
    floors: np.ndarray,
) -> np.ndarray:
    """Keys of the `k` nearest `base` rows to each of `queries[rows]`, among those above its key in `floors`.

    `probes` (len(rows) x P) lists each query's cells, the most promising first, with -1 for none.
    """
    (found, counts), floors = new_lists(len(rows), k), floors.copy()
    for sweep in (probes[:, :1], probes[:, 1:]):  # The first cell raises the floors, so the rest store little.
        visits = group_by(sweep.ravel(), len(cells))
        visitors = visits.members // max(sweep.shape[1], 1)
        tour = cells.members, cells.starts, visitors, visits.starts, strip_rows(base)
        _visit(queries, rows, base, *tour, k, skip_self, found, counts, floors)
    return best_of(found, k)


def strip_rows(base: np.ndarray) -> int:
    return max(STRIP_BYTES // (base.itemsize * base.shape[1] * TILE), 2) * TILE


def new_lists(count: int, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Unsorted lists with room to spare, and their lengths. Appending and sometimes shedding beats a heap."""
    return np.full((count, k + max(k // 2, 8) + 2 * TILE), EMPTY), np.zeros(count, np.int32)


def best_of(found: np.ndarray, k: int) -> np.ndarray:
    found.sort(axis=1)
    return np.ascontiguousarray(found[:, : -k - 1 : -1])


@kernel
def shed(keys: np.ndarray, count: int, k: int) -> tuple[int, int]:
    """Keep little more than the `k` best of `keys[:count]`. Returns how many, and the floor that they all exceed."""
    low, high = keys[0], keys[0]
    for at in range(count):
        low, high = min(low, keys[at]), max(high, keys[at])
    low, kept = low - 1, count
    while kept > k + k // 8:
        middle, above = (low >> 1) + (high >> 1) + (low & high & 1), 0
        for at in range(count):
            above += keys[at] > middle
        if above >= k:
            low, kept = middle, above
        else:
            high = middle
    kept = 0
    for at in range(count):
        key = keys[kept] = keys[at]
        kept += key > low
    keys[kept:count] = EMPTY
    return kept, low


@kernel
def _four(values: np.ndarray, at: int, stop: int) -> tuple[int, int, int, int]:
    a, b, c, d = four_from(at, stop)
    return values[a], values[b], values[c], values[d]


@kernel
def _visit(
    queries: np.ndarray,
    rows: np.ndarray,
    base: np.ndarray,
    members: np.ndarray,
    starts: np.ndarray,
    visitors: np.ndarray,
    visits: np.ndarray,
    strip: int,
    k: int,
    skip_self: bool,
    found: np.ndarray,
    counts: np.ndarray,
    floors: np.ndarray,
) -> None:
    scores = np.empty(TILE * TILE, np.int32)
    for cell in range(len(starts) - 1):
        if visits[cell] == visits[cell + 1]:
            continue
        for first in range(starts[cell], starts[cell + 1], strip):
            end = min(first + strip, starts[cell + 1])
            for at in range(first, end):
                prefetch(base, members[at])
            for v in range(visits[cell], visits[cell + 1], TILE):
                q = _four(visitors, v, visits[cell + 1])
                real = (1 << (TILE * min(visits[cell + 1] - v, TILE))) - 1
                lefts = rows[q[0]], rows[q[1]], rows[q[2]], rows[q[3]]
                for ahead in range(v + TILE, min(v + 2 * TILE, len(visitors))):
                    prefetch(queries, rows[visitors[ahead]])
                bars = bars_of(floors, q)
                for at in range(first, end, TILE):
                    hits = real & tile(queries, lefts, base, _four(members, at, end), bars, None, scores)
                    while hits:
                        hit = lowest_bit(hits)
                        hits &= hits - 1
                        query, place = visitors[v + hit // TILE], at + hit % TILE
                        if place >= end or (skip_self and members[place] == rows[query]):
                            continue
                        key = make_key(scores[hit], members[place])
                        if key > floors[query]:
                            found[query, counts[query]] = key
                            counts[query] += 1
                            if counts[query] == found.shape[1]:
                                counts[query], floors[query] = shed(found[query], counts[query], k)
                                bars = bars_of(floors, q)


@kernel
def bars_of(floors: np.ndarray, q: tuple[int, int, int, int]) -> tuple[np.int32, np.int32, np.int32, np.int32]:
    return (
        np.int32(floors[q[0]] >> 32),
        np.int32(floors[q[1]] >> 32),
        np.int32(floors[q[2]] >> 32),
        np.int32(floors[q[3]] >> 32),
    )
