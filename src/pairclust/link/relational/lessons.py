"""Training examples: the pairs that come up while a labelled set is clustered, with their true answers."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from pairclust.compute import Pool
from pairclust.link.census import Census
from pairclust.link.network import Layers, sigmoid
from pairclust.link.relational.method import Prepared
from pairclust.link.relational.pairs import SAME, Pairs, classify
from pairclust.link.relational.rounds import Rounds

CONSIDERED = 2**18  # pairs of one round


class Lessons(NamedTuple):
    features: np.ndarray
    targets: np.ndarray
    weights: np.ndarray


def gather(lessons: Iterable[Lessons]) -> Lessons:
    return Lessons(*map(np.concatenate, zip(*lessons, strict=True)))


def lessons_from(
    faces: Prepared, labels: np.ndarray, layers: Layers, per_round: int, pool: Pool, rng: np.random.Generator
) -> list[Lessons]:
    """Cluster `faces` with `layers`, or if there are none with a noisy oracle, and keep a sample of each round's pairs.

    Doubtful and weighty pairs are drawn more often, and the weights make up for it.
    """
    truth, lessons = np.full(len(faces.codes), -1, np.int32), []
    truth[faces.rows[labels >= 0]] = labels[labels >= 0]
    # The classifier must also meet the states that its mistakes lead to. And were every sure pair merged at once,
    # it would learn that a pair still apart must be two people.
    boldness, wobble, hesitation = rng.normal(0.2, 0.9), rng.uniform(0, 1), rng.uniform(-0.3, 0.3)

    def judge(pairs: Pairs) -> np.ndarray:
        total = len(pairs.places)
        some = np.arange(0, total, total // CONSIDERED + 1 if layers else 1)
        targets, stakes = _answers(pairs, pairs.places[some], truth)
        logits = (
            classify(layers, pairs, pool) if layers else (7 * targets - 4.5 + rng.normal(0, 2, (total, 1))).astype("f4")
        )
        said = logits[some, SAME]
        interest = stakes * (np.abs(sigmoid(said) - targets[:, SAME]) + sigmoid(-np.abs(said)) + 0.02)
        chance = np.minimum(interest * per_round / max(interest.sum(), 1e-9), 1)
        kept = np.flatnonzero(rng.random(len(chance)) < chance)
        weights = stakes[kept] / chance[kept] * total / max(len(some), 1) * min(1, (300 / len(truth)) ** 0.5)
        lessons.append(Lessons(pairs.features(pairs.places[some[kept]]), targets[kept], weights.astype(np.float32)))

        waiting = rng.random(len(truth))[pairs.ends(pairs.places)].min(axis=1) < hesitation * (not pairs.moving)
        logits[:, SAME] += boldness + rng.normal(0, wobble, total) - 20 * waiting
        return logits

    if len(truth) > 1 and truth.max() >= 0:
        Rounds(faces.codes, faces.edges, faces.scale.strangers, None, judge, pool).run()
    return lessons


def _answers(pairs: Pairs, places: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each pair the classifier's two targets, and how much the scores depend on getting it right."""
    ends = pairs.ends(places)
    (groups, clusters), own = ends.T, pairs.at_home(ends)
    ours, theirs = Census(pairs.groups.labels, truth), Census(pairs.clusters.labels, truth)

    def total(census: Census, values: np.ndarray) -> np.ndarray:
        return np.bincount(census.groups, values, len(truth))

    a = total(ours, ours.counts)[groups]
    b = total(theirs, theirs.counts)[clusters] - own * a
    same = (ours.overlap(theirs, ends) - own * total(ours, ours.counts**2)[groups]) / np.maximum(a * b, 1)

    # One face is rightly placed if its person then has the most faces there. Of several who tie, one counts.
    most = np.zeros(len(truth), np.int64)
    np.maximum.at(most, theirs.groups, theirs.counts)
    tied = total(theirs, theirs.counts == most[theirs.groups])[clusters] + ~own
    lead = theirs.count(clusters, truth[pairs.groups.leaders[groups]]) + ~own - most[clusters]
    placed = np.where(lead == 0, 1 / np.maximum(tied, 1), lead > 0)

    sizes = np.bincount(truth[truth >= 0]).astype(float)
    bcubed, pairwise = 2 * a * b / np.maximum(a + b, 1), a * b / (sizes @ sizes / sizes.sum() + 5)
    return np.column_stack([same, np.where(a == 1, placed, same)]).astype(np.float32), (bcubed + pairwise) ** 0.7
