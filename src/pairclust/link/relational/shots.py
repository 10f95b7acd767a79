"""The first level: frames into shots.

A shot is a burst, a track, a face that was detected twice or a copied photo. Its frames would fill each other's
neighbour lists and pass for independent proof, so the second level links shots, each by the mean of its frames.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pairclust.compute import Pool, spans
from pairclust.knn import Graph
from pairclust.knn.cells import renumber
from pairclust.knn.codes import are_copies, decode, take
from pairclust.knn.graph import graph_of
from pairclust.knn.keys import rows_of, similarities_of
from pairclust.knn.probe import nearest
from pairclust.knn.rescore import best_among
from pairclust.link.constraints import Photos, by_track, join
from pairclust.link.contingency import Contingency
from pairclust.link.network import Layers, forward
from pairclust.link.relational.links import Groups, make_groups, spread
from pairclust.link.relational.scale import RESOLUTION
from pairclust.settings import Search

ROUNDS = 8  # each joins every part of a shot to another, so the number of its parts falls by half or more
# Of the impostor distance. A shot starts from two frames within the first, and no part of it is beyond the second.
FRAME_REACH, PART_REACH = 0.23, 0.5
NEAR_DUPLICATE = 0.025  # of the impostor distance; so close a face is a copy, with no need to look around it
FULL_LIST = 0.1  # a list that ends so close holds one long take, whose end the shot scorer cannot see
# Folding means searching again. So in a set of more faces than the first, a shot starts only above the second logit.
SURE_FROM, SURE = 50_000, 3.5
SETTLED = 0.1  # the share of a large number of parts that must join for another round to be worth its search
TWICE_IN = 3  # photos; in fewer, a face may just have been detected twice
NEAR_PARTS = 8  # the neighbours of a part
PART_RANKS, FRAME_RANKS = np.array([0, 1, 3, 7]), np.array([0, 1, 3, 7, 15, 31])  # the neighbours that are features

QUICK_PRODUCTS = 2**28  # of a search that is too quick to be worth saving
SEARCH_UP_TO = 4000  # broken neighbour lists that are worth an exact search each
DENT, DONORS = 0.45, 3  # a list that has lost at most this share is filled up from so many of its neighbours' lists


class Parts(NamedTuple):
    """Parts of shots, each paired with the nearest other."""

    groups: Groups  # of all the faces
    numbers: np.ndarray  # the groups that are paired
    graph: Graph  # among those
    radii: np.ndarray  # for each, its frames' mean distance to their neighbours of `FRAME_RANKS`
    impostor: float
    overall: np.ndarray  # features of the whole set of faces, and of all the parts

    def ends(self, places: np.ndarray) -> np.ndarray:
        return self.numbers[np.column_stack([places, self.graph.ids[places, 0]])]

    def features(self, places: np.ndarray) -> np.ndarray:
        """The shot scorer's input for the pairs at `places`. The first column is their mean distance."""
        ends, cosine = self.ends(places), self.graph.similarities[places, :1]
        sizes, lengths = self.groups.starts[ends + 1] - self.groups.starts[ends], self.groups.lengths[ends]
        distances = [1 - cosine * (lengths / sizes).prod(axis=1, keepdims=True), spread(sizes, lengths)]
        for side in places, self.graph.ids[places, 0]:
            distances += [_radii(self.graph.similarities[side], PART_RANKS), self.radii[side]]
        overall = np.broadcast_to(self.overall, (len(places), len(self.overall)))
        counts = [np.log(sizes.clip(max=100)) / 2, 1 / sizes]
        return np.hstack([_log(np.hstack(distances), self.impostor), *counts, overall], dtype=np.float32)


ShotScorer = Callable[[Parts, np.ndarray], np.ndarray]  # the logit that each pair at these places is one shot


def score_shots(layers: Layers, pool: Pool, parts: Parts, places: np.ndarray) -> np.ndarray:
    def score(some: np.ndarray) -> np.ndarray:
        return forward(layers, parts.features(some))[:, 0]

    return pool.here.fill(np.empty(len(places), np.float32), score, (), spans(len(places), 2**13), "Folding", places)


def near_duplicate_similarity(impostor: float) -> float:
    return 1 - max(NEAR_DUPLICATE * impostor, RESOLUTION)


