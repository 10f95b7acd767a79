"""One pass over the graph that sums the edges from each group of faces to each cluster around it.

A group is a whole cluster, which may merge with another, or a part of one, which may move. A face sends a flow
of 1 along its edges, most of it to the nearest.
"""

from typing import Any, NamedTuple

import numpy as np

from pairclust.compute import Pool, kernel
from pairclust.compute.simd import dot, prefetch
from pairclust.knn.cells import centroids, group_by
from pairclust.knn.codes import ONE
from pairclust.link.relational.edges import ABSENT, Edges


class Groups(NamedTuple):
    labels: np.ndarray  # each face's group
    members: np.ndarray
    starts: np.ndarray
    centres: np.ndarray  # codes
    lengths: np.ndarray  # of the sum of each group's faces

    @property
    def sizes(self) -> np.ndarray:
        return np.diff(self.starts)

    @property
    def leaders(self) -> np.ndarray:
        """One face of each group."""
        return self.members[self.starts[:-1]]


def make_groups(codes: np.ndarray, labels: np.ndarray, pool: Pool) -> Groups:
    """`labels` must count from 0 in order of first appearance."""
    cells = group_by(labels, int(labels.max()) + 1)
    all_alone = len(cells) == len(codes)
    centres = (codes, np.ones(len(codes), np.float32)) if all_alone else centroids(codes, cells, pool)
    return Groups(labels, cells.members, cells.starts, *centres)


def spread(size: Any, length: Any) -> Any:
    """The mean distance between two faces of a group, and 0 for one face."""
    return (size - length) * (size + length) / (size * (size - 1)).clip(min=1)


class Link(NamedTuple):
    """The columns of a link from a group to a cluster, or to the rest of its own cluster."""

    size: Any  # of the cluster, less the group
    length: Any
    cosine: Any  # of the centroids
    flow: Any
    edges: Any
    inflow: Any
    mutual_flow: Any
    shared: Any  # mass, summed over edges by their flow
    best_shared: Any
    best_similarity: Any
    senders: Any  # faces with an edge to it
    rival_size: Any  # of the group's nearest other cluster
    rival_cosine: Any  # between that one and this
    # The local centre is the mean centroid of the group's nearest other clusters. Its products with the group's
    # centroid, with this cluster's, and with itself:
    local_ours: Any
    local_theirs: Any
    local_square: Any


class Tally(NamedTuple):
    """The columns of what a group's edges say about itself. Distances are 1 - cosine."""

    first: Any  # mean distance of its faces to their first neighbour
    fourth: Any
    twelfth: Any
    last: Any
    inner_flow: Any
    inner_shared: Any
    inflow: Any


L, T = Link(*range(len(Link._fields))), Tally(*range(len(Tally._fields)))  # column numbers


