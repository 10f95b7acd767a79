"""Adding faces to a linked set."""

import numpy as np

from pairclust.compute import Pool
from pairclust.knn.codes import take
from pairclust.knn.extend import Lists, extended, keys_of, search_cells, with_arrivals
from pairclust.knn.graph import graph_of
from pairclust.knn.keys import EMPTY, merge_lists, rows_of, similarities_of
from pairclust.link.growing.paper import link_region
from pairclust.link.growing.region import Region
from pairclust.link.growing.rounds import Nodes, RegionRounds
from pairclust.link.growing.state import Linked, blank_profiles, summaries_of
from pairclust.link.model import Model
from pairclust.link.relational.copies import copy_similarity, without_copies
from pairclust.settings import Search

# A cluster is linked again once the flow to and from new faces reaches this share of its size. A face sends and
# gets a flow of about 1, so each new face pays for looking at about ten old ones, whatever the size of the set.
DUE = 0.2
SPARE = 4096  # faces that are looked at even if fewer are due


def grow(
    linked: Linked, codes: np.ndarray, fresh: np.ndarray, photos: np.ndarray, model: Model, search: Search, pool: Pool
) -> Linked:
    """Link `fresh` faces, which follow `codes`. `photos` is for both, and the lists of `linked` must be full.

    The result covers every face, but its lists, summaries and centres are only those to add to the earlier ones.
    """
    count, k = linked.lists.keys.shape
    leads, rows, keys, found = _find_neighbours(linked, codes, fresh, model, search, pool)
    leads, new_keys = np.r_[linked.leads, leads], np.full((len(fresh), k), EMPTY)
    new_keys[rows - count] = keys
    arrivals, ranks = linked.lists.arrivals_of(rows, found)
    clusters = np.r_[linked.clusters, np.full(len(fresh), -1, np.int32)]
    confidence = np.r_[linked.confidence, np.ones(len(fresh), np.float32)]
    summaries, centres = linked.summaries[:0], linked.centres[:0]
    if len(rows):
        all_arrivals = np.vstack([linked.lists.arrivals, arrivals])

        def lists_of(faces: np.ndarray) -> np.ndarray:
            return with_arrivals(extended(linked.lists.keys, new_keys, faces), faces, all_arrivals, len(leads))

        change = _change(linked, rows_of(keys), arrivals[:, 0], ranks)
        opened = np.flatnonzero(np.append(_due(linked, change), False)[linked.homes])
        region = Region(linked, codes, fresh, np.r_[opened, rows], lists_of)
        labels, confidence[region.rows], summaries, centres = _relink(region, photos, leads, change, model, pool)
        clusters[region.rows] = labels
    clusters, confidence = np.where(leads < 0, leads, clusters[leads]), np.where(leads < 0, -1, confidence[leads])
    return Linked(clusters, confidence, leads, Lists(new_keys, arrivals), summaries, centres, linked.unit)


def _find_neighbours(
    linked: Linked, codes: np.ndarray, fresh: np.ndarray, model: Model, search: Search, pool: Pool
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Each fresh face's lead; the rows of those that lead, their lists, and a wider choice of stored faces."""
    k, graph, folds = model.k, graph_of(fresh, model.k, search, pool), model.method != "paper"
    sets = np.arange(len(fresh))
    if folds:
        fresh, graph, sets = without_copies(fresh, graph, linked.unit, search, pool)
    found = search_cells(fresh, codes, linked.cells, linked.centres, k, 2 * k, pool)
    copies = folds & (similarities_of(found[:, 0]) > copy_similarity(linked.unit))
    rows = len(codes) + np.unique(sets, return_index=True)[1]
    leads = np.where(copies, rows_of(found[:, 0]), rows).astype(np.int32)
    rows, found = rows[~copies], found[~copies]
    among = np.full((len(rows), k), EMPTY)
    if len(rows):
        graph = graph_of(take(fresh, np.flatnonzero(~copies)), k, search, pool) if copies.any() else graph
        among[:, : graph.ids.shape[1]] = keys_of(rows[graph.ids], graph.similarities)
    return leads[sets], rows, merge_lists(np.ascontiguousarray(found[:, :k]), among), found


def _change(linked: Linked, neighbours: np.ndarray, hosts: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """For each summary, the flow from fresh faces to their `neighbours`, and back from the lists that they entered."""
    flows = 1 / np.arange(1, neighbours.shape[1] + 1)
    at, rank = np.nonzero(neighbours < len(linked.homes))
    faces = np.r_[neighbours[at, rank], hosts]
    return np.bincount(linked.homes[faces], flows[np.r_[rank, ranks]] / flows.sum(), len(linked.summaries))


def _due(linked: Linked, change: np.ndarray) -> np.ndarray:
    """Which clusters to open: those that have changed enough, and as many of the next as are cheap."""
    sizes = linked.cells.sizes
    shares = (linked.summaries["change"] + change) / sizes.clip(min=1)
    due = (shares >= DUE) & (sizes > 0)
    others = np.flatnonzero((change > 0) & ~due & (sizes <= SPARE))
    others = others[np.argsort(-shares[others], kind="stable")]
    due[others[np.cumsum(sizes[others]) <= SPARE - sizes[due].sum()]] = True
    return due


def _relink(
    region: Region, photos: np.ndarray, leads: np.ndarray, change: np.ndarray, model: Model, pool: Pool
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The open faces' clusters and confidence, and the summaries and centres of the clusters that they are in."""
    linked, count, shared = region.linked, len(region.rows), region.photos(photos, leads)
    if model.method == "paper":
        labels, confidence = link_region(region, shared, model, pool)
        groups = Nodes(region, pool).grouped(labels)
        profiles = blank_profiles(len(groups.lengths))
    else:
        rounds = RegionRounds(region, region.edges(), shared, model, pool)
        rounds.resume(region.opened)
        confidence = rounds.run()[1]
        groups, profiles = rounds.clusters, rounds.survey_clusters()[1].profiles

    free, closed = len(groups.lengths) - len(region.closed), linked.summaries[region.closed]
    numbers = np.r_[linked.summaries["cluster"].max() + 1 + np.arange(free), closed["cluster"]]
    change = np.r_[np.zeros(free), closed["change"] + change[region.closed]]
    used = np.unique(groups.labels[:count])
    summaries = summaries_of(numbers[used], profiles[used], groups.sizes[used], groups.lengths[used], change[used])
    return numbers[groups.labels[:count]], confidence[:count], summaries, groups.centres[used]
