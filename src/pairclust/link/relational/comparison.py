"""The pair scorer's opinion of clusters that are given: a finished clustering, a corrected one or another tool's."""

from functools import partial
from typing import NamedTuple

import numpy as np

from pairclust.compute import Pool
from pairclust.knn.cells import centroids, group_by, renumber
from pairclust.knn.codes import decode, directions, take
from pairclust.knn.graph import graph_of
from pairclust.knn.keys import rows_of
from pairclust.knn.probe import nearest
from pairclust.link.constraints import STRICT, SharedPhotos, shared_photos
from pairclust.link.contingency import Contingency
from pairclust.link.model import Model, bundled_model
from pairclust.link.network import sigmoid
from pairclust.link.offset import find_offset, without
from pairclust.link.relational.agglomeration import Agglomeration
from pairclust.link.relational.links import make_groups
from pairclust.link.relational.method import prepare
from pairclust.link.relational.pairs import SAME, Nodes, Pairs, score_pairs
from pairclust.link.relational.statistics import LOCAL
from pairclust.settings import Search

BUDGET = 2**14  # faces, whose exact search takes about a second; of a larger set only a part is looked at
SAMPLED = 32  # faces of each cluster in such a part, which is as many as a neighbour list holds
RIVALS = LOCAL  # clusters that come along with each, since the scorer judges a pair against those around it


class Comparison(NamedTuple):
    """Pairs of clusters, likeliest first. One that is missing has neither among the other's few nearest."""

    pairs: np.ndarray  # M x 2, the lower label first
    logits: np.ndarray  # that the two are one person

    @property
    def probabilities(self) -> np.ndarray:
        return sigmoid(self.logits)


def compare_clusters(
    codes: np.ndarray,
    labels: np.ndarray,
    model: Model,
    pool: Pool,
    *,
    photos: np.ndarray | None = None,
    tracks: np.ndarray | None = None,
    wanted: np.ndarray | None = None,
) -> Comparison:
    """Score each cluster against its likeliest others. `labels` count from 0, and faces with -1 are left out.

    Beyond `BUDGET` faces, only some clusters are scored: those `wanted`, or else those that lie unusually near to
    another. The paper's method scores faces and not clusters, so the bundled model answers for it.
    """
    model, rows = model if model.method == "relational" else bundled_model(), np.flatnonzero(labels >= 0)
    scored = np.bincount(labels[rows]) > 0
    if scored.sum() < 2:
        return Comparison(np.empty((0, 2), np.int64), np.empty(0, np.float32))
    if len(rows) > BUDGET:
        rows, scored = _part(codes, labels, wanted, pool)
    codes = take(codes, rows)
    codes = without(find_offset(codes), codes, pool)
    photos, tracks = (np.full(len(rows), -1) if column is None else column[rows] for column in (photos, tracks))
    graph = graph_of(codes, model.k, Search(), pool)
    shots = prepare(codes, graph, tracks, shared_photos(photos, tracks), model, Search(), pool)
    owners, absorbed = _owners(shots.of_faces, labels[rows])
    pairs, logits = _score(shots, owners, model, pool)
    pairs, logits = np.sort(np.vstack([absorbed, pairs])), np.r_[np.full(len(absorbed), np.inf, np.float32), logits]
    kept = np.unique(pairs[:, 0] << 32 | pairs[:, 1], return_index=True)[1]
    kept = kept[scored[pairs[kept]].any(axis=1)]
    kept = kept[np.argsort(-logits[kept], kind="stable")]
    return Comparison(pairs[kept], logits[kept])


def _part(
    codes: np.ndarray, labels: np.ndarray, wanted: np.ndarray | None, pool: Pool
) -> tuple[np.ndarray, np.ndarray]:
    """A sample of the faces of some clusters and of those around them, and which clusters have all of those."""
    rng = np.random.default_rng(0)
    shuffled = rng.permutation(len(labels))
    cells = group_by(labels[shuffled], int(labels.max()) + 1)
    live = np.flatnonzero(cells.sizes)
    centres = decode(centroids(codes, group_by(labels, len(cells)), pool)[0][live])
    centres = directions(centres - centres.mean(axis=0))[0]  # so that an embedder's common mean drops out
    if wanted is None:
        ids, cosines, _ = graph_of(centres, RIVALS, Search("exact"), pool)
        around = np.c_[np.arange(len(live)), ids][np.argsort(cosines[:, -1] - cosines[:, 0], kind="stable")]
    else:
        asked = np.flatnonzero(np.isin(live, wanted))
        keys = nearest(take(centres, asked), centres, min(RIVALS + 1, len(live)), pool, "Comparing")  # and itself
        around = np.c_[asked, rows_of(keys)]

    queue = live[np.r_[around.ravel(), rng.permutation(len(live))]]  # any room that is left goes to bystanders
    queue = queue[np.sort(np.unique(queue, return_index=True)[1])]
    fitting = np.searchsorted(np.cumsum(cells.sizes[queue].clip(max=SAMPLED)), BUDGET, "right")
    chosen, scored = np.zeros((2, len(cells)), bool)
    chosen[queue[: fitting if wanted is None else max(fitting, len(np.unique(around)))]] = True
    scored[live[around[:, 0]]] = chosen[live[around]].all(axis=1)
    members = shuffled[cells.members]
    return np.sort(members[chosen[labels[members]] & (cells.places < SAMPLED)]), scored


def _owners(shots: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The cluster that has most of each shot, and pairs for the clusters that are only frames of others' shots."""
    table = Contingency(shots, labels)
    order = np.argsort(-table.counts, kind="stable")
    owners = table.values[order[np.unique(table.groups[order], return_index=True)[1]]]
    absorbed = ~np.isin(table.values, owners)
    return owners, np.column_stack([table.values[absorbed], owners[table.groups[absorbed]]])


def _score(shots: Nodes, owners: np.ndarray, model: Model, pool: Pool) -> tuple[np.ndarray, np.ndarray]:
    """Pairs and their logits. Of two that name each other, the smaller comes first, since it asks in a merge."""
    if (owners == owners[0]).all():
        return np.empty((0, 2), np.int64), np.empty(0, np.float32)
    state = Agglomeration(shots, partial(score_pairs, model, pool), model.schedule, pool)
    state.clusters = clusters = make_groups(shots.codes, renumber(owners), pool)
    state.search_centroids()
    measured = state.measure_clusters()[1]
    pairs = state.pairs(clusters, measured, measured.stats, measured.partners >= 0)
    logits, order = state.scorer(pairs)[:, SAME], _allowed(pairs)
    order = order[np.argsort(clusters.sizes[pairs.ends[order, 0]], kind="stable")]
    return owners[clusters.leaders[pairs.ends[order]]], logits[order]


def _allowed(pairs: Pairs) -> np.ndarray:
    """The places of the pairs that no frame of two tracks keeps apart."""
    return np.flatnonzero(SharedPhotos(*pairs.shared_photos(np.arange(len(pairs)))).weight < STRICT)
