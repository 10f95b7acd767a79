"""The second level: clusters merge while the threshold falls, and halves and single shots get the chance to leave."""

import numpy as np

from pairclust.compute import Pool
from pairclust.knn.cells import renumber
from pairclust.knn.codes import take
from pairclust.knn.keys import rows_of
from pairclust.knn.partition import roughly_nearest
from pairclust.link.constraints import STRICT, SharedPhotos, join
from pairclust.link.model import Schedule
from pairclust.link.network import sigmoid
from pairclust.link.relational.features import State
from pairclust.link.relational.global_features import GlobalFeatures, describe_set
from pairclust.link.relational.halves import halves
from pairclust.link.relational.links import Groups, make_groups
from pairclust.link.relational.pairs import PLACED, SAME, Nodes, Pairs, Scorer
from pairclust.link.relational.statistics import PARTNERS, Cohort, P, Statistics, draw_cohort, measure
from pairclust.progress import shown_by, track

SEARCHED_SIZE = 6  # a cluster this large may have no edge that leaves it, so its centroid is searched for
CENTROID_NEIGHBOURS = 24
# Several joins of one round can bring together a photo that the scorer has not weighed. A join that would, by this
# much, waits for the next round.
UNSEEN_PHOTOS = 0.5


class Agglomeration:
    """The state of one clustering."""

    def __init__(self, nodes: Nodes, scorer: Scorer, schedule: Schedule, pool: Pool) -> None:
        self.nodes, self.scorer, self.schedule, self.pool = nodes, scorer, schedule, pool
        self.rng, self.progress = np.random.default_rng(0), 0.0
        self.singles = self.clusters = self._grouped(np.arange(len(nodes.codes), dtype=np.int32))
        self.confidence = np.ones(len(nodes.codes), np.float32)
        # A node of each large cluster, and nodes of the clusters whose centroids are nearest to that one's.
        self.searched, self.found = np.empty(0, np.int32), np.empty((0, 0), np.int32)

    def run(self) -> Agglomeration:
        """Leaves the `clusters`, and in `confidence` the probability that each node is its cluster's main person."""
        moves = {"centroids": self.search_centroids, "halves": self.move_halves, "faces": self.move_singles}
        steps = self.schedule.steps
        for done, step in track(enumerate(steps), "Linking", len(steps)):
            self.progress = done / len(steps)
            with shown_by(None):
                moves[step]() if isinstance(step, str) else self.merge(step)
        return self

    def merge(self, threshold: float) -> None:
        """Join each cluster to its most probable larger partner, if the logit is above `threshold`."""
        measured = self.measure_clusters()[1]
        count, partners = len(measured.partners), measured.partners
        standing = np.empty(count, np.int32)
        standing[np.lexsort((-measured.stats[:, P.fourth], measured.stats[:, P.size]))] = np.arange(count)
        asked = partners >= 0
        for column, others in enumerate(partners.T):  # of two that name each other, the smaller asks
            larger = np.flatnonzero(standing[others] < standing)
            asked[larger, column] &= (partners[others[larger]] != larger[:, None]).all(axis=1)
        pairs = self.pairs(self.clusters, measured, measured.stats, asked)
        logits = self.scorer(pairs)[:, SAME]
        usable = self._usable(pairs, np.flatnonzero(logits > threshold))
        ends, logits = pairs.ends[usable], logits[usable]
        ends = np.where(standing[ends[:, :1]] < standing[ends[:, 1:]], ends, ends[:, ::-1])
        best = _best(ends[:, 0], logits, count)
        leaving = np.zeros(count, bool)
        leaving[ends[best, 0]] = True
        best = best[~leaving[ends[best, 1]] | (logits[best] > self.schedule.chain_above)]
        self._join(self.clusters.labels, ends[best], logits[best], pairs, usable[best])

    def move_halves(self) -> None:
        parts = self._grouped(self._halves())
        homes = self.clusters.labels[parts.leaders]
        smaller = _best(homes, -parts.sizes.astype(np.float32), len(self.clusters.lengths))
        self._move(parts, smaller[parts.sizes[smaller] < self.clusters.sizes[homes[smaller]]], 0)

    def move_singles(self) -> None:
        placed = self._move(self.singles, np.arange(len(self.singles.lengths)), self.schedule.loyalty)
        self.confidence = np.where(self.clusters.sizes[self.clusters.labels] > 1, placed, np.float32(1))

    def search_centroids(self) -> None:
        (large, near), leaders = self._nearest_centroids(), self.clusters.leaders
        self.searched, self.found = leaders[large], leaders[np.where(near < 0, large[:, None], near)]

    def measure_clusters(self) -> tuple[Cohort, Statistics]:
        clusters, cohort = self.clusters, self._cohort()
        hints = np.vstack([clusters.labels[self.found], np.full(self.found.shape[1], -1, np.int32)])
        hint_rows = np.full(len(clusters.lengths), -1, np.int32)
        hint_rows[clusters.labels[self.searched]] = np.arange(len(self.searched))
        return cohort, self._measure(cohort, clusters, hints, hint_rows)

    def pairs(self, groups: Groups, measured: Statistics, cluster_stats: np.ndarray, asked: np.ndarray) -> Pairs:
        """`asked` says which of the groups' partners to score."""
        state = self._state(moving=groups is not self.clusters)
        overall = self._describe(cluster_stats, measured.stats if state.moving else None)
        return Pairs(self.nodes, groups, self.clusters, measured, cluster_stats, overall, state, np.flatnonzero(asked))

    def _move(self, parts: Groups, movers: np.ndarray, loyalty: float) -> np.ndarray:
        """Let each of the parts `movers` stay, join another cluster or stand alone. Returns P(placed) for each part."""
        placed = np.ones(len(parts.lengths), np.float32)
        if not len(movers) or len(parts.lengths) == len(self.clusters.lengths):
            return placed
        cohort, around = self.measure_clusters()
        homes, count = self.clusters.labels[parts.leaders], len(around.partners)
        measured = self._measure(cohort, parts, around.partners, homes)
        partners, asked = measured.partners[movers], np.zeros(measured.partners.shape, bool)
        sizes = np.append(self.clusters.sizes, 0)
        # A part that is a whole cluster leaves its place empty, so two of them cannot join each other here.
        others = (np.arange(PARTNERS) < 2) & (sizes[partners] > 1)
        asked[movers] = (partners == homes[movers, None]) | others
        pairs = self.pairs(parts, measured, around.stats, asked)
        ends, at_home, logits = pairs.ends, pairs.at_home, self.scorer(pairs)
        logits[at_home, SAME] += loyalty
        usable = self._usable(pairs, np.flatnonzero(logits[:, SAME] > 0))
        placed[ends[at_home, 0]] = sigmoid(logits[at_home, PLACED])
        best = usable[_best(ends[usable, 0], logits[usable, SAME], len(homes))]
        placed[ends[best, 0]] = sigmoid(logits[best, PLACED])

        labels, staying, going = homes.copy(), ends[best[at_home[best]], 0], best[~at_home[best]]
        labels[movers] = count + movers
        labels[staying] = homes[staying]
        self._join(labels[parts.labels], ends[going] + (count, 0), logits[going, SAME], pairs, going)
        return placed

    def _usable(self, pairs: Pairs, places: np.ndarray) -> np.ndarray:
        """Those of the pairs at `places` that may be joined."""
        return places[SharedPhotos(*pairs.shared_photos(places)).weight < STRICT] if pairs.photos else places

    def _join(self, labels: np.ndarray, ends: np.ndarray, logits: np.ndarray, pairs: Pairs, places: np.ndarray) -> None:
        order = np.argsort(-logits, kind="stable") if pairs.photos else np.arange(len(ends))
        allowances = SharedPhotos(*pairs.shared_photos(places[order])).weight + UNSEEN_PHOTOS
        self._relabel(join(labels, ends[order], allowances, self.nodes.photos))

    def _relabel(self, labels: np.ndarray) -> None:
        self.clusters = self.singles  # frees the old centroids first
        self.clusters = self._grouped(labels)

    # What follows is how the agglomeration sees the set. On a part of a larger set it sees it differently.

    def _grouped(self, labels: np.ndarray) -> Groups:
        return make_groups(self.nodes.codes, renumber(labels), self.pool)

    def _nearest_centroids(self) -> tuple[np.ndarray, np.ndarray]:
        """The large clusters, and the clusters nearest to each."""
        large, centres = np.flatnonzero(self.clusters.sizes >= SEARCHED_SIZE), self.clusters.centres
        keys = roughly_nearest(take(centres, large), centres, CENTROID_NEIGHBOURS, 1024, self.pool, self.rng)
        return large, rows_of(keys)

    def _halves(self) -> np.ndarray:
        return halves(self.nodes.codes, self.clusters, self.pool)

    def _cohort(self) -> Cohort:
        return draw_cohort(self.nodes.codes, self.clusters, self.rng)

    def _state(self, moving: bool) -> State:
        return State(moving)

    def _describe(self, clusters: np.ndarray, parts: np.ndarray | None) -> GlobalFeatures:
        groups = clusters if parts is None else parts
        return describe_set(clusters, groups, self.nodes.impostor)

    def _measure(self, cohort: Cohort, groups: Groups, hints: np.ndarray, hint_rows: np.ndarray) -> Statistics:
        return measure(self.nodes.edges, self.clusters, cohort, groups, hints, hint_rows, self.pool)


def _best(owners: np.ndarray, scores: np.ndarray, count: int) -> np.ndarray:
    """For each owner that has any, the place of its highest score."""
    highest, places = np.full(count, -np.inf, np.float32), np.full(count, -1)
    np.maximum.at(highest, owners, scores)
    winners = np.flatnonzero(scores == highest[owners])
    places[owners[winners]] = winners
    return places[places >= 0]
