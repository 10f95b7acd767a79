"""Groups of like faces, which make far better cells than k-means does: they follow people."""

from math import isqrt
from typing import NamedTuple

import numpy as np

from pairclust.compute import Pool, kernel, spans
from pairclust.compute.simd import dot
from pairclust.knn.cells import Cells, centroids, components, group_by
from pairclust.knn.codes import ONE, take
from pairclust.knn.density import first_denser_neighbour, rank_weighted_density
from pairclust.knn.keys import EMPTY, rows_of, similarities_of
from pairclust.knn.kmeans import kmeans
from pairclust.knn.probe import nearest, probe

ROUNDS = 4  # of k-means
COARSE_SIZE = 512  # faces in a k-means cell
COARSE_LIMIT = 4096  # of a larger cell, as duplicates make, only so many are compared
LINK_K = 6  # with more neighbours, groups swallow people who have few faces
GAP = 1.2  # beyond this multiple of the first neighbour's distance, a neighbour may well be a stranger
WEAK_SHARE = 0.1  # pieces are not linked below the first neighbour's similarity for this share of the faces
SMALL_GROUP, LEVELS = 16, 2  # pieces are linked, at most so many times, while their mean size is below this
MISFIT_SHARES = 0.1, 0.35  # at least, and at most
GROUP_LIMIT = 256


class Sphere(NamedTuple):
    """The geometry of codes, for k-means."""

    pool: Pool
    rng: np.random.Generator

    def take(self, rows: np.ndarray, numbers: np.ndarray) -> np.ndarray:
        return take(rows, numbers)

    def assign(self, rows: np.ndarray, centres: np.ndarray) -> np.ndarray:
        return rows_of(roughly_nearest(rows, centres, 1, 1024, self.pool, self.rng)[:, 0])

    def average(self, rows: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
        return centroids(rows, group_by(labels, count), self.pool)[0]


def roughly_nearest(
    queries: np.ndarray, base: np.ndarray, k: int, effort: int, pool: Pool, rng: np.random.Generator
) -> np.ndarray:
    """Keys of `base` rows near each query, at a cost of about sqrt(effort * len(base)) products a query."""
    reach = isqrt(effort * len(base))
    if 2 * reach > len(base):
        return nearest(queries, base, k, pool, "Partitioning")
    centres = kmeans(base, isqrt(len(base)), ROUNDS, Sphere(pool, rng), rng)
    homes = rows_of(nearest(base, centres, 1, pool, "Partitioning")[:, 0])
    cells = group_by(homes, len(centres))
    used = np.flatnonzero(cells.sizes)
    centres, cells = take(centres, used), Cells(cells.members, np.unique(cells.starts))
    found = np.empty((len(queries), k), np.int64)
    for part in spans(len(queries), 2**19):
        rows = np.arange(part.start, part.stop)
        probes = rows_of(nearest(queries, centres, len(centres) * reach // len(base) + 1, pool, "Partitioning", rows))
        found[part] = probe(queries, rows, base, cells, probes, k, pool, "Partitioning")
    return found


def find_groups(codes: np.ndarray, pool: Pool, rng: np.random.Generator) -> np.ndarray:
    """Each face's group, counting from 0, with none empty and none above `GROUP_LIMIT`."""
    ids, similarities = _neighbours_within_cells(codes, pool, rng)
    labels, least = _link(ids, similarities), np.quantile(similarities[:, 0], WEAK_SHARE)
    # The more cells, the more of them a person is spread over. The pieces' centroids are then linked in the same way.
    for _ in range(LEVELS):
        groups = group_by(labels, labels.max() + 1)
        if len(groups) * SMALL_GROUP < len(codes) or len(groups) < COARSE_SIZE:
            break
        ids, similarities = _neighbours_within_cells(centroids(codes, groups, pool)[0], pool, rng)
        ids[(groups.sizes[:, None] >= 2 * SMALL_GROUP) | (similarities < least)] = -1
        labels = _link(ids, similarities)[labels]
    _move_misfits(codes, labels, pool, rng)
    groups = group_by(labels, labels.max() + 1)
    labels[groups.members] = np.cumsum(groups.places % GROUP_LIMIT == 0) - 1
    return labels


def _move_misfits(codes: np.ndarray, labels: np.ndarray, pool: Pool, rng: np.random.Generator) -> None:
    """A face whose k-means cells missed its person has joined a stranger's group, and fits it badly."""
    count, rows, fit = labels.max() + 1, np.arange(len(codes)), np.empty(len(codes), np.float32)
    common = codes, *centroids(codes, group_by(labels, count), pool), labels
    order = np.argsort(pool.here.fill(fit, _fit, common, spans(len(rows), 2**16), "Partitioning", rows), kind="stable")
    least, most = (int(share * len(codes)) for share in MISFIT_SHARES)
    fitting = labels.copy()
    fitting[order[:least]] = -1
    centres, lengths = centroids(codes, group_by(fitting, count), pool)

    def better_groups(rows: np.ndarray) -> np.ndarray:
        found = roughly_nearest(take(codes, rows), centres, 1, 4096, pool, rng)
        better = (similarities_of(found[:, 0]) > fit[rows]) | (lengths[labels[rows]] == 0)
        return np.where(better & (found[:, 0] != EMPTY), rows_of(found[:, 0]), labels[rows])

    # The larger the set, the more faces stray. A pilot shows how far up the order moving still pays.
    pilot = order[least : most : (most - least) // 3000 + 1]
    paying = sum(part.mean() > 0.4 for part in np.array_split(better_groups(pilot) != labels[pilot], 10) if len(part))
    misfits = np.sort(order[: least + (most - least) * paying // 10])
    labels[misfits] = better_groups(misfits)


def _link(ids: np.ndarray, similarities: np.ndarray) -> np.ndarray:
    """Join each row to its first denser neighbour, unless that one is far."""
    near = 1 - similarities <= GAP * (1 - similarities[:, :1]) + 0.01
    return components(first_denser_neighbour(np.where(near, ids, np.int32(-1)), rank_weighted_density(similarities, 0)))


def _neighbours_within_cells(codes: np.ndarray, pool: Pool, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Each row's nearest others in its two nearest k-means cells, and their similarities."""
    centres = kmeans(codes, max(len(codes) // COARSE_SIZE, 1), ROUNDS, Sphere(pool, rng), rng)
    probes = rows_of(roughly_nearest(codes, centres, 2, 1024, pool, rng))
    cells = group_by(probes[:, 0], len(centres))
    order, homes = cells.members, probes[:, 0].copy()
    homes[order[cells.places >= COARSE_LIMIT]] = -1
    keys = np.empty((len(codes), LINK_K), np.int64)
    keys[order] = probe(codes, order, codes, group_by(homes, len(centres)), probes[order], LINK_K, pool, "Grouping")
    return rows_of(keys), similarities_of(keys)


@kernel
def _fit(
    codes: np.ndarray, centres: np.ndarray, lengths: np.ndarray, labels: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    """The cosine between each face and the rest of its group."""
    fit = np.empty(len(rows), np.float32)
    for at, row in enumerate(rows):
        length = lengths[labels[row]]
        product = dot(codes, row, centres, labels[row]) / ONE * length
        fit[at] = (product - 1) / np.sqrt(max(length * length - 2 * product + 1, 0.01))
    return fit
