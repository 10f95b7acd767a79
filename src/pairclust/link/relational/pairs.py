"""The pairs that one round puts to the pair scorer."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from pairclust.compute import Pool, spans
from pairclust.compute.device import on_device, on_host
from pairclust.link.constraints import PhotoEvidence, Photos, SharedPhotos
from pairclust.link.model import Model
from pairclust.link.network import predict
from pairclust.link.relational.edges import Edges
from pairclust.link.relational.features import Added, Context, State, pair_features
from pairclust.link.relational.global_features import GlobalFeatures
from pairclust.link.relational.links import Groups, Link, spread
from pairclust.link.relational.statistics import PARTNERS, Statistics, Stats

SAME, PLACED = 0, 1  # the scorer's outputs: the two are one person; the shot, once there, is of its main person
CPU_BATCH, GPU_BATCH = 2**12, 2**17  # pairs


class Nodes(NamedTuple):
    """What is linked: shots, and in a part of a library also the closed clusters around them."""

    codes: np.ndarray
    edges: Edges
    impostor: float  # the distance between different people
    of_faces: np.ndarray  # each face's node, or -1
    photos: Photos | None


class Pairs:
    """Groups, and clusters that they might belong to. `places` are in the flattened `measured.partners`."""

    def __init__(
        self,
        nodes: Nodes,
        groups: Groups,
        clusters: Groups,
        measured: Statistics,
        cluster_stats: np.ndarray,
        overall: GlobalFeatures,
        state: State,
        places: np.ndarray,
    ) -> None:
        self.of_faces, self.groups, self.clusters, self.state = nodes.of_faces, groups, clusters, state
        self.measured, self.cluster_stats, self.overall, self.places = measured, cluster_stats, overall, places
        self.ends = np.column_stack([(places // PARTNERS).astype(np.int32), measured.partners.ravel()[places]])
        self.at_home = clusters.labels[groups.leaders][self.ends[:, 0]] == self.ends[:, 1]
        self.largest_share = float(clusters.sizes.max() / len(clusters.members))
        self.photos = nodes.photos and PhotoEvidence(nodes.photos, groups.labels, clusters.labels)
        theirs, log = Stats(*cluster_stats.T), overall.normaliser
        several = (theirs.size > 1).astype(np.float32)
        columns = several, several * log(spread(theirs.size, theirs.length)), log(1 - theirs.linkage_1), 0 * several + 1
        # What each cluster adds to the local scale. The last row answers for a missing partner.
        self.local = np.vstack([np.column_stack(columns), np.zeros(len(columns))], dtype=np.float32)

    def __len__(self) -> int:
        return len(self.places)

    def shared_photos(self, at: np.ndarray) -> np.ndarray:
        """`SharedPhotos` x pairs."""
        if self.photos:
            return self.photos.between(self.ends[at], self.at_home[at])
        return np.zeros((len(SharedPhotos._fields), len(at)), np.float32)

    def features(self, at: np.ndarray, device: str = "cpu") -> Any:
        (ours, theirs), links = self.ends[at].T, self.measured.links.reshape(-1, len(Link._fields))
        tables = (self.measured.stats, ours), (self.cluster_stats, theirs), (links, self.places[at])
        a, b, link = (on_device(table.take(rows, axis=0).T.copy(), device) for table, rows in tables)
        partners = self.measured.partners.take(ours, axis=0).T
        weight, within, between, count = self.local.take(np.where(partners == theirs, -1, partners), axis=0).sum(0).T
        context = np.array(Context(self.at_home[at], weight, within, between / count.clip(min=1)), np.float32)
        others = Context(*on_device(context, device)), SharedPhotos(*on_device(self.shared_photos(at), device))
        return pair_features(Stats(*a), Stats(*b), Link(*link), *others, self.state, self.overall)


Scorer = Callable[[Pairs], np.ndarray]  # logits, pairs x 2


def score_pairs(model: Model, pool: Pool, pairs: Pairs) -> np.ndarray:
    out = np.empty((len(pairs), 2), np.float32)
    parts = spans(len(pairs), CPU_BATCH if pool.device == "cpu" else GPU_BATCH)
    return pool.fill(out, _score, (pairs, model, pool.device), parts, "Classifying", np.arange(len(pairs)))


def _score(pairs: Pairs, model: Model, device: str, at: np.ndarray) -> np.ndarray:
    features = pairs.features(at, device)
    logits, added = predict(model.layers, features, device), Added(*on_host(features[:, -len(Added._fields) :]).T)
    caution = model.schedule.caution.of(added.sized_separation, added.distance)
    logits[:, SAME] -= (caution + model.schedule.resumed_margin * pairs.state.resumed) * ~pairs.at_home[at]
    if pairs.largest_share > model.schedule.passers_by.share:
        logits[:, SAME] -= model.schedule.passers_by.of(added.separation, added.distance)
    return logits
