"""Putting centroids to use: those that add little move to where they add more, and none is left without a point."""

import numpy as np

from pairclust.compute import Pool, kernel, spans, summing_kernel
from pairclust.iqmeans.moments import Moments
from pairclust.iqmeans.neighbours import Neighbours
from pairclust.iqmeans.points import Frame, Points
from pairclust.knn.cells import group_by


def relocated(cells: Moments, owners: np.ndarray, clusters: Moments, neighbours: Neighbours, pool: Pool) -> np.ndarray:
    """The centroids, after merging two clusters and splitting a third wherever that lowers the distortion."""
    count, sizes, partners = len(clusters.sizes), clusters.sizes.astype(float), neighbours.ids
    with np.errstate(invalid="ignore"):  # Ward's cost, which is 0 for an empty cluster even if it has no neighbour
        costs = sizes[:, None] * sizes[partners] / (sizes[:, None] + sizes[partners]) * neighbours.distances
    costs = np.where(sizes[:, None] == 0, 0, np.where(partners < 0, np.inf, costs))
    partners, costs = partners[np.arange(count), costs.argmin(axis=1)], costs.min(axis=1)

    hopeful = clusters.scatters - np.bincount(owners, cells.scatters, count) > costs.min()
    gains, halves = best_cuts(cells, owners, clusters.means, hopeful, pool)
    cheapest, richest = np.argsort(costs, kind="stable"), np.argsort(-gains, kind="stable")
    return _trade(clusters.means.copy(), sizes, cheapest, costs, partners, richest, gains, halves)


def best_cuts(
    cells: Moments, owners: np.ndarray, centroids: np.ndarray, wanted: np.ndarray, pool: Pool
) -> tuple[np.ndarray, np.ndarray]:
    """For each `wanted` cluster, which must have a cell, what a cut in two saves, and if anything the halves' means."""
    count = len(centroids)
    groups, gains = group_by(owners, count), np.zeros(count)
    halves = np.zeros((count, 2, centroids.shape[1]), np.float32)
    common = cells.sizes, cells.means, groups.members, groups.starts, centroids, gains, halves
    parts = spans(count, max(count * 2**14 // len(owners), 1))
    list(pool.here.map(_split, common, ((part.start + np.flatnonzero(wanted[part]),) for part in parts), len(parts)))
    return gains, halves


@summing_kernel
def _split(
    sizes: np.ndarray,
    means: np.ndarray,
    members: np.ndarray,
    starts: np.ndarray,
    centroids: np.ndarray,
    gains: np.ndarray,
    halves: np.ndarray,
    clusters: np.ndarray,
) -> None:
    """Cut each cluster's cells in two, and note what that saves. The cut starts across the line to the cell that
    costs most: once through the middle, and once near that cell, which may be a small cluster of its own."""
    dim = means.shape[1]
    axis, pull = np.empty(dim, np.float32), np.empty(dim, np.float32)
    for cluster in clusters:
        own = members[starts[cluster] : starts[cluster + 1]]
        offsets, total, worst, most = np.empty((len(own), dim), np.float32), 0.0, 0, -1.0
        for at, cell in enumerate(own):
            length = np.float32(0)
            for column in range(dim):
                offsets[at, column] = means[cell, column] - centroids[cluster, column]
                length += offsets[at, column] ** 2
            total += sizes[cell]
            if length * sizes[cell] > most:
                worst, most = at, length * sizes[cell]
        for start in (0.0, 0.5):
            axis[:], bar = offsets[worst], start * most / sizes[own[worst]]
            for _ in range(2):
                pull[:], beyond = 0, 0.0
                for at, cell in enumerate(own):
                    along, weight = np.float32(0), np.float32(sizes[cell])
                    for column in range(dim):
                        along += axis[column] * offsets[at, column]
                    if along > bar:
                        beyond += sizes[cell]
                        for column in range(dim):
                            pull[column] += weight * offsets[at, column]
                if not 0 < beyond < total:
                    break
                strength, near, far = 0.0, 1 / beyond, -1 / (total - beyond)  # times `pull`, the halves' means
                for column in range(dim):
                    axis[column], strength = pull[column] * near, strength + np.float64(pull[column]) ** 2
                bar = strength * near * (near + far) / 2
                if strength * (near - far) > gains[cluster]:
                    gains[cluster] = strength * (near - far)
                    for column in range(dim):
                        halves[cluster, 0, column] = centroids[cluster, column] + near * pull[column]
                        halves[cluster, 1, column] = centroids[cluster, column] + far * pull[column]


@kernel
def _trade(
    centroids: np.ndarray,
    sizes: np.ndarray,
    cheapest: np.ndarray,
    costs: np.ndarray,
    partners: np.ndarray,
    richest: np.ndarray,
    gains: np.ndarray,
    halves: np.ndarray,
) -> np.ndarray:
    changed, at = np.zeros(len(sizes), np.bool_), 0
    for spare in cheapest:
        partner = partners[spare] if sizes[spare] and partners[spare] >= 0 else spare
        if changed[spare] or changed[partner]:
            continue
        while at < len(sizes) and (changed[richest[at]] or richest[at] == spare or richest[at] == partner):
            at += 1
        if at == len(sizes) or gains[richest[at]] <= costs[spare]:
            break
        rich, share = richest[at], sizes[spare] / max(sizes[spare] + sizes[partner], 1)
        changed[spare] = changed[partner] = changed[rich] = True
        for column in range(centroids.shape[1]):
            centroids[partner, column] += share * (centroids[spare, column] - centroids[partner, column])
            centroids[spare, column], centroids[rich, column] = halves[rich, 0, column], halves[rich, 1, column]
    return centroids


def fill_empty(clusters: Moments, labels: np.ndarray, points: Points, frame: Frame) -> None:
    """Give each empty cluster a point from one of the clusters with the most scatter."""
    empty = np.flatnonzero(clusters.sizes == 0)
    if not len(empty):
        return
    donors = np.flatnonzero(clusters.sizes > 1)
    donors = donors[np.argsort(-clusters.scatters[donors], kind="stable")[: len(empty)]]
    spare = np.minimum(clusters.sizes[donors] - 1, len(empty))
    offers, places = np.repeat(donors, spare), np.arange(spare.sum()) - np.repeat(np.cumsum(spare) - spare, spare)
    taken = np.argsort(-clusters.scatters[offers] / (places + 1), kind="stable")[: len(empty)]
    groups = group_by(labels, len(clusters.sizes))
    numbers = np.sort(groups.members[groups.starts[offers[taken]] + places[taken]])
    moved = Moments.of_points(points.take(numbers, frame))
    clusters.add(labels[numbers], moved._replace(sizes=-moved.sizes))
    labels[numbers] = empty
    clusters.add(labels[numbers], moved)
