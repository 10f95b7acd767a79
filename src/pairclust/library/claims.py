"""Whether the rest of a cluster follows the pinned faces in it. A person's pins in one cluster are a claim to it.

A correction is the user's word about faces that they have seen. A label is limited evidence, since labels come in bulk
and some are wrong. So a claim by labels is weighed against the stronger claims that it contradicts, and against the
pair scorer's logit. All evidence here is in log odds, and the frames of a track count once.
"""

from typing import TYPE_CHECKING

import numpy as np

from pairclust.library.models import model_of
from pairclust.library.roll import NOBODY, Roll
from pairclust.library.sharing import share_out

if TYPE_CHECKING:
    from pairclust.link.relational.comparison import Comparison

# The weights of pins. The faces that were confirmed along with a person share a weight of 1, with at most SHARED each.
# A weight of 0 pins nothing: that face only followed others, and `before` is kept for undoing.
LABELLED = 2.0  # by an input, and no correction has touched its person since; only such a pin gives way to a label
POINTED_AT = 1.0
VOUCHED_FOR = 0.75  # labelled, and then confirmed along with its person
SHARED = 0.5

# A claim by corrections holds if its faces weigh this much, or are this share of the cluster, or this many.
# One face that was swept up when a large person was named must not hand that name to its true owner's cluster.
CLAIM, CLAIMING_FACES = 0.3, 3

SLIPS = 0.1  # the wrong labels to expect for each right one; it is high, because one confusion tends to be repeated
# The most that the scorer can count against labels. It cannot tell a stranger from a childhood or a mask, so its
# no is trusted only to ten to one. That is just less than one label weighs against one other.
MOST_DOUBT = np.log(10)
COINCIDENCE = np.log(50)  # that a wrong label should fall on this very cluster, of all that it could have been


def evidence(labels: np.ndarray, against: np.ndarray) -> np.ndarray:
    """How unlikely so many wrong `labels` are beside so many right ones, if their number has a geometric law."""
    return labels * np.log1p(1 / (SLIPS * against.clip(min=1)))


