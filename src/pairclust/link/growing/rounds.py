"""The relational method's rounds on a region. A closed cluster can be joined, but is not looked into."""

from functools import partial

import numpy as np

from pairclust.compute import Pool
from pairclust.knn.cells import centroids, group_by, renumber
from pairclust.knn.codes import decode, directions, empty_codes, take
from pairclust.knn.graph import graph_of
from pairclust.knn.keys import rows_of
from pairclust.knn.probe import nearest
from pairclust.link.growing.region import Region
from pairclust.link.growing.state import resized
from pairclust.link.join import PHOTO_PENALTY, Photos
from pairclust.link.model import Model
from pairclust.link.relational.cohort import SIZE, Cohort
from pairclust.link.relational.edges import Edges, K, describe_edges
from pairclust.link.relational.features import Scene, describe_scene
from pairclust.link.relational.halves import halves
from pairclust.link.relational.links import Groups
from pairclust.link.relational.pairs import Pairs, classify
from pairclust.link.relational.rounds import SCOUT_SIZE, SIGHTINGS, Rounds
from pairclust.link.relational.survey import P, Survey
from pairclust.settings import Search

FIRST_BAR, NEWCOMERS_BARS = 2.5, (4, 2.5, 1.5)


class Nodes:
    """Groups a region's nodes. Groups of open faces come first, and then one for each closed cluster, in order."""

    def __init__(self, region: Region, pool: Pool) -> None:
        self.pool, self.open = pool, len(region.rows)
        self.profiles = region.linked.summaries["profile"][region.closed]
        self.codes = empty_codes(self.open + len(region.closed), region.stored.shape[1])
        self.codes[: self.open] = region.codes_of(region.rows)
        self.codes[self.open :] = region.linked.centres[region.closed]
        self.sizes = np.r_[np.ones(self.open, int), region.linked.cells.sizes[region.closed]]

    def free(self, groups: Groups) -> int:
        """How many of `groups` hold no closed cluster."""
        return len(groups.lengths) - len(self.profiles)

    def grouped(self, labels: np.ndarray) -> Groups:
        """No two closed clusters may share a label. Each stands among the members once for each of its faces."""
        closed, labels = len(self.profiles), np.roll(renumber(np.roll(labels, -self.open)), self.open)
        count = int(labels.max()) + 1
        labels = (labels - np.int32(closed)) % np.int32(count)
        members = group_by(labels, count).members
        starts = np.r_[0, np.cumsum(np.bincount(labels, self.sizes).astype(int))]
        return Groups(labels, np.repeat(members, self.sizes[members]), starts, *self._centres(labels, count))

    def _centres(self, labels: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        free = count - len(self.profiles)
        used, places = np.unique(labels[: self.open], return_inverse=True)
        parts, weights = centroids(self.codes, group_by(places, len(used)), self.pool)
        centres = empty_codes(count, self.codes.shape[1])
        centres[:free], centres[free:] = parts[:free], self.codes[self.open :]
        lengths, joined = np.r_[weights[:free], self.profiles[:, P.length]], used[free:]
        sums = decode(parts[free:]) * weights[free:, None] + decode(centres[joined]) * lengths[joined, None]
        centres[joined], lengths[joined] = directions(sums)
        return centres, lengths


class RegionRounds(Rounds):
    """The scale, the scene and the cohort are those of the whole set."""

    steps = "scout", 1, "halves", 0.3, "halves", 0, "faces"  # fewer, since most faces start in their clusters

    def __init__(self, region: Region, edges: Edges, photos: Photos | None, model: Model, pool: Pool) -> None:
        linked, self.nodes = region.linked, Nodes(region, pool)
        judge = partial(classify, model.layers, pool=pool)
        super().__init__(self.nodes.codes, edges, linked.unit, photos, judge, pool)
        cells, live = linked.cells, np.flatnonzero(linked.cells.sizes)
        self.far = linked.summaries["profile"][np.setdiff1d(live, np.r_[region.closed, region.opened], True)]
        drawn = self.rng.choice(live, min(len(live), SIZE), replace=False)
        strangers_faces = cells.members[self.rng.integers(cells.starts[drawn], cells.starts[drawn + 1])]
        self.cohort_codes, self.cohort_nodes = region.codes_of(strangers_faces), region.nodes[strangers_faces]

    def resume(self, homes: np.ndarray) -> None:
        """Start with the first open faces in these clusters. The fresh ones join those, or gather as new people."""
        self._relabel(np.r_[len(self.codes) + homes, len(homes) : len(self.codes)])
        self.merge(FIRST_BAR)
        labels, fresh = self.clusters.labels, np.arange(len(homes), self.nodes.open)
        newcomers = fresh[~np.isin(labels[fresh], np.delete(labels, fresh))]
        if len(newcomers) > 1:
            labels = labels.copy()
            labels[newcomers] = len(labels) + self._on_their_own(newcomers)
            self._relabel(labels)

    def _on_their_own(self, faces: np.ndarray) -> np.ndarray:
        """First clusters for `faces`, taken as a set of their own. The later steps check those against the whole.

        In a set that is all but clustered, the classifier takes faces that are still alone for different people. It
        would leave a new person in pieces.
        """
        codes, photos = take(self.codes, faces), self.photos
        if photos:
            among = np.isin(photos.faces, faces)
            photos = Photos(np.searchsorted(faces, photos.faces[among]), photos.numbers[among]) if among.any() else None
        graph = graph_of(codes, K, Search(), self.pool)
        edges = describe_edges(graph.ids, graph.similarities, self.pool)

        def judge(pairs: Pairs) -> np.ndarray:
            """So few faces make it surer than it should be, and it must not outweigh a shared photo."""
            return self.judge(pairs).clip(max=PHOTO_PENALTY if photos else np.inf)

        rounds = Rounds(codes, edges, self.strangers, photos, judge, self.pool)
        rounds.steps = NEWCOMERS_BARS
        return rounds.run()[0]

    def _grouped(self, labels: np.ndarray) -> Groups:
        return self.nodes.grouped(labels)

    def _free(self, groups: Groups) -> Groups:
        free, (labels, members, starts, centres, lengths) = self.nodes.free(groups), groups
        return Groups(labels, members[: starts[free]], starts[: free + 1], centres[:free], lengths[:free])

    def _sight(self) -> tuple[np.ndarray, np.ndarray]:
        large, centres = np.flatnonzero(self._free(self.clusters).sizes >= SCOUT_SIZE), self.clusters.centres
        return large, rows_of(nearest(take(centres, large), centres, SIGHTINGS, self.pool, "Linking"))

    def _halves(self) -> np.ndarray:
        free = self._free(self.clusters)
        return halves(self.codes, free, self.pool) if len(free.lengths) else self.clusters.labels

    def _cohort(self) -> Cohort:
        labels = np.where(self.cohort_nodes < 0, len(self.codes), self.clusters.labels[self.cohort_nodes])
        order = np.argsort(labels, kind="stable")
        return Cohort(take(self.cohort_codes, order), labels[order].astype(np.int64))

    def _scene(self, profiles: np.ndarray) -> Scene:
        return describe_scene(np.vstack([profiles, self.far]), self.strangers)

    def _survey(self, cohort: Cohort, groups: Groups, hints: np.ndarray, hint_rows: np.ndarray) -> Survey:
        free = self.nodes.free(groups)
        profiles, partners, links = super()._survey(cohort, self._free(groups), hints, hint_rows)
        rest = resized(self.nodes.profiles, groups.sizes[free:], groups.lengths[free:])
        nobody = np.full((len(rest), partners.shape[1]), -1, np.int32)
        return Survey(np.vstack([profiles, rest]), np.vstack([partners, nobody]), links)

    def _move(self, parts: Groups, movers: np.ndarray, loyalty: float) -> np.ndarray:
        return super()._move(parts, movers[movers < self.nodes.free(parts)], loyalty)

    def _ask(
        self, groups: Groups, seen: Survey, profiles: np.ndarray, asked: np.ndarray, bar: float, loyalty: float = 0
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A closed cluster takes in only smaller groups. So it never moves, and its profile still describes it."""
        ends, logits, usable = super()._ask(groups, seen, profiles, asked, bar, loyalty)
        group, cluster = ends[usable].T
        allowed = (cluster < self.nodes.free(self.clusters)) | (groups.sizes[group] < self.clusters.sizes[cluster])
        return ends, logits, usable[allowed]
