"""The iterations on the grid."""

import time
from typing import NamedTuple

import numpy as np

from pairclust.compute import Pool, spans
from pairclust.iqmeans import plan
from pairclust.iqmeans.closest import nearest_offer
from pairclust.iqmeans.grid import Grid
from pairclust.iqmeans.moments import pooled
from pairclust.iqmeans.nearby import Nearby
from pairclust.iqmeans.neighbours import list_neighbours, remeasured
from pairclust.iqmeans.points import block_rows
from pairclust.iqmeans.purge import purged
from pairclust.iqmeans.relocate import relocated
from pairclust.iqmeans.search import Blocks, claim_cells, search_blocks, visit_cells
from pairclust.progress import shown_by, track
from pairclust.settings import Quantising

SETTLED = 0.01  # an iteration that lowers the distortion by less than this share is the last
NEIGHBOUR_WINDOWS = 2  # neighbours are sought in a block so many times as wide as the walk's


class History(NamedTuple):
    seconds: list[float]  # of each iteration
    counts: list[int]  # of the centroids after it


def iterate(grid: Grid, sample: np.ndarray, most: int, settings: Quantising, pool: Pool) -> tuple[np.ndarray, History]:
    """Move the first `most` of `sample` until they settle. The dynamic method then purges until their number does."""
    centroids, history, before, purging = sample[:most], History([], []), np.inf, False
    sample = sample if settings.dynamic else sample[:1]  # only the purge needs more of it
    slots = grid.slots.ravel()[grid.codebooks.quantise(sample, pool.here.device)]
    n, shape = int(grid.moments.sizes.sum()), grid.codebooks.shape
    for step in track(range(settings.iterations), "Iterating", settings.iterations):
        start, k = time.perf_counter(), len(centroids)
        window = plan.window(settings, max(shape), k)
        wide = search_blocks(centroids, grid.codebooks, NEIGHBOUR_WINDOWS * window, pool)
        listed = list_neighbours(centroids, wide, shape)
        rivals = listed if settings.dynamic else None
        owners = assign_cells(grid, centroids, wide.narrowed(window), plan.target(settings, n, k), rivals, pool)
        clusters = pooled(grid.moments, owners, k, pool)
        neighbours, scatter = remeasured(listed, clusters), clusters.scatters.sum()
        settled, before = abs(before - scatter) <= SETTLED * scatter, scatter
        if settings.dynamic and (purging or settled or step >= settings.iterations // 4):
            homes = np.where(slots < 0, np.int32(-1), owners[slots])
            centroids = purged(clusters, neighbours, sample, homes, settings.overlap, pool)[:most]
            purging, settled = True, settled and len(centroids) == k
        else:
            centroids = relocated(grid.moments, owners, clusters, neighbours, pool)
        history.seconds.append(time.perf_counter() - start)
        history.counts.append(len(centroids))
        if settled:
            break
    return centroids, history


def assign_cells(
    grid: Grid, centroids: np.ndarray, blocks: Blocks, target: int, rivals: np.ndarray | None, pool: Pool
) -> np.ndarray:
    """The assignment step. A cell that nobody visits goes to the nearby centroid that is nearest to its mean.

    A small cluster's walk goes far, into cells that a large one's stopped short of, and the variance that this gives
    it would mislead the purge. So any `rivals`, the claimant's neighbours, may take a cell whose mean is nearer them.
    """
    owners = claim_cells(visit_cells(grid, blocks, target, pool), len(grid.cells))
    left = np.flatnonzero(owners < 0)
    if rivals is not None:
        common = centroids, np.column_stack([np.arange(len(rivals), dtype=np.int32), rivals])
        with shown_by(None):
            pool.here.fill(owners, _contest, common, spans(len(owners), 2**14), "", grid.moments.means, owners)
    owners[left] = nearest_to_means(grid, left, owners, Nearby.of(centroids, blocks, grid.codebooks.shape), pool)
    return owners


def _contest(centroids: np.ndarray, claimants: np.ndarray, means: np.ndarray, owners: np.ndarray) -> np.ndarray:
    return nearest_offer(means, centroids, claimants[owners])


def nearest_to_means(grid: Grid, slots: np.ndarray, owners: np.ndarray, nearby: Nearby, pool: Pool) -> np.ndarray:
    def assign(some: np.ndarray) -> np.ndarray:
        return nearby.assign(pool.here.device, grid.moments.means[some], grid.cells[some], owners[some])

    parts = spans(len(slots), block_rows(len(slots), grid.moments.means.shape[1]))
    with shown_by(None):
        return pool.here.fill(np.empty(len(slots), np.int32), assign, (), parts, "", slots)
