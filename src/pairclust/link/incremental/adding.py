"""Adding faces to a linked set."""

from dataclasses import replace
from functools import partial

import numpy as np

from pairclust.compute import Pool
from pairclust.knn.codes import take
from pairclust.knn.extend import Lists, extended, keys_of, search_cells, with_arrivals
from pairclust.knn.graph import graph_of
from pairclust.knn.keys import EMPTY, merge_lists, rows_of, similarities_of
from pairclust.link.constraints import shared_photos
from pairclust.link.incremental.agglomeration import Grouping, RegionAgglomeration
from pairclust.link.incremental.paper import link_region
from pairclust.link.incremental.region import Region
from pairclust.link.incremental.state import Linked, blank_stats, summaries_of
from pairclust.link.model import Model
from pairclust.link.offset import without
from pairclust.link.relational.pairs import Scorer, score_pairs
from pairclust.link.relational.shots import find_shots, near_duplicate_similarity, representatives_of, score_shots
from pairclust.settings import Search

# A cluster is linked again once the flow to and from new faces reaches this share of its size. A face sends and
# gets a flow of about 1, so each new face pays for looking at about ten old ones, whatever the size of the set.
DUE = 0.2
SPARE = 4096  # faces that are looked at even if fewer are due


def grow(
    linked: Linked,
    codes: np.ndarray,
    photos: np.ndarray,
    tracks: np.ndarray,
    model: Model,
    search: Search,
    pool: Pool,
    scorer: Scorer | None = None,
    spare: int | None = None,
) -> Linked:
    """Link the last of `codes`, which `linked` does not know. Its lists must be full, and no track may have both.

    The result covers every face, but its lists, summaries and centres are only those to add to the earlier ones.
    """
    (count, k), codes = linked.lists.keys.shape, without(linked.offset, codes, pool)
    codes, fresh = codes[:count], codes[count:]
    shots, rows, keys, found = _find_neighbours(
        linked, codes, fresh, photos[count:], tracks[count:], model, search, pool
    )
    shots, new_keys = np.r_[linked.representatives, shots], np.full((len(fresh), k), EMPTY)
    new_keys[rows - count] = keys
    arrivals, ranks = linked.lists.arrivals_of(rows, found)
    clusters = np.r_[linked.clusters, np.full(len(fresh), -1, np.int32)]
    confidence = np.r_[linked.confidence, np.ones(len(fresh), np.float32)]
    summaries, centres = linked.summaries[:0], linked.centres[:0]
    if len(rows):
        all_arrivals = np.vstack([linked.lists.arrivals, arrivals])

        def lists_of(faces: np.ndarray) -> np.ndarray:
            return with_arrivals(extended(linked.lists.keys, new_keys, faces), faces, all_arrivals, len(shots))

        change = _change(linked, rows_of(keys), arrivals[:, 0], ranks)
        due = _due(linked, change, SPARE if spare is None else spare)
        opened = np.flatnonzero(np.append(due, False)[linked.homes])
        region = Region(linked, codes, fresh, np.r_[opened, rows], shots, lists_of)
        scorer = scorer or partial(score_pairs, model, pool)
        labels, confidence[region.rows], summaries, centres = _relink(
            region, photos, tracks, change, model, scorer, pool
        )
        clusters[region.rows] = labels
    return replace(
        linked,
        clusters=np.where(shots < 0, shots, clusters[shots]),
        confidence=np.where(shots < 0, -1, confidence[shots]),
        representatives=shots,
        lists=Lists(new_keys, arrivals),
        summaries=summaries,
        centres=centres,
    )


def _find_neighbours(
    linked: Linked,
    codes: np.ndarray,
    fresh: np.ndarray,
    photos: np.ndarray,
    tracks: np.ndarray,
    model: Model,
    search: Search,
    pool: Pool,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Each fresh face's representative; the fresh ones among those, their lists, and a wider choice of stored faces."""
    k, graph, folds = model.k, graph_of(fresh, model.k, search, pool), model.method != "paper"
    shots = rows = np.arange(len(fresh))
    if folds and len(fresh) > 1:
        scorer, shared = partial(score_shots, model.shots, pool), shared_photos(photos, tracks)
        shots = find_shots(fresh, graph, linked.impostor, tracks, shared, scorer, search, pool).labels
        rows = representatives_of(fresh, shots, pool)
    found = search_cells(take(fresh, rows), codes, linked.cells, linked.centres, k, 2 * k, pool)
    copies = folds & (similarities_of(found[:, 0]) > near_duplicate_similarity(linked.impostor))
    copies &= np.bincount(shots, tracks >= 0) == 0  # a track may have to stay apart from the face that it resembles
    representatives = np.where(copies, rows_of(found[:, 0]), len(codes) + rows).astype(np.int32)
    rows, found = rows[~copies], found[~copies]
    among = np.full((len(rows), k), EMPTY)
    if len(rows):
        graph = graph_of(take(fresh, rows), k, search, pool) if len(rows) < len(fresh) else graph
        among[:, : graph.ids.shape[1]] = keys_of(len(codes) + rows[graph.ids], graph.similarities)
    return representatives[shots], len(codes) + rows, merge_lists(np.ascontiguousarray(found[:, :k]), among), found


def _change(linked: Linked, neighbours: np.ndarray, hosts: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """For each summary, the flow from fresh faces to their `neighbours`, and back from the lists that they entered."""
    flows = 1 / np.arange(1, neighbours.shape[1] + 1)
    at, rank = np.nonzero(neighbours < len(linked.homes))
    faces = np.r_[neighbours[at, rank], hosts]
    return np.bincount(linked.homes[faces], flows[np.r_[rank, ranks]] / flows.sum(), len(linked.summaries))


def _due(linked: Linked, change: np.ndarray, spare: int) -> np.ndarray:
    """Which clusters to open: those that have changed enough, and as many of the next as are cheap."""
    sizes = linked.cells.sizes
    shares = (linked.summaries["change"] + change) / sizes.clip(min=1)
    due = (shares >= DUE) & (sizes > 0)
    others = np.flatnonzero((change > 0) & ~due & (sizes <= spare))
    others = others[np.argsort(-shares[others], kind="stable")]
    due[others[np.cumsum(sizes[others]) <= spare - sizes[due].sum()]] = True
    return due


def _relink(
    region: Region, photos: np.ndarray, tracks: np.ndarray, change: np.ndarray, model: Model, scorer: Scorer, pool: Pool
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The open faces' clusters and confidence, and the summaries and centres of the clusters that they are in."""
    linked, count, shared = region.linked, len(region.rows), region.photos(photos, tracks)
    if model.method == "paper":
        labels, confidence = link_region(region, tracks, shared, model, pool)
        groups = Grouping(region, pool).grouped(labels)
        stats = blank_stats(len(groups.lengths))
    else:
        done = RegionAgglomeration(region, shared, scorer, model.schedule, pool, searching=False).run()
        groups, confidence, stats = done.clusters, done.confidence, done.measure_clusters()[1].stats

    free, closed = len(groups.lengths) - len(region.closed), linked.summaries[region.closed]
    numbers = np.r_[linked.summaries["cluster"].max() + 1 + np.arange(free), closed["cluster"]]
    change = np.r_[np.zeros(free), closed["change"] + change[region.closed]]
    used = np.unique(groups.labels[:count])
    summaries = summaries_of(numbers[used], stats[used], groups.sizes[used], groups.lengths[used], change[used])
    return numbers[groups.labels[:count]], confidence[:count], summaries, groups.centres[used]
