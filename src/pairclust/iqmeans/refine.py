"""From the grid's centroids to a label for every point: passes over the cells' means, and then over the true points."""

from math import ceil

import numpy as np

from pairclust.compute import Pool
from pairclust.iqmeans import plan
from pairclust.iqmeans.grid import Grid
from pairclust.iqmeans.iterate import nearest_to_means
from pairclust.iqmeans.moments import Moments, pooled, summarise
from pairclust.iqmeans.nearby import Nearby
from pairclust.iqmeans.points import Frame, Points
from pairclust.iqmeans.relocate import fill_empty
from pairclust.iqmeans.search import search_blocks
from pairclust.progress import track
from pairclust.settings import Quantising

CELL_PASSES = 3
NEARBY_WINDOWS = 1.5  # times the walk's window
MOMENTUM, LONGEST_LEAD = 0.6, 0.3  # the second as a share of the cluster's radius


def label_points(
    points: Points,
    frame: Frame,
    grid: Grid,
    homes: np.ndarray,
    centroids: np.ndarray,
    settings: Quantising,
    pool: Pool,
) -> tuple[np.ndarray, Moments]:
    """Each point's label, and the clusters, none of them empty. `homes` are the points' cells."""
    k, shape = len(centroids), grid.codebooks.shape
    window = ceil(NEARBY_WINDOWS * plan.window(settings, max(shape), k))

    def nearby(centroids: np.ndarray) -> Nearby:
        return Nearby.of(centroids, search_blocks(centroids, grid.codebooks, window, pool), shape)

    slots, owners, before = np.arange(len(grid.cells)), np.full(len(grid.cells), -1, np.int32), centroids
    for _ in track(range(CELL_PASSES), "Assigning cells", CELL_PASSES):
        owners = nearest_to_means(grid, slots, owners, nearby(centroids), pool)
        clusters = pooled(grid.moments, owners, k, pool)
        centroids, before = _ahead(clusters, before), np.where(clusters.sizes[:, None] > 0, clusters.means, before)
    labels = owners[grid.slots.ravel()][homes]
    fill_empty(clusters, labels, points, frame)

    for step in range(plan.passes(settings, len(points))):
        common, label = (nearby(_ahead(clusters, before)), pool.device), f"Refining, pass {step + 1}"
        still = np.array_equal(before, clusters.means)
        before, clusters = clusters.means, Moments.empty(k, points.dim)
        for block, (found, met, parts) in points.stream(_reassign, common, frame, pool, label, homes, labels):
            still &= np.array_equal(labels[block], found)
            labels[block] = found
            clusters.add(met, parts)
        fill_empty(clusters, labels, points, frame)
        if still:
            break
    return labels, clusters


def _ahead(clusters: Moments, before: np.ndarray) -> np.ndarray:
    """Where the centroids are heading. Lloyd's steps are short and keep their course, so this saves passes."""
    lead = np.float32(MOMENTUM) * (clusters.means - before)
    longest = LONGEST_LEAD * np.sqrt(clusters.scatters / clusters.sizes.clip(min=1))
    lead *= np.minimum(longest / (np.linalg.norm(lead, axis=1) + 1e-30), 1)[:, None]
    return np.where(clusters.sizes[:, None] > 0, clusters.means + lead, before)


def _reassign(
    nearby: Nearby, device: str, points: np.ndarray, cells: np.ndarray, labels: np.ndarray
) -> tuple[np.ndarray, np.ndarray, Moments]:
    labels = nearby.assign(device, points, cells, labels)
    return labels, *summarise(points, labels)
