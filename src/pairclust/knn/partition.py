"""Groups of like faces, which make far better cells than k-means does: they follow people."""

from math import isqrt

import numpy as np

from pairclust.compute import Pool, kernel, spans
from pairclust.compute.simd import dot
from pairclust.knn.cells import Cells, centroids, components, group_by
from pairclust.knn.codes import ONE, take
from pairclust.knn.density import first_denser_neighbour, rank_weighted_density
from pairclust.knn.keys import rows_of, similarities_of
from pairclust.knn.probe import nearest, probe

COARSE_SIZE = 512  # faces in a k-means cell
COARSE_LIMIT = 4096  # of a larger cell, as duplicates make, only so many are compared
LINK_K = 6  # with more neighbours, groups swallow people who have few faces
GAP = 1.2  # beyond this multiple of the first neighbour's distance, a neighbour may well be a stranger
WEAK_SHARE = 0.1  # pieces are not linked below the first neighbour's similarity for this share of the faces
SMALL_GROUP, LEVELS = 16, 2  # pieces are linked, at most so many times, while their mean size is below this
MISFIT_SHARE = 0.1
GROUP_LIMIT = 256


def kmeans(codes: np.ndarray, count: int, pool: Pool, rng: np.random.Generator) -> np.ndarray:
    """Codes of `count` centroids, from a few rounds of spherical k-means on a sample."""
    sample = take(codes, rng.choice(len(codes), min(len(codes), 40 * count), replace=False))
    centres = take(sample, np.arange(count))
    for _ in range(4):
        labels = roughly_nearest(sample, centres, 1, 1024, pool, rng)[:, 0]
        centres = centroids(sample, group_by(labels, count), pool)[0]
    return centres


def roughly_nearest(
    queries: np.ndarray, base: np.ndarray, k: int, effort: int, pool: Pool, rng: np.random.Generator
) -> np.ndarray:
    """Rows of `base` near each query, -1 for none, at a cost of about sqrt(effort * len(base)) products a query."""
    reach = isqrt(effort * len(base))
    if 2 * reach > len(base):
        return rows_of(nearest(queries, base, k, pool, "Partitioning"))
    centres = kmeans(base, isqrt(len(base)), pool, rng)
    homes = rows_of(nearest(base, centres, 1, pool, "Partitioning")[:, 0])
    cells = group_by(homes, len(centres))
    used = np.flatnonzero(cells.sizes)
    centres, cells = take(centres, used), Cells(cells.members, np.unique(cells.starts))
    found = np.empty((len(queries), k), np.int32)
    for part in spans(len(queries), 2**19):
        rows = np.arange(part.start, part.stop)
        probes = rows_of(nearest(queries, centres, len(centres) * reach // len(base) + 1, pool, "Partitioning", rows))
        found[part] = rows_of(probe(queries, rows, base, cells, probes, k, pool, "Partitioning"))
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
    count = labels.max() + 1
    groups = group_by(labels, count)
    # A face whose k-means cells missed its person has joined a stranger's group, and fits it badly.
    centres, lengths = centroids(codes, groups, pool)
    fit = np.empty(len(codes), np.float32)
    pool.here.fill(
        fit, _fit, (codes, centres, lengths, labels), spans(len(codes), 2**16), "Partitioning", np.arange(len(codes))
    )
    misfits = np.sort(np.argsort(fit, kind="stable")[: int(MISFIT_SHARE * len(codes))])
    labels[misfits] = -1
    centres = centroids(codes, group_by(labels, count), pool)[0]
    labels[misfits] = roughly_nearest(take(codes, misfits), centres, 1, 8192, pool, rng)[:, 0]

    groups = group_by(labels, count)
    labels[groups.members] = np.cumsum(groups.places % GROUP_LIMIT == 0) - 1
    return labels


def _link(ids: np.ndarray, similarities: np.ndarray) -> np.ndarray:
    """Join each row to its first denser neighbour, unless that one is far."""
    near = 1 - similarities <= GAP * (1 - similarities[:, :1]) + 0.01
    return components(first_denser_neighbour(np.where(near, ids, np.int32(-1)), rank_weighted_density(similarities, 0)))


def _neighbours_within_cells(codes: np.ndarray, pool: Pool, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Each row's nearest others in its two nearest k-means cells, and their similarities."""
    centres = kmeans(codes, max(len(codes) // COARSE_SIZE, 1), pool, rng)
    probes = roughly_nearest(codes, centres, 2, 1024, pool, rng)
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
