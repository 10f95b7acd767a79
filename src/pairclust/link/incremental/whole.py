"""The steps that touch every face: linking from nothing, and dropping what no longer counts."""

from dataclasses import replace

import numpy as np

from pairclust.compute import Pool, spans
from pairclust.knn.cells import centroids, renumber
from pairclust.knn.codes import take
from pairclust.knn.extend import Lists, keys_of, search_cells
from pairclust.knn.graph import graph_of
from pairclust.knn.keys import EMPTY, rows_of
from pairclust.link.constraints import shared_photos
from pairclust.link.incremental.state import Linked, blank_stats, summaries_of
from pairclust.link.model import Model
from pairclust.link.offset import find_offset, without
from pairclust.link.order import codes_in, linking_order
from pairclust.link.paper import method as paper
from pairclust.link.relational import method as relational
from pairclust.link.relational.links import make_groups
from pairclust.link.relational.shots import representatives_of
from pairclust.link.relational.statistics import P
from pairclust.settings import Linking, Search


def link_all(
    codes: np.ndarray,
    present: np.ndarray,
    photos: np.ndarray,
    tracks: np.ndarray,
    model: Model,
    search: Search,
    pool: Pool,
) -> Linked:
    """Cluster `codes[present]` exactly as `link.cluster` would. The other faces count as erased."""
    count, order = len(codes), linking_order(codes, present)
    codes, tracks, shared = codes_in(order, codes), tracks[order], shared_photos(photos[order], tracks[order])
    offset = find_offset(codes) if model.method == "relational" else None
    codes = without(offset, codes, pool)
    graph = graph_of(codes, model.k, search, pool)
    ids, similarities, rows, chosen = graph.ids, graph.similarities, np.arange(len(codes)), order
    labels, confidence, stats, impostor = np.zeros(1, np.int32), np.ones(1, np.float32), None, 1.0
    if len(codes) > 1 and model.method == "paper":
        labels, confidence = paper.cluster(codes, graph, model, Linking().power, tracks, shared, pool)
    elif len(codes) > 1:
        shots = relational.prepare(codes, graph, tracks, shared, model, search, pool)
        chosen = order[representatives_of(codes, shots.of_faces, pool)]
        codes, rows, ids, similarities = shots.codes, shots.of_faces, shots.edges.ids, shots.edges.similarities
        if len(codes) > 1:
            done = relational.agglomerate(shots, model, pool)
            labels, confidence, impostor = done.clusters.labels, done.confidence, shots.impostor
            stats = done.measure_clusters()[1].stats

    keys = np.full((count, ids.shape[1]), EMPTY)
    for part in spans(len(chosen), 2**12):
        keys[chosen[part]] = keys_of(chosen[ids[part]], similarities[part])
    groups = make_groups(codes, labels, pool)
    stats = blank_stats(len(groups.lengths)) if stats is None else stats
    summaries = summaries_of(np.arange(len(stats)), stats, groups.sizes, groups.lengths)

    def by_face(values: np.ndarray, dtype: type) -> np.ndarray:
        spread: np.ndarray = np.full(count, -1, dtype)
        spread[order] = values[rows]
        return spread

    each = by_face(labels, np.int32), by_face(confidence, np.float32), by_face(chosen, np.int32)
    return Linked(*each, Lists(keys, np.empty((0, 2), np.int64)), summaries, groups.centres, impostor, offset)


def compacted(linked: Linked, codes: np.ndarray, erased: np.ndarray, pool: Pool) -> Linked:
    """The same clusters with one summary each, and with no trace of the faces `erased` in any list or centroid.

    More faces than a list holds must remain in the graph.
    """
    codes = without(linked.offset, codes, pool)
    clusters, shots, confidence = linked.clusters.copy(), linked.representatives.copy(), linked.confidence.copy()
    clusters[erased] = shots[erased] = confidence[erased] = -1
    orphans = np.flatnonzero(np.isin(shots, erased))
    _, first, heirs = np.unique(shots[orphans], return_index=True, return_inverse=True)
    shots[orphans] = orphans[first][heirs]

    left = replace(linked, clusters=clusters, representatives=shots)
    kept, homes = left.cells.members, renumber(left.homes)
    before = left.summaries[left.homes[np.unique(homes, return_index=True)[1][int(homes.min() < 0) :]]]
    before["cluster"] = np.arange(len(before))
    left = replace(left, clusters=np.where(shots < 0, shots, homes[shots]), confidence=confidence, summaries=before)
    centres, lengths = centroids(codes, left.cells, pool)
    change = before["change"] + (before["stats"][:, P.size] - left.cells.sizes)
    summaries = summaries_of(before["cluster"], before["stats"], left.cells.sizes, lengths, change)

    keys = linked.lists.of(np.arange(len(shots)))
    keys[left.homes < 0] = EMPTY
    gone = np.append(left.homes < 0, True)  # the last entry answers for EMPTY
    dented, k = kept[gone[rows_of(keys)].any(axis=1)[kept]], keys.shape[1]
    if len(dented):
        found = search_cells(take(codes, dented), codes, left.cells, centres, k + 1, 2 * k, pool)
        found[rows_of(found) == dented[:, None]] = EMPTY
        keys[dented] = np.sort(found, axis=1)[:, : -k - 1 : -1]
    return replace(left, lists=Lists(keys, linked.lists.arrivals[:0]), summaries=summaries, centres=centres)
