"""The classifier's input: how a group of faces relates to a cluster, and what the whole set looks like.

Most features are logarithms of ratios of distances. A mean vector that an embedder adds to all its faces scales
every distance alike, so it leaves them unchanged. A change to any feature needs a new model format.
"""

from typing import Any, NamedTuple

import numpy as np

from pairclust.compute.device import library_of
from pairclust.link.relational.edges import K
from pairclust.link.relational.links import Link
from pairclust.link.relational.survey import RANKED, Profile

SIZE_STEPS = 8  # entries of `Scene.below` for each factor of e in size
LARGE = 150  # clusters above this size look alike, so that none is stranger than those met in training
USUAL_DEVIATION = 0.15
SCENE_FEATURES = 13  # the last of a pair's features


class Ruler(NamedTuple):
    """Turns a distance into a logarithm that means the same under any embedder."""

    unit: float  # the mean distance between strangers
    deviation: float  # of that distance, over `unit`; the fewer dimensions an embedder really uses, the larger

    def __call__(self, distance: Any) -> Any:
        return library_of(distance).log(distance.clip(min=0) * (1 / self.unit) + 0.01) * (
            USUAL_DEVIATION / self.deviation
        )


class Scene(NamedTuple):
    """The set as it is clustered so far."""

    ruler: Ruler
    within: float  # the typical distance inside a cluster
    below: np.ndarray  # the share of faces in clusters below each log size
    features: np.ndarray


