"""Rollouts (DAgger): the pairs that come up while the model so far links an episode, with their true answers."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from pairclust.compute import Pool
from pairclust.knn import Graph
from pairclust.knn.codes import encode
from pairclust.knn.graph import graph_of
from pairclust.link.constraints import SharedPhotos, shared_photos
from pairclust.link.contingency import Contingency
from pairclust.link.incremental import grow, link_all, recognise
from pairclust.link.model import Model
from pairclust.link.network import sigmoid
from pairclust.link.offset import find_offset, without
from pairclust.link.relational.agglomeration import Agglomeration
from pairclust.link.relational.edges import K
from pairclust.link.relational.method import prepare
from pairclust.link.relational.pairs import SAME, Nodes, Pairs, score_pairs
from pairclust.link.training.episodes import Episode
from pairclust.link.training.sources import log_uniform
from pairclust.progress import shown_by, track
from pairclust.settings import Search

CONSIDERED = 2**18  # pairs of one round
LIBRARY_SHARE, SMALLEST_LIBRARY = 0.2, 100  # of the episodes, which are met as an add and a search; and their faces
# An impostor distance that is estimated so many times too large is put right. From such episodes the pair scorer would
# learn to take any one person for a crowd.
MISJUDGED = 1.5
STAKES_POWER = 0.7  # below 1, so that a few merges of large clusters do not drown all else
# The pairs of a smaller episode weigh more, so that each episode counts.
USUAL_FACES, FEWEST_FACES, SIZE_POWER = 300, 20, 0.45
TINY, TINY_COST = 8, 6  # a set of about so few faces is often ambiguous, and a wrong merge then costs so much more
PHOTO_WEIGHT = 4  # of a pair that shares a photo; so few do that they would be too little to learn from
SEARCH_WEIGHT, STRANGER_COST = 4, 3  # a query is asked once, not in each round; and a wrong name is worse than none


class Samples(NamedTuple):
    features: np.ndarray
    targets: np.ndarray
    weights: np.ndarray


def gather(samples: Iterable[Samples]) -> Samples:
    return Samples(*map(np.concatenate, zip(*samples, strict=True)))


class Recorder:
    """A pair scorer that keeps a sample of what it is asked. Without layers it answers as a noisy oracle.

    Doubtful and weighty pairs are drawn more often, and the weights make up for it.
    """

    def __init__(self, truth: np.ndarray, model: Model, per_round: int, pool: Pool, rng: np.random.Generator) -> None:
        self.truth, self.model, self.per_round, self.pool, self.rng = truth, model, per_round, pool, rng
        self.samples: list[Samples] = []
        # The scorer must also meet the states that its mistakes lead to. And were every sure pair merged at once,
        # it would learn that a pair still apart must be two people.
        self.boldness, self.wobble, self.hesitation = rng.normal(0.2, 0.9), rng.uniform(0, 1), rng.uniform(-0.3, 0.3)
        # For the same reason, in some rollouts groups from this size up do not merge with each other for some rounds.
        self.held_size, self.held_rounds = log_uniform(2, 30, rng), int(rng.integers(-8, 6))

    def __call__(self, pairs: Pairs) -> np.ndarray:
        rng, total = self.rng, len(pairs)
        some = np.arange(0, total, total // CONSIDERED + 1 if self.model.layers else 1)
        targets, stakes = _answers(pairs, some, self.truth)
        if self.model.layers:
            logits = score_pairs(self.model, self.pool, pairs)
        else:
            logits = (7 * targets - 4.5 + rng.normal(0, 2, (total, 1))).astype(np.float32)
        said, wanted = logits[some, SAME], self.per_round * (SEARCH_WEIGHT if pairs.state.searching else 1)
        interest = stakes * (np.abs(sigmoid(said) - targets[:, SAME]) + sigmoid(-np.abs(said)) + 0.02)
        chance = np.minimum(interest * wanted / max(interest.sum(), 1e-9), 1)
        kept = np.flatnonzero(rng.random(len(chance)) < chance)
        share = total / max(len(some), 1) * (USUAL_FACES / max(len(self.truth), FEWEST_FACES)) ** SIZE_POWER
        weights = stakes[kept] / chance[kept] * share
        self.samples.append(Samples(pairs.features(some[kept]), targets[kept], weights.astype(np.float32)))

        logits[:, SAME] += self.boldness + rng.normal(0, self.wobble, total)
        if not pairs.state.moving:
            sizes = np.minimum(pairs.groups.sizes[pairs.ends[:, 0]], pairs.clusters.sizes[pairs.ends[:, 1]])
            held = (sizes >= self.held_size) & (len(self.samples) <= self.held_rounds)
            logits[held | (rng.random(len(pairs.groups.labels))[pairs.ends].min(axis=1) < self.hesitation)] = -np.inf
        return logits


def searched(episode: Episode) -> tuple[np.ndarray, Graph]:
    codes = encode(episode.embeddings, Pool())
    codes = without(find_offset(codes), codes, Pool())
    return codes, graph_of(codes, K, Search(), Pool())


def roll_out(
    make: Callable[[np.random.Generator], Episode],
    count: int,
    model: Model,
    per_round: int,
    pool: Pool,
    rng: np.random.Generator,
) -> list[Samples]:
    """Samples from linking `count` episodes with `model`, one episode a thread."""

    def one(rng: np.random.Generator) -> list[Samples]:
        with shown_by(None):
            return samples_of(make(rng), model, per_round, rng)

    visits = pool.here.map(one, (), ((child,) for child in rng.spawn(count)), count)
    return [part for samples in track(visits, "Mining", count) for part in samples]


def samples_of(episode: Episode, model: Model, per_round: int, rng: np.random.Generator) -> list[Samples]:
    if model.layers and len(episode.labels) >= SMALLEST_LIBRARY and rng.random() < LIBRARY_SHARE:
        return _as_library(episode, model, per_round, rng)
    no_tracks = np.full(len(episode.labels), -1)
    shots = prepare(*searched(episode), no_tracks, shared_photos(episode.photos, no_tracks), model, Search(), Pool())
    if shots.impostor > MISJUDGED * episode.impostor:
        shots = shots._replace(impostor=episode.impostor)
    return as_whole(shots, episode.labels, model, per_round, Pool(), rng)


def as_whole(
    shots: Nodes, labels: np.ndarray, model: Model, per_round: int, pool: Pool, rng: np.random.Generator
) -> list[Samples]:
    recorder = Recorder(labels, model, per_round, pool, rng)
    if len(shots.codes) > 1 and labels.max() >= 0:
        Agglomeration(shots, recorder, model.schedule, pool).run()
    return recorder.samples


def _as_library(episode: Episode, model: Model, per_round: int, rng: np.random.Generator) -> list[Samples]:
    """Most of the episode is linked first. The rest, some shots and some whole people, is searched for and added."""
    count, pool = len(episode.labels), Pool()
    share, newcomers = log_uniform(0.03, 0.4, rng), rng.uniform(0.1, 0.7)
    late = (rng.random(count) < share * (1 - newcomers))[episode.shots]
    late |= (rng.random(count) < share * newcomers)[episode.labels]
    order, known, no_tracks = np.argsort(late, kind="stable"), int((~late).sum()), np.full(count, -1)
    if not 2 * K < known < count:
        return []
    codes, photos = encode(episode.embeddings[order], pool), episode.photos[order]
    linked = link_all(codes[:known], np.arange(known), photos, no_tracks, model, Search(), pool)
    if len(linked.cells.members) <= K or linked.impostor > MISJUDGED * episode.impostor:
        return []
    recorder = Recorder(episode.labels[order], model, per_round, pool, rng)
    queries = known + np.unique(episode.shots[order[known:]], return_index=True)[1][:1024]
    searcher = Recorder(episode.labels[order[np.r_[:known, queries]]], model, per_round, pool, rng)
    recognise(linked, codes[:known], codes[queries], model, pool, searcher)
    grow(linked, codes, photos, no_tracks, model, Search(), pool, recorder, round(log_uniform(1, count, rng)))
    return searcher.samples + recorder.samples


def _answers(pairs: Pairs, at: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each pair the scorer's two targets, and how much the F-scores depend on getting it right."""
    faces, ends, own = np.flatnonzero((pairs.of_faces >= 0) & (truth >= 0)), pairs.ends[at], pairs.at_home[at]
    (groups, clusters), nodes, count = ends.T, pairs.of_faces[faces], len(pairs.groups.labels)
    ours, theirs = (Contingency(side.labels[nodes], truth[faces]) for side in (pairs.groups, pairs.clusters))

    def total(table: Contingency, values: np.ndarray) -> np.ndarray:
        return np.bincount(table.groups, values, count)

    a = total(ours, ours.counts)[groups]
    b = total(theirs, theirs.counts)[clusters] - own * a
    same = (ours.overlap(theirs, ends) - own * total(ours, ours.counts**2)[groups]) / np.maximum(a * b, 1)

    # One shot is rightly placed if its person then has the most faces there. Of several who tie, one counts.
    most, person = np.zeros((2, count), np.int64)
    np.maximum.at(most, theirs.groups, theirs.counts)
    person[ours.groups] = ours.values
    tied = total(theirs, theirs.counts == most[theirs.groups])[clusters] + ~own
    lead = theirs.count(clusters, person[groups]) + ~own * a - most[clusters]
    placed = np.where(lead == 0, 1 / np.maximum(tied, 1), lead > 0)
    targets = np.column_stack([same, np.where(pairs.groups.sizes[groups] == 1, placed, same)]).astype(np.float32)

    if pairs.state.searching:
        return targets, SEARCH_WEIGHT * np.where(same > 0.5, 1, STRANGER_COST) * (a * b > 0)
    sizes = np.bincount(truth[truth >= 0]).astype(float)
    bcubed, pairwise = 2 * a * b / np.maximum(a + b, 1), a * b / (sizes @ sizes / sizes.sum() + 5)
    together = SharedPhotos(*pairs.shared_photos(at)).weight > 0.5
    cost = np.where(same > 0.5, 1, 1 + TINY_COST * np.exp(-len(truth) / TINY))
    return targets, (bcubed + pairwise) ** STAKES_POWER * cost * np.where(together, PHOTO_WEIGHT, 1)