@kernel
def sum_edges(
    edges: Edges, clusters: Groups, groups: Groups, first: int, hints: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """For groups from `first` on, one for each row of `hints`, which lists more clusters to link to, or -1.

    Returns their tallies, their links, each link's cluster, and where each group's links start. The links lack
    the columns from `rival_size` on, which only the few best of them get.
    """
    ids, similarities, features, reverse, reverse_ranks, reverse_starts = edges
    homes, (labels, members, starts, _, _) = clusters.labels, groups
    count, k, most = len(hints), ids.shape[1], len(clusters.lengths)
    flows = np.zeros(ABSENT + 1, np.float32)
    for rank in range(k):
        flows[rank] = 1 / (rank + 1)
    flows /= flows.sum()
    roots = np.sqrt(flows)

    room = np.empty(count, np.int64)
    for at in range(count):
        reach = hints.shape[1] + 1
        for face in members[starts[first + at] : starts[first + at + 1]]:
            reach += k + reverse_starts[face + 1] - reverse_starts[face]
        room[at] = min(reach, most)
    tallies, links = np.zeros((count, len(T)), np.float32), np.empty((room.sum(), L.rival_size), np.float32)
    targets, senders, link_starts = (
        np.empty(len(links), np.int32),
        np.empty(len(links), np.int32),
        np.zeros(count + 1, np.int64),
    )
    table = np.full(8 * room.max(), -1, np.int32)  # a hash table from cluster to link; earlier groups' entries are free

    def find(cluster: int, mask: int, start: int) -> int:
        spot = (cluster * 0x9E3779B1 >> 12) & mask
        while table[spot] >= start and targets[table[spot]] != cluster:
            spot = (spot + 1) & mask
        return spot

    def link_to(cluster: int, mask: int, start: int, end: int) -> tuple[Any, int]:
        spot = find(cluster, mask, start)
        if table[spot] >= start:
            return np.int64(table[spot]), end
        table[spot], targets[end], senders[end] = end, cluster, -1
        for column in range(L.rival_size):
            links[end, column] = 0
        return end, end + 1

    for at in range(count):
        group, start, end, mask = first + at, link_starts[at], link_starts[at], 1
        size, home = starts[group + 1] - starts[group], homes[members[starts[group]]]
        while mask < 4 * room[at] - 1:
            mask = 2 * mask + 1
        for member in range(starts[group], starts[group + 1]):
            face, coming = members[member], members[min(member + 2, len(members) - 1)]
            prefetch(ids, coming)
            prefetch(similarities, coming)
            for column, rank in ((T.first, 0), (T.fourth, 3), (T.twelfth, 11), (T.last, k)):
                tallies[at, column] += (1 - similarities[face, min(rank, k - 1)]) / size
            for rank in range(k):
                other, back, similarity = ids[face, rank], features[face, rank, 0], similarities[face, rank]
                shared = np.float32(features[face, rank, 1]) * np.float32(1 / 255)
                if size > 1 and labels[other] == group:
                    tallies[at, T.inner_flow] += flows[rank]
                    tallies[at, T.inner_shared] += flows[rank] * shared
                    continue
                link, end = link_to(homes[other], mask, start, end)
                if not links[link, L.edges] or similarity > links[link, L.best_similarity]:
                    links[link, L.best_similarity] = similarity
                links[link, L.best_shared] = max(links[link, L.best_shared], shared)
                links[link, L.edges] += 1
                links[link, L.flow] += flows[rank]
                links[link, L.shared] += flows[rank] * shared
                links[link, L.inflow] += flows[back]
                links[link, L.mutual_flow] += roots[rank] * roots[back]
                links[link, L.senders] += senders[link] != face
                senders[link] = face
                tallies[at, T.inflow] += flows[back]
            for entry in range(reverse_starts[face], reverse_starts[face + 1]):
                if size == 1 or labels[reverse[entry]] != group:
                    tallies[at, T.inflow] += flows[reverse_ranks[entry]]
                    if size > 1 or table[find(homes[reverse[entry]], mask, start)] >= start:
                        link, end = link_to(homes[reverse[entry]], mask, start, end)
                        links[link, L.inflow] += flows[reverse_ranks[entry]]
        if size < clusters.starts[home + 1] - clusters.starts[home]:
            _, end = link_to(home, mask, start, end)
        for column in range(hints.shape[1]):
            if 0 <= hints[at, column] != home:
                _, end = link_to(hints[at, column], mask, start, end)
        link_starts[at + 1] = end
    return tallies, links, targets[: link_starts[-1]], link_starts


@kernel
def compare_centres(
    clusters: Groups, groups: Groups, first: int, links: np.ndarray, targets: np.ndarray, link_starts: np.ndarray
) -> None:
    """Fill in each link's size, length and cosine."""
    all_alone = len(clusters.lengths) == len(clusters.members)
    for at in range(len(link_starts) - 1):
        group = first + at
        size, length = groups.starts[group + 1] - groups.starts[group], np.float64(groups.lengths[group])
        home = clusters.labels[groups.members[groups.starts[group]]]
        for link in range(link_starts[at], link_starts[at + 1]):
            cluster = targets[link]
            their_size, their_length, cosine = 1, 1.0, links[link, L.best_similarity]
            if not all_alone:
                prefetch(clusters.centres, targets[min(link + 4, len(targets) - 1)])
                their_size = clusters.starts[cluster + 1] - clusters.starts[cluster]
                their_length = np.float64(clusters.lengths[cluster])
                cosine = dot(groups.centres, group, clusters.centres, cluster) / ONE
            if cluster == home:  # take the group out of the cluster's sum
                along = cosine * their_length
                their_size -= size
                their_length = np.sqrt(max(their_length**2 - 2 * along * length + length**2, 1e-6))
                cosine = min(max((along - length) / their_length, -1), 1)
            links[link, L.size], links[link, L.length], links[link, L.cosine] = their_size, their_length, cosine