def describe_scene(profiles: np.ndarray, strangers: float) -> Scene:
    """`profiles` are those of all clusters, and `strangers` is the gauge's distance."""
    count, sizes = len(profiles), profiles[:, 0].astype(float)
    steps = np.bincount(_size_step(sizes), sizes, _size_step(np.array(LARGE)) + 1) / sizes.sum()
    below, log_sizes = np.cumsum(steps) - steps, np.arange(len(steps)) / SIZE_STEPS
    log_size = steps @ log_sizes

    some = Profile(*profiles[:: count // 2**13 + 1].T)
    between = 1 - float(np.mean(some.cohort_mean * some.length / some.size))
    unit = max(between, strangers)
    trust = count / (count + 20) * (max(between, 0) / unit) ** 4  # that the cohort shows strangers
    deviation = trust * float(np.median(some.cohort_deviation)) / unit + (1 - trust) * USUAL_DEVIATION
    log = Ruler(unit, min(max(deviation, 0.08), 0.3))

    def typical(values: np.ndarray, weights: np.ndarray, prior: float) -> float:
        return float((values @ weights + prior) / (weights.sum() + 1))

    several, first, nearest = np.sqrt(some.size - 1), log(some.first), log(1 - some.linkage_1)
    within = typical(_within(some.size, some.length), several, 0.35 * unit)
    features = [
        np.log(log.deviation),
        np.log(max(between / unit, 0.1)),
        np.log(min(count, 3000)) / 2,
        np.log(min(sizes.sum(), 300)) / 2,
        steps[0],
        log_size / 2,
        np.sqrt(steps @ (log_sizes - log_size) ** 2),
        log(np.array(within)),
        typical(nearest, several, nearest.mean()),
        typical(nearest, some.size == 1, nearest.mean()),
        typical(first, some.size, first.mean()),
        typical(log(some.last), some.size, 0),
        np.std(log(some.last) - first),
    ]
    return Scene(log, within, below.astype(np.float32), np.array(features, np.float32))


def _size_step(size: Any) -> Any:
    xp = library_of(size)
    return xp.asarray(xp.log(size.clip(max=LARGE)) * SIZE_STEPS, dtype=xp.int32)


def _within(size: Any, length: Any) -> Any:
    """The mean distance between two faces of a group, and 0 for one face."""
    return (size - length) * (size + length) / (size * (size - 1)).clip(min=1)


def _other(value: Any, best: Any, second: Any) -> Any:
    """The best of a ranking without the entry `value`."""
    return library_of(value).where(abs(value - best) <= 1e-5 * abs(best), second, best)


def doubt(a: Profile, link: Link, wary: np.ndarray, scene: Scene) -> np.ndarray:
    """What to take from the logit of two sides that lie far apart for the spread of the tighter one.

    The classifier can take relatives for one person's looks, and then goes on merging. So where `wary` is set, larger
    sides need more proof. Sizeable ones that are far apart for the embedder too are never one person.
    """
    distance, smaller = 1 - link.cosine * (a.length * link.length / (a.size * link.size)), np.minimum(a.size, link.size)
    spread = np.minimum(_within(a.size, a.length), _within(link.size, link.length)).clip(min=scene.within)
    plainly_apart = (smaller >= 5) & (distance > 1.6 * spread) & (distance > 0.62 * scene.ruler.unit)
    proof = (3 * np.log(smaller.clip(24, 160) / 24) * (distance / spread - 1.2)).clip(0, 2.5)
    return np.where(plainly_apart, np.inf, wary * proof)


def pair_features(a: Profile, b: Profile, link: Link, moving: bool, own: Any, scene: Scene) -> Any:
    """Features (pairs x F) of groups `a` and clusters `b`. `own` is set where `a` is a part of `b`.

    The columns are float32 arrays of NumPy or of PyTorch, and so is the result.
    """
    xp, b = library_of(own), b._replace(size=link.size, length=link.length)
    below, overall = (xp.asarray(array, device=own.device) for array in (scene.below, scene.features))
    log, (unit, usual) = scene.ruler, scene.ruler
    linkage = link.cosine * (a.length * b.length / (a.size * b.size))
    apart, centres = log(1 - linkage), log(1 - link.cosine)
    best = xp.where(link.edges > 0, log(1 - link.best_similarity), log(a.last))
    withins = [xp.where(side.size > 1, _within(side.size, side.length), scene.within) for side in (a, b)]
    smaller = xp.minimum(a.size, b.size)
    columns = [
        apart,
        centres,
        best,
        best - apart,
        (1 - linkage - (withins[0] + withins[1]) / 2) * (USUAL_DEVIATION / usual / unit),
        apart - float(log(np.array(scene.within))),
        xp.sqrt(link.edges / (a.size * b.size.clip(max=K))),
        xp.sqrt(link.mutual_flow / smaller),
        link.senders / a.size,
        link.shared / (link.flow + 1e-6),
        link.best_shared,
        xp.log1p(link.rival_size.clip(max=LARGE)) / 2,
        log(1 - link.rival_cosine) - centres,
        below[_size_step(a.size + b.size)],
        own,
        xp.full_like(apart, moving),
    ]
    for side, far, flow, within in (a, b, link.flow, withins[0]), (b, a, link.inflow, withins[1]):
        rival = _other(link.cosine, side.cosine_1, side.cosine_2)
        second = xp.where(link.cosine >= side.cosine_2 - 1e-5, side.cosine_3, side.cosine_2)
        rival_flow = _other(flow, side.flow_1, side.flow_2)
        deviation = side.cohort_deviation + 0.15 * usual * unit
        columns += [
            xp.log(side.size.clip(max=LARGE)) / 2,
            1 / side.size,
            below[_size_step(side.size)],
            log(within) - apart,
            *(log(radius) - best for radius in (side.first, side.fourth, side.twelfth, side.last)),
            *(log(1 - cosine) - centres for cosine in (rival, second, side.cosine_5, side.cosine_9, side.cosine_17)),
            log(1 - _other(linkage, side.linkage_1, side.linkage_2)) - apart,
            xp.log1p(side.around.clip(max=RANKED)),
            log(1 - side.cohort_mean * side.length / side.size),
            xp.log(deviation / (usual * unit)),
            xp.arcsinh((link.cosine * far.length / far.size - side.cohort_mean) / (4 * deviation)),
            side.inner_flow / side.size,
            side.inner_shared / (side.inner_flow + 1e-6),
            xp.sqrt(side.inflow / side.size),
            xp.sqrt(flow / side.size),
            flow / (xp.maximum(side.size - side.inner_flow, flow) + 0.05),
            xp.log((flow + 0.01) / (rival_flow + 0.01)) / 2,
        ]
    return xp.concatenate([xp.stack(columns), xp.broadcast_to(overall[:, None], (len(overall), len(own)))]).T
