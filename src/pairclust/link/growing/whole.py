"""The steps that touch every face: linking from nothing, and dropping what no longer counts."""

from dataclasses import replace

import numpy as np

from pairclust.compute import Pool, spans
from pairclust.knn.cells import centroids, renumber
from pairclust.knn.codes import take
from pairclust.knn.extend import Lists, keys_of, search_cells
from pairclust.knn.graph import graph_of
from pairclust.knn.keys import EMPTY, rows_of
from pairclust.link.growing.state import Linked, blank_profiles, summaries_of
from pairclust.link.join import shared_photos
from pairclust.link.model import Model
from pairclust.link.order import codes_in, linking_order
from pairclust.link.paper import method as paper
from pairclust.link.relational import method as relational
from pairclust.link.relational.links import make_groups
from pairclust.link.relational.survey import P
from pairclust.settings import Linking, Search


def link_all(
    codes: np.ndarray, present: np.ndarray, photos: np.ndarray, model: Model, search: Search, pool: Pool
) -> Linked:
    """Cluster `codes[present]` exactly as `link.cluster` would. The other faces count as erased."""
    count, order = len(codes), linking_order(codes, present)
    codes, shared = codes_in(order, codes), shared_photos(photos[order])
    graph = graph_of(codes, model.k, search, pool)
    ids, similarities, rows, unit = graph.ids, graph.similarities, np.arange(len(codes)), 1.0
    labels, confidence, profiles = np.zeros(1, np.int32), np.ones(1, np.float32), None
    if len(codes) > 1 and model.method == "paper":
        labels, confidence = paper.cluster(codes, graph, model, Linking().power, shared, pool)
    elif len(codes) > 1:
        faces = relational.prepare(codes, graph, model.gauge, search, pool)
        codes, rows, ids, similarities = faces.codes, faces.rows, faces.edges.ids, faces.edges.similarities
        if len(codes) > 1:
            rounds = relational.finished_rounds(faces, model, shared, pool)
            labels, confidence, unit = rounds.clusters.labels, rounds.confidence, rounds.strangers
            profiles = rounds.survey_clusters()[1].profiles

    leads, keys = order[np.unique(rows, return_index=True)[1]], np.full((count, ids.shape[1]), EMPTY)
    for part in spans(len(leads), 2**12):
        keys[leads[part]] = keys_of(leads[ids[part]], similarities[part])
    groups = make_groups(codes, labels, pool)
    profiles = blank_profiles(len(groups.lengths)) if profiles is None else profiles
    summaries = summaries_of(np.arange(len(profiles)), profiles, groups.sizes, groups.lengths)

    def by_face(values: np.ndarray, dtype: type) -> np.ndarray:
        spread: np.ndarray = np.full(count, -1, dtype)
        spread[order] = values[rows]
        return spread

    each = by_face(labels, np.int32), by_face(confidence, np.float32), by_face(leads, np.int32)
    return Linked(*each, Lists(keys, np.empty((0, 2), np.int64)), summaries, groups.centres, unit)


def compacted(linked: Linked, codes: np.ndarray, erased: np.ndarray, pool: Pool) -> Linked:
    """The same clusters with one summary each, and with no trace of the faces `erased` in any list or centroid.

    More faces than a list holds must remain in the graph.
    """
    clusters, leads, confidence = linked.clusters.copy(), linked.leads.copy(), linked.confidence.copy()
    clusters[erased] = leads[erased] = confidence[erased] = -1
    orphans = np.flatnonzero(np.isin(leads, erased))
    _, first, heirs = np.unique(leads[orphans], return_index=True, return_inverse=True)
    leads[orphans] = orphans[first][heirs]

    left = replace(linked, clusters=clusters, leads=leads)
    kept, homes = left.cells.members, renumber(left.homes)
    before = left.summaries[left.homes[np.unique(homes, return_index=True)[1][int(homes.min() < 0) :]]]
    before["cluster"] = np.arange(len(before))
    left = replace(left, clusters=np.where(leads < 0, leads, homes[leads]), confidence=confidence, summaries=before)
    centres, lengths = centroids(codes, left.cells, pool)
    change = before["change"] + (before["profile"][:, P.size] - left.cells.sizes)
    summaries = summaries_of(before["cluster"], before["profile"], left.cells.sizes, lengths, change)

    keys = linked.lists.of(np.arange(len(leads)))
    keys[left.homes < 0] = EMPTY
    gone = np.append(left.homes < 0, True)  # the last entry answers for EMPTY
    dented, k = kept[gone[rows_of(keys)].any(axis=1)[kept]], keys.shape[1]
    if len(dented):
        found = search_cells(take(codes, dented), codes, left.cells, centres, k + 1, 2 * k, pool)
        found[rows_of(found) == dented[:, None]] = EMPTY
        keys[dented] = np.sort(found, axis=1)[:, : -k - 1 : -1]
    return replace(left, lists=Lists(keys, linked.lists.arrivals[:0]), summaries=summaries, centres=centres)
