"""What the whole set looks like, as it is clustered so far. Every pair is scored against this."""

from typing import Any, NamedTuple

import numpy as np

from pairclust.compute.device import library_of
from pairclust.link.relational.links import spread
from pairclust.link.relational.statistics import Stats

SAMPLE = 2**13  # groups that are enough for any average
LARGE = 150  # clusters above this size look alike, so that none is stranger than those met in training
SIZE_STEPS = 8  # entries of `GlobalFeatures.below` for each factor of e in size
USUAL_DEVIATION, DEVIATIONS = 0.15, (0.08, 0.3)  # of the impostor distance, over its mean: typical, least and most
USUAL_SPREAD = 0.35  # of the impostor distance; it stands in until there are clusters
TAIL_RANGE, TAIL_STEPS = (-4.0, 0.5), 50  # of normalised distances, and entries of `GlobalFeatures.tails` for each 1
FEW = 30  # faces; in a set of about this size the embedder's own scale is evidence too


class Normaliser(NamedTuple):
    """Turns a distance into a logarithm that means the same under any embedder."""

    impostor: float  # the mean distance between different people
    deviation: float  # of that distance, over its mean; the fewer dimensions an embedder really uses, the larger

    def __call__(self, distance: Any) -> Any:
        logarithm = library_of(distance).log(distance.clip(min=0) * (1 / self.impostor) + 0.01)
        return logarithm * (USUAL_DEVIATION / self.deviation)


class GlobalFeatures(NamedTuple):
    normaliser: Normaliser
    within: float  # the typical distance inside a cluster
    below: np.ndarray  # the share of faces in clusters below each `size_step`
    tails: np.ndarray  # see `_tails`
    features: np.ndarray
    smallness: float  # the log of the set's mean distance, fading to 0 in a large set


def describe_set(clusters: np.ndarray, groups: np.ndarray, impostor: float) -> GlobalFeatures:
    """From the `Stats` of all clusters, and of the groups that are to be scored."""
    count, sizes = len(clusters), clusters[:, 0].astype(float)
    steps = np.bincount(size_step(sizes), sizes, size_step(np.array(LARGE)) + 1) / sizes.sum()
    below, log_sizes = np.cumsum(steps) - steps, np.arange(len(steps)) / SIZE_STEPS
    log_size = steps @ log_sizes

    some = _sample(clusters)
    between = 1 - float(np.mean(some.cohort_mean * some.length / some.size))
    impostor = max(between, impostor)
    trust = count / (count + 20) * (max(between, 0) / impostor) ** 4  # that the cohort shows impostors
    deviation = trust * float(np.median(some.cohort_deviation)) / impostor + (1 - trust) * USUAL_DEVIATION
    log = Normaliser(impostor, float(np.clip(deviation, *DEVIATIONS)))

    def typical(values: np.ndarray, weights: np.ndarray, prior: float) -> float:
        return float((values @ weights + prior) / (weights.sum() + 1))

    several, first, nearest = np.sqrt(some.size - 1), log(some.first), log(1 - some.linkage_1)
    within = typical(spread(some.size, some.length), several, USUAL_SPREAD * impostor)
    log_within = log(np.array(within))
    features = [
        np.log(log.deviation),
        np.log(max(between / impostor, 0.1)),
        np.log(min(count, 3000)) / 2,
        np.log(min(sizes.sum(), 300)) / 2,
        steps[0],
        log_size / 2,
        np.sqrt(steps @ (log_sizes - log_size) ** 2),
        log_within,
        typical(nearest, several, nearest.mean()),
        typical(nearest, some.size == 1, nearest.mean()),
        typical(first, some.size, first.mean()),
        typical(log(some.last), some.size, 0),
        np.std(log(some.last) - first),
        # Where many people are seen twice, many are seen once, and a lone face need not be a stray.
        np.log(((sizes == 1).sum() + 1) / (np.isin(sizes, (2, 3)).sum() + 1)) / 2,
        typical(log(1 - some.linkage_2) - nearest, some.size == 1, 0),
        np.sqrt(typical((log(spread(some.size, some.length)) - log_within) ** 2, several, 0.1)),
    ]
    smallness = float(np.log(max(between, 0.01)) * np.exp(-sizes.sum() / FEW))
    tails = _tails(_sample(groups), log)
    return GlobalFeatures(log, within, below.astype(np.float32), tails, np.array(features, np.float32), smallness)


def _sample(stats: np.ndarray) -> Stats:
    return Stats(*stats[:: len(stats) // SAMPLE + 1].T)


def _tails(groups: Stats, log: Normaliser) -> np.ndarray:
    """The log share of groups whose nearest cluster, and whose second nearest, is within each `tail_step`.

    The second nearest is nearly always someone else, so it shows how near an impostor comes in this very set.
    """
    width = int(tail_step(np.array(np.inf), np.array(0))) + 1
    tails = np.empty((2, 2, width), np.float32)
    for rank, linkage in enumerate((groups.linkage_1, groups.linkage_2)):
        counts = np.bincount(tail_step(log(1 - linkage), groups.size), minlength=2 * width).reshape(2, width)
        nearer = np.cumsum(counts, axis=1) - counts / 2
        tails[rank] = np.log((nearer + 0.5) / (counts.sum(axis=1, keepdims=True) + 1) + 0.002) / 2
    return tails.reshape(2, -1)


def tail_step(distance: Any, size: Any) -> Any:
    """The column of `GlobalFeatures.tails` for a normalised distance. Single faces and larger groups have their own."""
    xp, (low, high) = library_of(distance), TAIL_RANGE
    step = (distance.clip(low, high) - low) * TAIL_STEPS + (size > 1) * (int((high - low) * TAIL_STEPS) + 1)
    return xp.asarray(step, dtype=xp.int32)


def size_step(size: Any) -> Any:
    xp = library_of(size)
    return xp.asarray(xp.log(size.clip(max=LARGE)) * SIZE_STEPS, dtype=xp.int32)