def find_shots(
    codes: np.ndarray,
    graph: Graph,
    impostor: float,
    tracks: np.ndarray,
    photos: Photos | None,
    scorer: ShotScorer,
    search: Search,
    pool: Pool,
) -> Groups:
    """Faces join their nearest neighbour, and then the parts that this gives join each other. A track starts whole."""
    faces, frames = np.arange(len(codes), dtype=np.int32), photos and photos.frames()
    radii, overall = _radii(graph.similarities, FRAME_RANKS), _describe_set(graph.similarities, impostor)

    def same_shot(
        groups: Groups, numbers: np.ndarray, centres: np.ndarray, near: Graph, radii: np.ndarray
    ) -> np.ndarray:
        features = np.r_[overall, _describe_set(near.similarities[:, :NEAR_PARTS], impostor)]
        threshold = SURE if len(groups.lengths) == len(codes) > SURE_FROM else 0
        return _same_shot(Parts(groups, numbers, near, radii, impostor, features), centres, scorer, threshold)

    ends = same_shot(make_groups(codes, faces, pool), faces, codes, graph, radii)
    ends = ends[tracks[ends[:, 0]] < 0]  # one pair of frames is too little to join two tracks
    labels = by_track(tracks)
    groups = make_groups(codes, join(labels, labels[ends], np.ones(len(ends)), frames), pool)
    for _ in range(ROUNDS):
        # A face that is still alone is asked about again if its nearest neighbour is now a part of a shot.
        folded = groups.sizes > 1
        numbers = np.flatnonzero(folded | folded[groups.labels[graph.ids[groups.leaders, 0]]])
        if len(numbers) < 2:
            break
        centres = take(groups.centres, numbers)
        means = np.column_stack([(np.bincount(groups.labels, column) / groups.sizes)[numbers] for column in radii.T])
        ends = same_shot(groups, numbers, centres, graph_of(centres, NEAR_PARTS, search, pool), means)
        labels = join(groups.labels, ends, np.ones(len(ends)), frames)
        joined = groups.labels.max() - labels.max()
        del groups  # frees the old centroids first
        groups = make_groups(codes, labels, pool)
        if joined <= SETTLED * len(numbers) * (len(numbers) > SEARCH_UP_TO):
            break
    if photos:
        copies = np.flatnonzero(_are_near_duplicates(codes, graph, impostor) & (tracks < 0))
        start = by_track(tracks)
        start = join(start, start[np.c_[copies, graph.ids[copies, 0]]], np.ones(len(copies)), frames)
        if (twins := _seen_beside_itself(groups.labels, start, photos)[groups.labels]).any():
            return make_groups(codes, renumber(np.where(twins, len(codes) + start, groups.labels)), pool)
    return groups


def _seen_beside_itself(shots: np.ndarray, copies: np.ndarray, photos: Photos) -> np.ndarray:
    """Which shots are twice in several photos, not counting `copies`. The shot scorer sees no photos, and those may be
    twins, so they are left to the pair scorer.
    """
    distinct = np.unique(copies[photos.faces].astype(np.int64) << 32 | photos.numbers, return_index=True)[1]
    table = Contingency(shots[photos.faces[distinct]], photos.numbers[distinct])
    weights = photos.weights(photos.by_group(shots)).clip(max=1)
    return np.bincount(table.groups, (table.counts > 1) * weights[table.values], int(shots.max()) + 1) >= TWICE_IN


def _are_near_duplicates(codes: np.ndarray, graph: Graph, impostor: float) -> np.ndarray:
    """Whether each row and its nearest neighbour are."""
    others, cosines = graph.ids[:, 0], graph.similarities[:, 0]
    return are_copies(codes, np.arange(len(codes)), others, cosines) | (cosines > near_duplicate_similarity(impostor))


