"""Points in, themes out."""

from functools import partial
from typing import NamedTuple

import numpy as np

from pairclust.compute import open_pool
from pairclust.compute.memory import require_memory
from pairclust.errors import InputError
from pairclust.iqmeans import plan
from pairclust.iqmeans.closest import Centres
from pairclust.iqmeans.grid import build_grid
from pairclust.iqmeans.iterate import iterate
from pairclust.iqmeans.points import Frame, Points
from pairclust.iqmeans.refine import label_points
from pairclust.iqmeans.training import PCA_SAMPLE, train_codebooks
from pairclust.knn.kmeans import SAMPLE_EACH
from pairclust.settings import Compute, Quantising


class Themes(NamedTuple):
    labels: np.ndarray  # int32, one a point; every centroid has a point
    centroids: np.ndarray  # the mean of each label's points
    distortion: float  # the mean squared distance from a point to the centroid of its label
    seconds: list[float]  # of each iteration on the grid
    counts: list[int]  # of the centroids after each


def iqmeans(
    points: np.ndarray | Points, k: int, settings: Quantising = Quantising(), compute: Compute = Compute()
) -> Themes:
    """Group `points` (N x D, or shards of it) around `k` centroids, or with `dynamic` around at most `k`."""
    points, rng = Points.of(points), np.random.default_rng(settings.seed)
    n = len(points)
    if not isinstance(k, int | np.integer) or not 1 <= k <= n:
        raise InputError(f"k must be a whole number between 1 and the number of points, which is {n:,}, not {k}.")
    s = plan.codebook_size(settings, n, points.dim, k)
    require_memory(plan.memory_needed(n, points.dim, k, s), f"a grid of {s:,} x {s:,} cells for {n:,} points")
    with open_pool(compute) as pool:
        sample, frame = points.sample(max(SAMPLE_EACH * s, PCA_SAMPLE, plan.sample_size(settings, points.dim, k)), rng)
        grid, homes = build_grid(points, frame, train_codebooks(sample, s, pool, rng), pool)
        centroids, history = iterate(grid, sample, k, settings, pool)
        labels, clusters = label_points(points, frame, grid, homes, centroids, settings, pool)
    centroids = frame.leave(clusters.means).astype(points.float_type)
    return Themes(labels, centroids, float(clusters.scatters.sum() / n / frame.scale / frame.scale), *history)


def predict(points: np.ndarray | Points, centroids: np.ndarray, compute: Compute = Compute()) -> np.ndarray:
    """Each point's nearest of all `centroids`."""
    points, known = Points.of(points), Points.of(centroids)
    if points.dim != known.dim:
        raise InputError(f"the points have {points.dim} dimensions, and the centroids {known.dim}.")
    frame, labels = Frame.around(centroids), np.empty(len(points), np.int32)
    with open_pool(compute) as pool:
        centres = Centres(known.take(np.arange(len(known)), frame), exact=True)
        closest = partial(centres.closest, device=pool.device)
        for block, found in points.stream(closest, (), frame, pool, "Assigning"):
            labels[block] = found
    return labels