class Claims:
    """Each array has an entry a claim, in the order of the clusters. `of_pins` has the claim of each of `pinned`."""

    def __init__(self, roll: Roll, weights: np.ndarray) -> None:
        self.roll, self.pinned = roll, np.flatnonzero((weights > 0) & (roll.people != NOBODY))
        pinned, weights, shots = self.pinned, weights[self.pinned], _first_of_track(roll.tracks)
        keys, self.of_pins = np.unique(_keys(roll.clusters[pinned], roll.people[pinned]), return_inverse=True)
        self.clusters, self.people = np.divmod(keys, 2**32)
        self.shots = np.bincount(np.unique(_keys(self.of_pins, shots[pinned])) >> 32)

        labelled = np.isin(weights, (LABELLED, VOUCHED_FOR))
        weight, count = (np.bincount(self.of_pins, column * ~labelled) for column in (weights, 1))
        faces = np.bincount(roll.clusters[roll.present])[self.clusters]
        self.corrected = (weight >= CLAIM) | (count >= np.minimum(CLAIM * faces, CLAIMING_FACES))
        self.labelled = (np.bincount(self.of_pins, labelled) > 0) & ~self.corrected
        # Where most of a cluster has the label, little is left to hand over, and new faces should find the name.
        whole = (
            2 * self.shots > np.bincount(roll.clusters[roll.present & (shots == np.arange(len(roll)))])[self.clusters]
        )

        everyone = self.corrected | self.labelled
        self.rivals = _strongest_other(self.clusters, self.shots, everyone)  # the claim of another name, or -1
        against = self._shots_of(self.rivals)
        credible = self.corrected | (self.labelled & (evidence(self.shots, against) > MOST_DOUBT))
        elsewhere = self._shots_of(_strongest_other(self.people, self.shots, credible))
        self.outlying = self.labelled & ~whole & (elsewhere >= self.shots)  # its name is as much at home elsewhere
        self.support = np.where(self.outlying, evidence(self.shots, elsewhere + against), np.inf)
        if self.outlying.any() and (roll.tracks >= 0).any():
            self.support[self.outlying & self._seen_together(credible | self.outlying)] = np.finfo(np.float32).min

    def upheld(self, open_: np.ndarray) -> np.ndarray:
        """Which claims hold. Only those to the clusters `open_` are worth the scorer's time."""
        matters, holding = np.isin(self.clusters, open_), self._undoubted()
        doubtful = np.flatnonzero(self.labelled & ~holding & matters)
        holding[doubtful] = self._resemblance(doubtful, holding) + self.support[doubtful] > 0

        rivals = _strongest_other(self.clusters, self.shots, holding)
        support = evidence(self.shots, self._shots_of(rivals))
        doubtful = np.flatnonzero(holding & self.labelled & (support <= MOST_DOUBT) & matters)
        holding[doubtful] = support[doubtful] > self._unity(doubtful, rivals[doubtful], holding)
        return holding

    def unlike(self, claims: np.ndarray) -> np.ndarray:
        """Marks those of `claims` that would fall if the scorer's no were trusted without limit."""
        claims, marked = claims[self.outlying[claims]], np.zeros(len(self.clusters), bool)
        marked[claims] = self._resemblance(claims, self._undoubted()) + self.support[claims] <= 0
        return marked

    def _undoubted(self) -> np.ndarray:
        return (self.corrected | self.labelled) & (self.support > MOST_DOUBT)

    def _resemblance(self, claims: np.ndarray, holding: np.ndarray) -> np.ndarray:
        """The log odds that the cluster of each of `claims` shows its person, who has the clusters `holding`."""
        odds = np.full(len(claims), -np.inf)
        if len(claims):
            (pairs, logits), best = _compare(self.roll, self.roll.clusters, self.clusters[claims]), {}
            owners: dict[int, list[int]] = {}
            for cluster, person in zip(self.clusters[holding].tolist(), self.people[holding].tolist(), strict=True):
                owners.setdefault(cluster, []).append(person)
            for (first, second), logit in zip(pairs.tolist()[::-1], logits.tolist()[::-1], strict=True):
                for ours, theirs in (first, second), (second, first):
                    best.update({(ours, person): logit for person in owners.get(theirs, ())})
            asked = zip(self.clusters[claims].tolist(), self.people[claims].tolist(), strict=True)
            odds[:] = [best.get(claim, -np.inf) for claim in asked]
        return odds + COINCIDENCE

    def _unity(self, claims: np.ndarray, rivals: np.ndarray, holding: np.ndarray) -> np.ndarray:
        """The logit that the parts which `claims` and their `rivals` would get of their cluster are one person."""
        if not len(claims):
            return np.empty(0)
        roll, first = self.roll, int(self.roll.clusters.max()) + 1
        anchors = np.full(len(roll), -1)
        anchors[self.pinned] = np.where(holding[self.of_pins], self.of_pins, -1)
        faces = np.flatnonzero(np.isin(roll.clusters, self.clusters[claims]))
        parts = roll.clusters.copy()
        parts[faces] = first + share_out(roll, faces, anchors[faces], roll.clusters[faces])
        pairs, logits = _compare(roll, parts, first + np.r_[claims, rivals])
        found = dict(zip(map(tuple, (pairs - first).tolist()), logits.tolist(), strict=True))
        return np.array([found.get(tuple(pair), -np.inf) for pair in np.sort(np.c_[claims, rivals]).tolist()])

    def _seen_together(self, among: np.ndarray) -> np.ndarray:
        """Marks the claims `among` these whose cluster shares a frame with another that is claimed for its person."""
        from pairclust.link.constraints import shared_photos

        photos, marked = shared_photos(self.roll.photos, self.roll.tracks), np.zeros(len(among), bool)
        if frames := photos and photos.frames():
            table, claims = frames.by_group(self.roll.clusters), np.flatnonzero(among)
            places, cells = table.cells_of(self.clusters[claims])
            keys = _keys(self.people[claims[places]], table.values[cells])
            _, kinds, counts = np.unique(keys, return_inverse=True, return_counts=True)
            marked[claims[places[counts[kinds] > 1]]] = True
        return marked

    def _shots_of(self, claims: np.ndarray) -> np.ndarray:
        return np.append(self.shots, 0)[claims]


def _first_of_track(tracks: np.ndarray) -> np.ndarray:
    """For each face the first of its track, or itself."""
    faces, tracked = np.arange(len(tracks)), np.flatnonzero(tracks >= 0)
    _, firsts, places = np.unique(tracks[tracked], return_index=True, return_inverse=True)
    faces[tracked] = tracked[firsts][places]
    return faces


def _keys(high: np.ndarray, low: np.ndarray) -> np.ndarray:
    return high.astype(np.int64) << 32 | low


def _strongest_other(groups: np.ndarray, strengths: np.ndarray, among: np.ndarray) -> np.ndarray:
    """For each entry, the place of the strongest other one of its group that is `among` those given, or -1."""
    order = np.flatnonzero(among)[np.lexsort((-strengths[among], groups[among]))]
    places, owners = np.r_[order, -1, -1], np.r_[groups[order], -1, -1]
    at = np.searchsorted(groups[order], groups)
    at += places[at] == np.arange(len(groups))
    return np.where(owners[at] == groups, places[at], -1)


def _compare(roll: Roll, labels: np.ndarray, wanted: np.ndarray) -> Comparison:
    from pairclust.library.linking import small_pool
    from pairclust.link.relational.comparison import compare_clusters
    from pairclust.settings import Compute

    codes, model = roll.store.array("embeddings"), model_of(roll.store)
    with small_pool(Compute(threads=1)) as pool:  # which is within any limit that the user has set
        return compare_clusters(codes, labels, model, pool, photos=roll.photos, tracks=roll.tracks, wanted=wanted)
