"""Clustering in rounds: clusters merge while the bar falls, and halves and single faces get the chance to leave."""

from collections.abc import Callable

import numpy as np

from pairclust.compute import Pool
from pairclust.knn.cells import renumber
from pairclust.knn.codes import take
from pairclust.knn.keys import rows_of
from pairclust.knn.partition import roughly_nearest
from pairclust.link.join import PHOTO_PENALTY, Photos, join
from pairclust.link.network import sigmoid
from pairclust.link.relational.cohort import Cohort, draw_cohort
from pairclust.link.relational.edges import Edges
from pairclust.link.relational.features import Scene, describe_scene
from pairclust.link.relational.halves import halves
from pairclust.link.relational.links import Groups, make_groups
from pairclust.link.relational.pairs import PLACED, SAME, Pairs
from pairclust.link.relational.survey import PARTNERS, P, Survey, survey
from pairclust.progress import shown_by, track

SCOUT_SIZE = 6  # a cluster this large may have no edge that leaves it, so its centroid is searched for
SIGHTINGS = 24
SURE = 3.0  # the logit from which a cluster may join one that is itself joining a third
LOYALTY = 0.7  # added to the logit that a single face stays where it is

Judge = Callable[[Pairs], np.ndarray]  # logits, pairs x 2


class Rounds:
    """The state of one clustering. `strangers` is the gauge's distance."""

    # A number is the bar of a round of merges.
    steps: tuple[float | str, ...] = (
        4,
        2.5,
        "scout",
        1.5,
        "halves",
        0.7,
        "scout",
        0.3,
        "halves",
        0,
        "halves",
        0,
        "faces",
    )

    def __init__(
        self, codes: np.ndarray, edges: Edges, strangers: float, photos: Photos | None, judge: Judge, pool: Pool
    ) -> None:
        self.codes, self.edges, self.strangers = codes, edges, strangers
        self.photos, self.judge, self.pool = photos, judge, pool
        self.rng = np.random.default_rng(0)
        self.faces = self.clusters = self._grouped(np.arange(len(codes), dtype=np.int32))
        self.confidence = np.ones(len(codes), np.float32)
        # A face from each large cluster, and faces from the clusters nearest to that one.
        self.scouts, self.sightings = np.empty(0, np.int32), np.empty((0, 0), np.int32)

    def run(self) -> tuple[np.ndarray, np.ndarray]:
        """Each face's cluster, and the probability that it is that cluster's main person."""
        others = {"scout": self.scout, "halves": self.move_halves, "faces": self.move_faces}
        for step in track(self.steps, "Linking", len(self.steps)):
            with shown_by(None):
                others[step]() if isinstance(step, str) else self.merge(step)
        return self.clusters.labels, self.confidence

    def merge(self, bar: float) -> None:
        """Join each cluster to its most probable larger partner, if the logit is above `bar`."""
        seen = self.survey_clusters()[1]
        count, partners = len(seen.partners), seen.partners
        standing = np.empty(count, np.int32)
        standing[np.lexsort((-seen.profiles[:, P.fourth], seen.profiles[:, P.size]))] = np.arange(count)
        asked = partners >= 0
        for column, others in enumerate(partners.T):  # of two that name each other, the smaller asks
            larger = np.flatnonzero(standing[others] < standing)
            asked[larger, column] &= (partners[others[larger]] != larger[:, None]).all(axis=1)
        ends, logits, usable = self._ask(self.clusters, seen, seen.profiles, asked, bar)
        ends, logits = ends[usable], logits[usable, SAME]
        ends = np.where(standing[ends[:, :1]] < standing[ends[:, 1:]], ends, ends[:, ::-1])
        best = _best(ends[:, 0], logits, count)
        leaving = np.zeros(count, bool)
        leaving[ends[best, 0]] = True
        best = best[~leaving[ends[best, 1]] | (logits[best] > SURE)]
        self._relabel(join(self.clusters.labels, ends[best], logits[best] - bar, self.photos))

    def move_halves(self) -> None:
        parts = self._grouped(self._halves())
        homes = self.clusters.labels[parts.leaders]
        smaller = _best(homes, -parts.sizes.astype(np.float32), len(self.clusters.lengths))
        self._move(parts, smaller[parts.sizes[smaller] < self.clusters.sizes[homes[smaller]]], 0)

    def move_faces(self) -> None:
        movers = np.flatnonzero(self.clusters.sizes[self.clusters.labels] > 1)
        placed = self._move(self.faces, movers, LOYALTY)
        self.confidence = np.where(self.clusters.sizes[self.clusters.labels] > 1, placed, np.float32(1))

    def scout(self) -> None:
        (large, near), faces = self._sight(), self.clusters.leaders
        self.scouts, self.sightings = faces[large], faces[np.where(near < 0, large[:, None], near)]

    def _move(self, parts: Groups, movers: np.ndarray, loyalty: float) -> np.ndarray:
        """Let each of the parts `movers` stay, join another cluster or stand alone. Returns P(placed) for each part."""
        placed = np.ones(len(parts.lengths), np.float32)
        if not len(movers):
            return placed
        cohort, around = self.survey_clusters()
        homes, count = self.clusters.labels[parts.leaders], len(around.partners)
        seen = self._survey(cohort, parts, around.partners, homes)
        asked = np.zeros(seen.partners.shape, bool)
        asked[movers] = ((seen.partners == homes[:, None]) | ((seen.partners >= 0) & (np.arange(PARTNERS) < 2)))[movers]
        ends, logits, usable = self._ask(parts, seen, around.profiles, asked, 0, loyalty)
        at_home = ends[:, 1] == homes[ends[:, 0]]
        placed[ends[at_home, 0]] = sigmoid(logits[at_home, PLACED])
        best = usable[_best(ends[usable, 0], logits[usable, SAME], len(homes))]
        placed[ends[best, 0]] = sigmoid(logits[best, PLACED])

        labels, staying, going = homes.copy(), ends[best[at_home[best]], 0], best[~at_home[best]]
        labels[movers] = count + movers
        labels[staying] = homes[staying]
        self._relabel(join(labels[parts.labels], ends[going] + (count, 0), logits[going, SAME], self.photos))
        return placed

    def survey_clusters(self) -> tuple[Cohort, Survey]:
        clusters, cohort = self.clusters, self._cohort()
        hints = np.vstack([clusters.labels[self.sightings], np.full(self.sightings.shape[1], -1, np.int32)])
        hint_rows = np.full(len(clusters.lengths), -1, np.int32)
        hint_rows[clusters.labels[self.scouts]] = np.arange(len(self.scouts))
        return cohort, self._survey(cohort, clusters, hints, hint_rows)

    def _ask(
        self, groups: Groups, seen: Survey, profiles: np.ndarray, asked: np.ndarray, bar: float, loyalty: float = 0
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The pairs `asked`, their logits, and which of them clear the bar and the photos that they share."""
        pairs = Pairs(groups, self.clusters, seen, profiles, self._scene(profiles), np.flatnonzero(asked))
        ends, logits = pairs.ends(pairs.places), self.judge(pairs)
        if loyalty:
            logits[pairs.at_home(ends), SAME] += loyalty
        usable = np.flatnonzero(logits[:, SAME] > bar)
        sizeable = usable[groups.sizes[ends[usable, 0]] > 1]
        logits[sizeable, SAME] -= pairs.doubt(pairs.places[sizeable])
        usable = usable[logits[usable, SAME] > bar]
        if self.photos:
            ours, theirs = self.photos.census(groups.labels), self.photos.census(self.clusters.labels)
            shared = ours.overlap(theirs, ends[usable], distinct=True) * ~pairs.at_home(ends[usable])
            usable = usable[logits[usable, SAME] - PHOTO_PENALTY * shared > bar]
        return ends, logits, usable

    def _relabel(self, labels: np.ndarray) -> None:
        self.clusters = self.faces  # frees the old centroids first
        self.clusters = self._grouped(labels)

    # What follows is how the rounds see the set. Rounds on a part of a larger set see it differently.

    def _grouped(self, labels: np.ndarray) -> Groups:
        return make_groups(self.codes, renumber(labels), self.pool)

    def _sight(self) -> tuple[np.ndarray, np.ndarray]:
        """The large clusters, and the clusters nearest to each."""
        large, centres = np.flatnonzero(self.clusters.sizes >= SCOUT_SIZE), self.clusters.centres
        return large, rows_of(roughly_nearest(take(centres, large), centres, SIGHTINGS, 1024, self.pool, self.rng))

    def _halves(self) -> np.ndarray:
        return halves(self.codes, self.clusters, self.pool)

    def _cohort(self) -> Cohort:
        return draw_cohort(self.codes, self.clusters, self.rng)

    def _scene(self, profiles: np.ndarray) -> Scene:
        return describe_scene(profiles, self.strangers)

    def _survey(self, cohort: Cohort, groups: Groups, hints: np.ndarray, hint_rows: np.ndarray) -> Survey:
        return survey(self.edges, self.clusters, cohort, groups, hints, hint_rows, self.pool)


def _best(owners: np.ndarray, scores: np.ndarray, count: int) -> np.ndarray:
    """For each owner that has any, the place of its highest score."""
    highest, places = np.full(count, -np.inf, np.float32), np.full(count, -1)
    np.maximum.at(highest, owners, scores)
    winners = np.flatnonzero(scores == highest[owners])
    places[owners[winners]] = winners
    return places[places >= 0]
