"""The exact graph. On a CPU each product serves both of its rows, which halves the work."""

from itertools import combinations

import numpy as np

from pairclust.compute import Pool, kernel, spans
from pairclust.compute.simd import TILE, four_from, lowest_bit, tile
from pairclust.knn.cells import Cells
from pairclust.knn.keys import make_key, merge_lists
from pairclust.knn.probe import nearest, probe
from pairclust.knn.scan import bars_of, best_of, new_lists, shed, strip_rows
from pairclust.progress import track

BLOCK_ROWS = 2048, 16_384  # at least, and at most


def exact_search(codes: np.ndarray, k: int, pool: Pool) -> np.ndarray:
    """Keys of each row's `k` nearest others."""
    blocks = spans(len(codes), int(np.clip(len(codes) // 8, *BLOCK_ROWS)))
    if pool.device != "cpu" or len(blocks) < 3:
        return nearest(codes, codes, k, pool, "Searching")
    rows = np.arange(len(codes), dtype=np.int32)
    cells = Cells(rows, np.array([*(block.start for block in blocks), len(codes)]))
    homes = np.repeat(np.arange(len(blocks), dtype=np.int32), cells.sizes)
    keys = probe(codes, rows, codes, cells, homes[:, None], k, pool, "Searching")

    pairs = list(combinations(blocks, 2))
    # A task takes the floors as they are when it is sent. Lower ones would only make it keep more for a while.
    tasks = ((a, b, np.r_[keys[a, -1], keys[b, -1]]) for a, b in pairs)
    results = track(pool.map(_cross, (codes, k), tasks, len(pairs)), "Searching", len(pairs))
    for found, (a, b) in zip(results, pairs, strict=True):
        for block, better in zip((a, b), np.split(found, [a.stop - a.start]), strict=True):
            keys[block] = merge_lists(keys[block], better)
    return keys


def _cross(codes: np.ndarray, k: int, a: slice, b: slice, floors: np.ndarray) -> np.ndarray:
    """For the rows of `a` and then of `b`, keys of the `k` nearest in the other block, among those above `floors`."""
    found, counts = new_lists(len(floors), k)
    _visit_both(codes, a.start, a.stop, b.start, b.stop, strip_rows(codes), k, found, counts, floors)
    return best_of(found, k)


@kernel
def _visit_both(
    codes: np.ndarray,
    a_start: int,
    a_stop: int,
    b_start: int,
    b_stop: int,
    strip: int,
    k: int,
    found: np.ndarray,
    counts: np.ndarray,
    floors: np.ndarray,
) -> None:
    scores, b_shift = np.empty(TILE * TILE, np.int32), a_stop - a_start - b_start

    def offer(slot: int, key: int) -> None:
        if key > floors[slot]:
            found[slot, counts[slot]] = key
            counts[slot] += 1
            if counts[slot] == found.shape[1]:
                counts[slot], floors[slot] = shed(found[slot], counts[slot], k)

    for first in range(b_start, b_stop, strip):
        end = min(first + strip, b_stop)
        for i in range(a_start, a_stop, TILE):
            ours = bars_of(floors, four_from(i - a_start, a_stop - a_start))
            for j in range(first, end, TILE):
                theirs = bars_of(floors, four_from(j + b_shift, end + b_shift))
                hits = tile(codes, four_from(i, a_stop), codes, four_from(j, end), ours, theirs, scores)
                while hits:
                    hit = lowest_bit(hits)
                    hits &= hits - 1
                    left, right = i + hit // TILE, j + hit % TILE
                    if left < a_stop and right < end:
                        offer(left - a_start, make_key(scores[hit], right))
                        offer(right + b_shift, make_key(scores[hit], left))
