"""Cluster statistics: what describes each group, and its links to the few clusters that it most likely belongs to."""

from typing import Any, NamedTuple

import numpy as np

from pairclust.compute import Pool, kernel, spans
from pairclust.compute.simd import TILE, dot, four_from, tile
from pairclust.knn.codes import ONE, take
from pairclust.link.relational.edges import Edges
from pairclust.link.relational.links import Groups, L, compare_centres, sum_edges

PARTNERS = 4  # by centroid; but a whole cluster always gets the one it sends most flow to, and a part its own
RANKED = 17
LOCAL = 6  # nearest clusters; all but the partner make the local centre
COHORT_SIZE = 384


class Cohort(NamedTuple):
    """One face each from random clusters. It shows how near a group lies to impostors in general."""

    codes: np.ndarray
    labels: np.ndarray  # rising


def draw_cohort(codes: np.ndarray, clusters: Groups, rng: np.random.Generator) -> Cohort:
    count = len(clusters.lengths)
    drawn = np.sort(rng.choice(count, min(count, COHORT_SIZE), replace=False))
    return Cohort(
        take(codes, clusters.members[rng.integers(clusters.starts[drawn], clusters.starts[drawn + 1])]), drawn
    )


@kernel
def cohort_moments(cohort: Cohort, centres: np.ndarray, first: int, homes: np.ndarray) -> np.ndarray:
    """Mean and deviation of the cosines between each centre from `first` on and the cohort, less its own cluster."""
    count, none = len(cohort.labels), np.int32(0)
    moments = np.empty((len(homes), 2), np.float32)
    scores, sums = np.empty((-(-count // TILE), TILE * TILE), np.int32), np.empty((2, TILE * TILE))
    for start in range(0, len(homes), TILE):
        four, lefts = four_from(start, len(homes)), four_from(first + start, first + len(homes))
        for step in range(len(scores)):
            tile(
                centres,
                lefts,
                cohort.codes,
                four_from(step * TILE, count),
                (none, none, none, none),
                None,
                scores[step],
            )
        for side, group in enumerate(four):
            for at in range(count, TILE * len(scores)):
                scores[at // TILE, TILE * side + at % TILE] = 0
            own = np.searchsorted(cohort.labels, homes[group])
            moments[group, 0] = count
            if count > 1 and own < count and cohort.labels[own] == homes[group]:
                scores[own // TILE, TILE * side + own % TILE], moments[group, 0] = 0, count - 1
        sums[:] = 0
        for step in range(len(scores)):
            for lane in range(TILE * TILE):
                cosine = scores[step, lane] * (1 / ONE)
                sums[0, lane] += cosine
                sums[1, lane] += cosine * cosine
        for group in range(start, four[3] + 1):
            mean = square = 0.0
            for lane in range(TILE * (group - start), TILE * (group - start + 1)):
                mean += sums[0, lane] / moments[group, 0]
                square += sums[1, lane] / moments[group, 0]
            moments[group, 0], moments[group, 1] = mean, np.sqrt(max(square - mean * mean, 0))
    return moments


class Stats(NamedTuple):
    """The columns that describe a group."""

    size: Any
    length: Any
    around: Any  # how many clusters it has links to
    linkage_1: Any  # the highest mean cosine between its faces and a cluster's, and the second highest
    linkage_2: Any
    flow_1: Any  # the most flow that it sends to one cluster
    flow_2: Any
    cosine_1: Any  # of its centroid to the nearest cluster's, the second nearest's, and so on
    cosine_2: Any
    cosine_3: Any
    cosine_5: Any
    cosine_9: Any
    cosine_17: Any
    cohort_mean: Any
    cohort_deviation: Any
    first: Any  # from here on, its `Tally`
    fourth: Any
    twelfth: Any
    last: Any
    inner_flow: Any
    inner_shared: Any
    inflow: Any


P = Stats(*range(len(Stats._fields)))


class Statistics(NamedTuple):
    stats: np.ndarray  # groups x Stats
    partners: np.ndarray  # groups x PARTNERS: clusters, or -1
    links: np.ndarray  # groups x PARTNERS x Link


def measure(
    edges: Edges, clusters: Groups, cohort: Cohort, groups: Groups, hints: np.ndarray, hint_rows: np.ndarray, pool: Pool
) -> Statistics:
    """Measure `groups`. `hints[hint_rows[g]]` lists clusters that group g should consider, with or without an edge."""
    count = len(groups.lengths)
    out = Statistics(
        np.empty((count, len(P)), np.float32),
        np.empty((count, PARTNERS), np.int32),
        np.empty((count, PARTNERS, len(L)), np.float32),
    )
    parts = spans(count, max(count * 2**12 // max(len(groups.members), 1), 1))
    tasks = ((part.start, hints[hint_rows[part]]) for part in parts)
    for result, part in zip(
        pool.map(_measure, (edges, clusters, cohort, groups), tasks, len(parts)), parts, strict=True
    ):
        for whole, piece in zip(out, result, strict=True):
            whole[part] = piece
    return out


def _measure(
    edges: Edges, clusters: Groups, cohort: Cohort, groups: Groups, first: int, hints: np.ndarray
) -> Statistics:
    starts = groups.starts[first : first + len(hints) + 1]
    homes = clusters.labels[groups.members[starts[:-1]]]
    tallies, links, targets, link_starts = sum_edges(edges, clusters, groups, first, hints)
    compare_centres(clusters, groups, first, links, targets, link_starts)
    stats = np.empty((len(hints), len(P)), np.float32)
    stats[:, P.size], stats[:, P.length] = np.diff(starts), groups.lengths[first : first + len(hints)]
    stats[:, P.cohort_mean : P.first] = cohort_moments(cohort, groups.centres, first, homes)
    stats[:, P.first :] = tallies
    return Statistics(stats, *_rank(clusters.centres, homes, links, targets, link_starts, stats))


@kernel
def _rank(
    centres: np.ndarray,
    homes: np.ndarray,
    links: np.ndarray,
    targets: np.ndarray,
    starts: np.ndarray,
    stats: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Fill in the stats' rankings. Returns each group's partners, and its links to them."""
    partners, chosen = (
        np.full((len(homes), PARTNERS), -1, np.int32),
        np.zeros((len(homes), PARTNERS, len(L)), np.float32),
    )
    ranked, near, cosines = np.empty(RANKED + 1, np.int64), np.empty(LOCAL, np.int32), np.empty(LOCAL, np.float32)
    products = np.empty((LOCAL, LOCAL), np.float32)
    for group in range(len(homes)):
        cohesion = stats[group, P.length] / stats[group, P.size]
        count, linkage_1, linkage_2, flow_1, flow_2, busiest, own = 0, -2.0, -2.0, 0.0, 0.0, -1, -1
        for link in range(starts[group], starts[group + 1]):
            cosine, flow = links[link, L.cosine], links[link, L.flow]
            linkage = cosine * cohesion * links[link, L.length] / links[link, L.size]
            linkage_1, linkage_2 = max(linkage_1, linkage), max(linkage_2, min(linkage_1, linkage))
            busiest, own = link if flow > flow_1 else busiest, link if targets[link] == homes[group] else own
            flow_1, flow_2 = max(flow_1, flow), max(flow_2, min(flow_1, flow))
            place = count
            while place and links[ranked[place - 1], L.cosine] < cosine:
                ranked[place] = ranked[place - 1]
                place -= 1
            ranked[place], count = link, min(count + 1, RANKED)

        beyond = stats[group, P.cohort_mean] + 2.5 * stats[group, P.cohort_deviation]  # stands in for missing ranks
        beyond = min(beyond, links[ranked[count - 1], L.cosine]) if count else beyond
        for column, rank in enumerate((0, 1, 2, 4, 8, 16)):
            stats[group, P.cosine_1 + column] = links[ranked[rank], L.cosine] if rank < count else beyond
        stats[group, P.around] = starts[group + 1] - starts[group]
        stats[group, P.linkage_1] = linkage_1 if count > 0 else beyond * cohesion
        stats[group, P.linkage_2] = linkage_2 if count > 1 else beyond * cohesion
        stats[group, P.flow_1], stats[group, P.flow_2] = flow_1, flow_2

        wanted = own if own >= 0 else busiest
        for rank in range(min(count, PARTNERS)):
            link = wanted if wanted >= 0 and rank == PARTNERS - 1 else ranked[rank]
            wanted, partners[group, rank] = -1 if link == wanted else wanted, targets[link]
            for column in range(L.rival_size):
                chosen[group, rank, column] = links[link, column]
            chosen[group, rank, L.rival_cosine] = beyond
            if count > 1:
                chosen[group, rank, L.rival_size] = links[ranked[0 if rank else 1], L.size]
        if count > 1:
            for rank in range(min(count, LOCAL)):
                near[rank], cosines[rank] = targets[ranked[rank]], links[ranked[rank], L.cosine]
            _compare_with_rivals(centres, near[: min(count, LOCAL)], cosines, partners[group], chosen[group], products)
    return partners, chosen


@kernel
def _compare_with_rivals(
    centres: np.ndarray,
    near: np.ndarray,
    cosines: np.ndarray,
    partners: np.ndarray,
    links: np.ndarray,
    products: np.ndarray,
) -> None:
    """Fill in a group's `links` to its partners. `near` are its nearest clusters, at these `cosines`.

    Masks, blur and a crowded corner make faces alike by what all their neighbours have too. The local centre shows it.
    """
    count, total, ours = len(near), 0.0, 0.0
    for row in range(count):
        products[row, row], ours = 1, ours + cosines[row]
        for column in range(row):
            products[row, column] = products[column, row] = dot(centres, near[row], centres, near[column]) / ONE
            total += 2 * products[row, column]
    for rank in range(min(count, PARTNERS)):
        own = rank if near[rank] == partners[rank] else count - 1  # the entry that is no part of the centre
        shared = theirs = 0.0
        for row in range(count):
            if row != own:
                product = products[own, row] if own == rank else dot(centres, partners[rank], centres, near[row]) / ONE
                shared, theirs = shared + products[own, row], theirs + product
                if row == (0 if rank else 1):
                    links[rank, L.rival_cosine] = product
        links[rank, L.local_ours] = (ours - cosines[own]) / (count - 1)
        links[rank, L.local_theirs] = theirs / (count - 1)
        links[rank, L.local_square] = (total - 2 * shared + count - 1) / (count - 1) ** 2
