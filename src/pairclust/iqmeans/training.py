"""Learning the subspaces and their codebooks from a sample."""

from functools import partial
from typing import NamedTuple

import numpy as np

from pairclust.compute import Pool, spans
from pairclust.iqmeans.closest import Centres
from pairclust.iqmeans.codebooks import Codebooks, Half
from pairclust.iqmeans.moments import Moments, pooled
from pairclust.iqmeans.neighbours import remeasured
from pairclust.iqmeans.relocate import relocated
from pairclust.knn.kmeans import kmeans

HALF_DIM = 64  # like the authors, we quantise at most 128 principal components
PCA_SAMPLE = 8192
ROUNDS = 8


class Euclid(NamedTuple):
    """The geometry of plain vectors, for k-means."""

    pool: Pool

    def take(self, rows: np.ndarray, numbers: np.ndarray) -> np.ndarray:
        return rows[numbers]

    def assign(self, rows: np.ndarray, centres: np.ndarray) -> np.ndarray:
        labels, parts = np.empty(len(rows), np.int32), spans(len(rows), 2**12)
        closest = partial(Centres(centres).closest, device=self.pool.device)
        return self.pool.fill(labels, closest, (), parts, "Training codebooks", rows)

    def average(self, rows: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
        """Left to Lloyd's update, a few codewords would gather many clusters each, which no cell could tell apart."""
        points = Moments.of_points(rows)
        clusters = pooled(points, labels, count, self.pool)
        return relocated(points, labels, clusters, remeasured(_nearest_other(clusters.means), clusters), self.pool)


def _nearest_other(means: np.ndarray) -> np.ndarray:
    centres, found = Centres(means), np.empty((len(means), 1), np.int32)
    for part in spans(len(means), 256):
        scores = means[part] @ means.T + centres.starts
        np.fill_diagonal(scores[:, part], -np.inf)
        found[part, 0] = scores.argmax(axis=1)
    return found


def train_codebooks(sample: np.ndarray, size: int, pool: Pool, rng: np.random.Generator) -> Codebooks:
    """Up to `size` codewords in each subspace."""
    halves = []
    for axes in balanced_split(sample[:PCA_SAMPLE], rng):
        codewords = kmeans(sample @ axes, min(size, len(sample)), ROUNDS, Euclid(pool.here), rng)
        halves.append(Half(axes, Centres(np.unique(codewords, axis=0))))
    return Codebooks(*halves)


def balanced_split(sample: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """The principal axes, dealt into two halves of about equal variance."""
    variances, axes = _principal_axes(sample, rng)
    width = -(-len(variances) // 2)
    halves, totals, filled = np.zeros((2, len(axes), width), np.float32), np.zeros(2), np.zeros(2, int)
    for variance, axis in zip(variances, axes.T, strict=True):
        half = np.argmin(np.where(filled < width, totals, np.inf))
        halves[half, :, filled[half]] = axis
        totals[half] += variance
        filled[half] += 1
    return list(halves)


def _principal_axes(sample: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Variances and axes, the largest first. Far points are drawn in, so that a few cannot claim the first axes."""
    lengths = np.linalg.norm(sample, axis=1, keepdims=True)
    reach = np.quantile(lengths, 0.99) + 1
    centred = sample * (reach / np.maximum(lengths, reach))
    centred -= centred.mean(axis=0)
    basis = np.eye(sample.shape[1], min(sample.shape[1], 2 * HALF_DIM), dtype=np.float32)
    if sample.shape[1] > 2 * HALF_DIM:  # subspace iteration, whose cost is linear in the dimension
        basis = rng.standard_normal(basis.shape, np.float32)
        for _ in range(2):
            basis = np.linalg.qr(centred.T @ (centred @ basis))[0]
    reduced = (centred @ basis).astype(float)
    variances, turn = np.linalg.eigh(reduced.T @ reduced)
    return variances[::-1], basis @ turn[:, ::-1]