def _same_shot(parts: Parts, centres: np.ndarray, scorer: ShotScorer, threshold: float) -> np.ndarray:
    """The pairs to join, surest first."""
    cosines = parts.graph.similarities[:, 0]
    reach = np.where(parts.groups.sizes[parts.ends(np.arange(len(cosines)))].max(axis=1) > 1, PART_REACH, FRAME_REACH)
    logits, places = np.full(len(cosines), -np.inf), np.flatnonzero(1 - cosines < reach * parts.impostor)
    logits[places] = scorer(parts, places)
    logits[1 - parts.graph.similarities[:, -1] < FULL_LIST * parts.impostor] = np.inf
    logits[_are_near_duplicates(centres, parts.graph, parts.impostor)] = np.inf
    places = np.flatnonzero(logits > threshold)
    return parts.ends(places[np.argsort(-logits[places], kind="stable")])


def _radii(similarities: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    return 1 - similarities[:, ranks.clip(max=similarities.shape[1] - 1)]


def _log(distances: np.ndarray, impostor: float) -> np.ndarray:
    return np.log(distances.clip(min=0) / impostor + 0.01)


def _describe_set(similarities: np.ndarray, impostor: float) -> np.ndarray:
    """Bursts show as near first neighbours, and as a gap in the lists where a shot ends."""
    near = _log(1 - similarities[:: len(similarities) // 4096 + 1], impostor)
    gaps = np.diff(near, axis=1, append=near[:, -1:]).max(axis=1)
    columns = [
        np.quantile(near[:, 0], (0.05, 0.25, 0.5, 0.75)),
        np.quantile(near[:, -1], (0.1, 0.5)),
        np.quantile(gaps, (0.25, 0.5, 0.9)),
        np.log([min(len(similarities), 1000), max(impostor, 0.1)]) / 2,
    ]
    return np.hstack(columns, dtype=np.float32)


def representatives_of(codes: np.ndarray, shots: np.ndarray, pool: Pool) -> np.ndarray:
    """The frame of each shot that is nearest to its mean."""
    groups = make_groups(codes, shots, pool)
    frames, chosen = np.flatnonzero(groups.sizes[shots] > 1), groups.leaders
    cosines = np.empty(len(frames), np.float32)
    for part in spans(len(frames), 2**12):
        cosines[part] = np.vecdot(decode(codes[frames[part]]), decode(groups.centres[shots[frames[part]]]))
    frames = frames[np.argsort(-cosines, kind="stable")]
    folded, firsts = np.unique(shots[frames], return_index=True)
    chosen[folded] = frames[firsts]
    return chosen


def graph_of_shots(shots: Groups, graph: Graph, search: Search, pool: Pool) -> Graph:
    """From the `graph` of their frames. Only the lists that the folding has changed are made again."""
    codes, k, folded = shots.centres, graph.ids.shape[1], shots.sizes > 1
    if not folded.any():
        return graph
    if k >= len(codes) or folded.sum() > SEARCH_UP_TO + len(codes) / 3:
        return graph_of(codes, k, search, pool)
    leaders = shots.leaders
    ids, similarities = shots.labels[graph.ids[leaders]], graph.similarities[leaders]
    changed = np.flatnonzero(folded | folded[ids].any(axis=1))
    lost = (np.diff(np.sort(np.column_stack([changed, ids[changed]])), axis=1) == 0).sum(axis=1)
    dented = (lost <= DENT * k) & (len(changed) * len(codes) > QUICK_PRODUCTS)
    dented, broken = changed[dented], changed[~dented]
    if len(broken) * len(codes) > QUICK_PRODUCTS and len(broken) > SEARCH_UP_TO:
        return graph_of(codes, k, search, pool)
    keys = np.empty((len(dented), k), np.int64)
    pool.here.fill(keys, _topped_up, (codes, ids), spans(len(dented), 2**12), "Searching", dented)
    for rows, found in (dented, keys), (broken, nearest(codes, codes, k, pool, "Searching", broken)):
        ids[rows], similarities[rows] = rows_of(found), similarities_of(found)
    return Graph(ids, similarities, graph.recall)


def _topped_up(codes: np.ndarray, ids: np.ndarray, rows: np.ndarray) -> np.ndarray:
    own, k = ids[rows], ids.shape[1]
    theirs = ids[own[:, np.linspace(k // 3, k - 1, DONORS).astype(int)]].reshape(len(rows), -1)
    anyone = np.broadcast_to(np.arange(k + 1), (len(rows), k + 1))  # so that no list stays short
    return best_among(codes, k, rows, np.hstack([own, theirs, anyone]))
