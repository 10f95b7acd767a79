"""Each group's profile, and its links to the few clusters that it most likely belongs to."""

from typing import Any, NamedTuple

import numpy as np

from pairclust.compute import Pool, kernel, spans
from pairclust.compute.simd import dot
from pairclust.knn.codes import ONE
from pairclust.link.relational.cohort import Cohort, cohort_moments
from pairclust.link.relational.edges import Edges
from pairclust.link.relational.links import Groups, L, compare_centres, sum_edges

PARTNERS = 4  # by centroid; but a whole cluster always gets the one it sends most flow to, and a part its own
RANKED = 17


class Profile(NamedTuple):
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


P = Profile(*range(len(Profile._fields)))


class Survey(NamedTuple):
    profiles: np.ndarray  # groups x Profile
    partners: np.ndarray  # groups x PARTNERS: clusters, or -1
    links: np.ndarray  # groups x PARTNERS x Link


def survey(
    edges: Edges, clusters: Groups, cohort: Cohort, groups: Groups, hints: np.ndarray, hint_rows: np.ndarray, pool: Pool
) -> Survey:
    """Measure `groups`. `hints[hint_rows[g]]` lists clusters that group g should consider, with or without an edge."""
    count = len(groups.lengths)
    out = Survey(
        np.empty((count, len(P)), np.float32),
        np.empty((count, PARTNERS), np.int32),
        np.empty((count, PARTNERS, len(L)), np.float32),
    )
    parts = spans(count, max(count * 2**12 // max(len(groups.members), 1), 1))
    tasks = ((part.start, hints[hint_rows[part]]) for part in parts)
    for result, part in zip(
        pool.map(_survey, (edges, clusters, cohort, groups), tasks, len(parts)), parts, strict=True
    ):
        for whole, piece in zip(out, result, strict=True):
            whole[part] = piece
    return out


def _survey(edges: Edges, clusters: Groups, cohort: Cohort, groups: Groups, first: int, hints: np.ndarray) -> Survey:
    starts = groups.starts[first : first + len(hints) + 1]
    homes = clusters.labels[groups.members[starts[:-1]]]
    tallies, links, targets, link_starts = sum_edges(edges, clusters, groups, first, hints)
    compare_centres(clusters, groups, first, links, targets, link_starts)
    profiles = np.empty((len(hints), len(P)), np.float32)
    profiles[:, P.size], profiles[:, P.length] = np.diff(starts), groups.lengths[first : first + len(hints)]
    profiles[:, P.cohort_mean : P.first] = cohort_moments(cohort, groups.centres, first, homes)
    profiles[:, P.first :] = tallies
    return Survey(profiles, *_rank(clusters.centres, homes, links, targets, link_starts, profiles))


@kernel
def _rank(
    centres: np.ndarray,
    homes: np.ndarray,
    links: np.ndarray,
    targets: np.ndarray,
    starts: np.ndarray,
    profiles: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Fill in the profiles' rankings. Returns each group's partners, and its links to them."""
    partners, chosen = (
        np.full((len(homes), PARTNERS), -1, np.int32),
        np.zeros((len(homes), PARTNERS, len(L)), np.float32),
    )
    ranked = np.empty(RANKED + 1, np.int64)
    for group in range(len(homes)):
        cohesion = profiles[group, P.length] / profiles[group, P.size]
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

        beyond = (
            profiles[group, P.cohort_mean] + 2.5 * profiles[group, P.cohort_deviation]
        )  # stands in for missing ranks
        beyond = min(beyond, links[ranked[count - 1], L.cosine]) if count else beyond
        for column, rank in enumerate((0, 1, 2, 4, 8, 16)):
            profiles[group, P.cosine_1 + column] = links[ranked[rank], L.cosine] if rank < count else beyond
        profiles[group, P.around] = starts[group + 1] - starts[group]
        profiles[group, P.linkage_1] = linkage_1 if count > 0 else beyond * cohesion
        profiles[group, P.linkage_2] = linkage_2 if count > 1 else beyond * cohesion
        profiles[group, P.flow_1], profiles[group, P.flow_2] = flow_1, flow_2

        wanted = own if own >= 0 else busiest
        for rank in range(min(count, PARTNERS)):
            link = wanted if wanted >= 0 and rank == PARTNERS - 1 else ranked[rank]
            wanted, partners[group, rank] = -1 if link == wanted else wanted, targets[link]
            links[link, L.rival_cosine] = beyond
            if count > 1:
                rival = ranked[0 if rank else 1]
                links[link, L.rival_cosine] = dot(centres, targets[link], centres, targets[rival]) / ONE
                links[link, L.rival_size] = links[rival, L.size]
            for column in range(len(L)):
                chosen[group, rank, column] = links[link, column]
    return partners, chosen
