"""The pairs that one round puts to the classifier."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pairclust.compute import Pool, spans
from pairclust.compute.device import on_device
from pairclust.link.network import Layers, predict
from pairclust.link.relational.features import Scene, doubt, pair_features
from pairclust.link.relational.gauge import are_many
from pairclust.link.relational.links import Groups, Link
from pairclust.link.relational.survey import PARTNERS, Profile, Survey

SAME, PLACED = 0, 1  # the classifier's outputs: the two are one person; the face, once there, is of its main person


@dataclass(frozen=True)
class Pairs:
    """Groups, and clusters that they might belong to."""

    groups: Groups
    clusters: Groups
    survey: Survey  # of the groups
    profiles: np.ndarray  # of the clusters
    scene: Scene
    places: np.ndarray  # of the pairs in the flattened `survey.partners`

    @property
    def moving(self) -> bool:
        return len(self.groups.lengths) != len(self.clusters.lengths)

    def ends(self, places: np.ndarray) -> np.ndarray:
        """Each pair's group and cluster."""
        return np.column_stack([(places // PARTNERS).astype(np.int32), self.survey.partners.ravel()[places]])

    def at_home(self, ends: np.ndarray) -> np.ndarray:
        """Whether the group is a part of the cluster."""
        return self.clusters.labels[self.groups.members[self.groups.starts[ends[:, 0]]]] == ends[:, 1]

    def doubt(self, places: np.ndarray) -> np.ndarray:
        """It is wary of merges in a crowd. A few clusters that hold most faces may well be one person's looks."""
        links = self.survey.links.reshape(-1, len(Link._fields))
        wary = ~self.at_home(self.ends(places)) & are_many(self.clusters.sizes)
        return doubt(Profile(*self.survey.profiles[places // PARTNERS].T), Link(*links[places].T), wary, self.scene)

    def features(self, places: np.ndarray, device: str = "cpu") -> Any:
        ends, links = self.ends(places), self.survey.links.reshape(-1, len(Link._fields))
        tables = (self.survey.profiles, ends[:, 0]), (self.profiles, ends[:, 1]), (links, places)
        a, b, link = (on_device(table.take(rows, axis=0).T.copy(), device) for table, rows in tables)
        own = on_device(self.at_home(ends).astype(np.float32), device)
        return pair_features(Profile(*a), Profile(*b), Link(*link), self.moving, own, self.scene)


def classify(layers: Layers, pairs: Pairs, pool: Pool) -> np.ndarray:
    """Both logits for each pair."""
    out, parts = (
        np.empty((len(pairs.places), 2), np.float32),
        spans(len(pairs.places), 2**12 if pool.device == "cpu" else 2**17),
    )
    return pool.fill(out, _classify, (pairs, layers, pool.device), parts, "Classifying", pairs.places)


def _classify(pairs: Pairs, layers: Layers, device: str, places: np.ndarray) -> np.ndarray:
    return predict(layers, pairs.features(places, device), device)
