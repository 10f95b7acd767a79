"""The relational method's agglomeration on a region. A closed cluster can be joined, but is not looked into."""

import numpy as np

from pairclust.compute import Pool
from pairclust.knn.cells import centroids, group_by, renumber
from pairclust.knn.codes import decode, directions, empty_codes, take
from pairclust.knn.keys import rows_of
from pairclust.knn.probe import nearest
from pairclust.link.constraints import Photos
from pairclust.link.incremental.region import Region
from pairclust.link.incremental.state import resized
from pairclust.link.model import Schedule
from pairclust.link.relational.agglomeration import CENTROID_NEIGHBOURS, SEARCHED_SIZE, Agglomeration
from pairclust.link.relational.features import State
from pairclust.link.relational.global_features import GlobalFeatures, describe_set
from pairclust.link.relational.halves import halves
from pairclust.link.relational.links import Groups
from pairclust.link.relational.pairs import Nodes, Pairs, Scorer
from pairclust.link.relational.statistics import COHORT_SIZE, Cohort, P, Statistics


class Grouping:
    """Groups a region's nodes. Groups of open faces come first, and then one for each closed cluster, in order."""

    def __init__(self, region: Region, pool: Pool) -> None:
        self.pool, self.open = pool, len(region.rows)
        self.stats = region.linked.summaries["stats"][region.closed]
        self.codes = empty_codes(self.open + len(region.closed), region.stored.shape[1])
        self.codes[: self.open] = region.codes_of(region.rows)
        self.codes[self.open :] = region.linked.centres[region.closed]
        self.sizes = np.r_[np.ones(self.open, int), region.linked.cells.sizes[region.closed]]

    def free(self, groups: Groups) -> int:
        """How many of `groups` hold no closed cluster."""
        return len(groups.lengths) - len(self.stats)

    def grouped(self, labels: np.ndarray) -> Groups:
        """No two closed clusters may share a label. Each stands among the members once for each of its faces."""
        closed, labels = len(self.stats), np.roll(renumber(np.roll(labels, -self.open)), self.open)
        count = int(labels.max()) + 1
        labels = (labels - np.int32(closed)) % np.int32(count)
        members = group_by(labels, count).members
        starts = np.r_[0, np.cumsum(np.bincount(labels, self.sizes).astype(int))]
        return Groups(labels, np.repeat(members, self.sizes[members]), starts, *self._centres(labels, count))

    def _centres(self, labels: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        free = count - len(self.stats)
        used, places = np.unique(labels[: self.open], return_inverse=True)
        parts, weights = centroids(self.codes, group_by(places, len(used)), self.pool)
        centres = empty_codes(count, self.codes.shape[1])
        centres[:free], centres[free:] = parts[:free], self.codes[self.open :]
        lengths, joined = np.r_[weights[:free], self.stats[:, P.length]], used[free:]
        sums = decode(parts[free:]) * weights[free:, None] + decode(centres[joined]) * lengths[joined, None]
        centres[joined], lengths[joined] = directions(sums)
        return centres, lengths


class RegionAgglomeration(Agglomeration):
    """The scale, the global features and the cohort are those of the whole set.

    Open faces start in the clusters that they had, and fresh ones alone. In a search, only the latter are open.
    """

    def __init__(
        self, region: Region, photos: Photos | None, scorer: Scorer, schedule: Schedule, pool: Pool, searching: bool
    ) -> None:
        linked, self.grouping, self.searching = region.linked, Grouping(region, pool), searching
        codes = self.grouping.codes
        nodes = Nodes(codes, region.edges(searching), linked.impostor, region.of_faces, photos)
        super().__init__(nodes, scorer, schedule, pool)
        cells, live = linked.cells, np.flatnonzero(linked.cells.sizes)
        self.far = linked.summaries["stats"][np.setdiff1d(live, np.r_[region.closed, region.opened], True)]
        drawn = self.rng.choice(live, min(len(live), COHORT_SIZE), replace=False)
        cohort = cells.members[self.rng.integers(cells.starts[drawn], cells.starts[drawn + 1])]
        self.cohort_codes, self.cohort_nodes = region.codes_of(cohort), region.nodes[cohort]
        if len(region.opened):
            self._relabel(np.r_[len(codes) + region.opened, len(region.opened) : len(codes)])

    def _grouped(self, labels: np.ndarray) -> Groups:
        return self.grouping.grouped(labels)

    def _free(self, groups: Groups) -> Groups:
        free, (labels, members, starts, centres, lengths) = self.grouping.free(groups), groups
        return Groups(labels, members[: starts[free]], starts[: free + 1], centres[:free], lengths[:free])

    def _nearest_centroids(self) -> tuple[np.ndarray, np.ndarray]:
        large, centres = np.flatnonzero(self._free(self.clusters).sizes >= SEARCHED_SIZE), self.clusters.centres
        return large, rows_of(nearest(take(centres, large), centres, CENTROID_NEIGHBOURS, self.pool, "Linking"))

    def _halves(self) -> np.ndarray:
        free = self._free(self.clusters)
        return halves(self.nodes.codes, free, self.pool) if len(free.lengths) else self.clusters.labels

    def _cohort(self) -> Cohort:
        labels = np.where(self.cohort_nodes < 0, len(self.nodes.codes), self.clusters.labels[self.cohort_nodes])
        order = np.argsort(labels, kind="stable")
        return Cohort(take(self.cohort_codes, order), labels[order].astype(np.int64))

    def _state(self, moving: bool) -> State:
        return State(searching=True) if self.searching else State(moving, resumed=True, progress=self.progress)

    def _describe(self, clusters: np.ndarray, parts: np.ndarray | None) -> GlobalFeatures:
        """The answer to one query does not depend on the others, so they are no part of the set."""
        clusters = np.vstack([clusters[self.searching * self.grouping.open :], self.far])
        return describe_set(clusters, clusters if parts is None else parts, self.nodes.impostor)

    def _measure(self, cohort: Cohort, groups: Groups, hints: np.ndarray, hint_rows: np.ndarray) -> Statistics:
        free = self.grouping.free(groups)
        stats, partners, links = super()._measure(cohort, self._free(groups), hints, hint_rows)
        rest = resized(self.grouping.stats, groups.sizes[free:], groups.lengths[free:])
        nobody = np.full((len(rest), partners.shape[1]), -1, np.int32)
        return Statistics(np.vstack([stats, rest]), np.vstack([partners, nobody]), links)

    def _move(self, parts: Groups, movers: np.ndarray, loyalty: float) -> np.ndarray:
        return super()._move(parts, movers[movers < self.grouping.free(parts)], loyalty)

    def _usable(self, pairs: Pairs, places: np.ndarray) -> np.ndarray:
        """A closed cluster takes in only smaller groups. So it never moves, and its statistics still describe it."""
        (group, cluster), free = pairs.ends[places].T, self.grouping.free(self.clusters)
        allowed = (cluster < free) | (pairs.groups.sizes[group] < self.clusters.sizes[cluster])
        return super()._usable(pairs, places[allowed])
