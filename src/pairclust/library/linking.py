"""Runs the linking on a library's arrays, and stores what it leaves."""

from contextlib import AbstractContextManager

import numpy as np

from pairclust.compute import Pool, open_pool
from pairclust.knn.extend import Lists
from pairclust.library.models import fingerprint, model_of
from pairclust.library.roll import Roll
from pairclust.link.clustering import check_job
from pairclust.link.incremental import Linked, compacted, grow, link_all
from pairclust.link.incremental.state import SUMMARY
from pairclust.link.offset import Offset
from pairclust.settings import Compute, Search

WHOLE_UP_TO = 30_000  # faces; so few are all clustered again at each add, which takes a few seconds
LARGE_ADD = 0.2  # of the library: linking so many costs about as much as clustering everything
GROWTH = 2  # everything is also clustered again once the library has doubled, which measures its scale anew
ARRIVALS, STALE_SUMMARIES = 4, 0.1  # for each face; beyond that the graph is written afresh, so that adds stay quick


def small_pool(compute: Compute) -> AbstractContextManager[Pool]:
    """For work that is done before a GPU or a Dask cluster would be ready."""
    return open_pool(Compute("cpu", compute.threads))


def load(roll: Roll, count: int | None = None) -> Linked:
    """The state of the first `count` faces."""
    store, each = roll.store, (roll.clusters[:count], roll.confidence[:count], roll.representatives[:count])
    lists = Lists(store.array("lists"), store.array("arrivals"))
    summaries, offset = store.array("summaries").view(SUMMARY)[:, 0], store.fact("offset")
    return Linked(
        *each, lists, summaries, store.array("centres"), store.fact("unit"), offset and Offset.from_bytes(offset)
    )


def _save(roll: Roll, linked: Linked, afresh: bool) -> None:
    roll.clusters[:], roll.confidence[:], roll.representatives[:] = (
        linked.clusters,
        linked.confidence,
        linked.representatives,
    )
    write = roll.store.replace if afresh else roll.store.append
    write("lists", linked.lists.keys)
    write("arrivals", linked.lists.arrivals)
    write("summaries", linked.summaries[:, None].view("<i4"))
    write("centres", linked.centres)
    roll.store.note(unit=linked.impostor, offset=linked.offset and linked.offset.to_bytes())


def relink(roll: Roll, search: Search, compute: Compute) -> None:
    """Cluster every face that has a record."""
    store, model = roll.store, model_of(roll.store)
    rows = np.fromiter((row for (row,) in store.db.execute("SELECT row FROM faces ORDER BY row")), np.int32)
    check_job(len(rows), store.fact("dim"), model)
    if len(rows):
        with open_pool(compute) as pool:
            linked = link_all(store.array("embeddings"), rows, roll.photos, roll.tracks, model, search, pool)
    else:
        none, lists = np.full(len(roll), -1), Lists(np.empty((len(roll), 0), int), np.empty((0, 2), int))
        linked = Linked(none, none, none, lists, np.empty(0, SUMMARY), store.array("centres")[:0], 1.0, None)
    _save(roll, linked, afresh=True)
    store.note(linked=len(rows), linked_by=fingerprint(model))


def link_new(roll: Roll, fresh: int, search: Search, compute: Compute) -> None:
    """Link the last `fresh` faces, none of which may share a track with an earlier one."""
    store, count, model = roll.store, len(roll) - fresh, model_of(roll.store)
    total, in_graph = int(roll.present.sum()) + fresh, int((roll.representatives == np.arange(len(roll))).sum())
    small = total <= WHOLE_UP_TO or in_graph <= 2 * model.k or store.array("lists").shape[1] < model.k
    outdated = store.fact("linked_by") != fingerprint(model) or total > GROWTH * store.fact("linked")
    if small or outdated or fresh > LARGE_ADD * total:
        return relink(roll, search, compute)
    codes, linked = store.array("embeddings"), load(roll, count)
    stale = len(linked.summaries) - np.count_nonzero(linked.cells.sizes)
    with small_pool(compute) as pool:
        _save(roll, grow(linked, codes, roll.photos, roll.tracks, model, search, pool), afresh=False)
        if len(linked.lists.arrivals) > ARRIVALS * count or stale > STALE_SUMMARIES * count:
            _save(roll, compacted(load(roll), codes, np.empty(0, int), pool), afresh=True)
    return None


def unlink(roll: Roll, faces: np.ndarray, compute: Compute) -> None:
    """Take out of every list and centroid these `faces`, whose records are gone."""
    linked, left = load(roll), np.delete(roll.representatives, faces)
    shots, offset = np.count_nonzero(np.bincount(left[left >= 0])), linked.offset
    # Any offset but a zero point is a mean of faces, in which these may have a part.
    if shots <= 2 * model_of(roll.store).k or (offset and offset.removed < 1):
        relink(roll, Search(), compute)
    else:
        with small_pool(compute) as pool:
            _save(roll, compacted(linked, roll.store.array("embeddings"), faces, pool), afresh=True)
