"""The pair scorer's input: how a group of shots relates to a cluster.

Most features are logarithms of ratios of distances. A mean vector that an embedder adds to all its faces scales
every distance alike, so it leaves them unchanged. A change to any feature needs a new model format and a migration.
The columns are float32 arrays of NumPy or of PyTorch, and so is the result.
"""

from typing import Any, NamedTuple

from pairclust.compute.device import library_of
from pairclust.link.constraints import SharedPhotos
from pairclust.link.relational.edges import K
from pairclust.link.relational.global_features import LARGE, USUAL_DEVIATION, GlobalFeatures, size_step, tail_step
from pairclust.link.relational.links import Link, spread
from pairclust.link.relational.statistics import RANKED, Stats

GLOBAL = slice(64, 80)  # the columns that are the same for every pair of a round
MOST_PHOTOS = 4  # more shared photos than this say nothing new


class State(NamedTuple):
    """What kind of question is asked."""

    moving: bool = False  # the groups are parts of clusters
    resumed: bool = False  # new faces have come to a set that was already clustered
    progress: float = 0  # of the schedule, if resumed
    searching: bool = False  # each group is one face that is looked up, and not added


class Context(NamedTuple):
    """The columns about a pair that do not come from its own edges."""

    own: Any  # 1 where the group is a part of the cluster
    # The local scale, from the group's other partners: how many have several shots, their spread, and how near each
    # one's nearest cluster is. An embedder crowds some kinds of face more than others.
    local_weight: Any
    local_within: Any
    local_between: Any


class Added(NamedTuple):
    """The last columns, which the migration of older models knows by name."""

    resumed: Any  # these two are those of `State`
    progress: Any
    doubled: Any  # the log of `SharedPhotos.doubled`
    sized_separation: Any  # `separation` times `smaller`
    distance: Any  # the mean between the two sides' shots, over the impostor distance
    separation: Any  # the log of that mean over the spread of the tighter side, or the typical spread if larger
    smaller: Any  # the log size of the smaller side
    closeness: Any  # 0 at the impostor distance, and 1 at the typical distance within a person
    photos_apart: Any  # the weight of the photos that the pair shares, unless the group is at home
    searching: Any


def pair_features(
    a: Stats, b: Stats, link: Link, context: Context, photos: SharedPhotos, state: State, overall: GlobalFeatures
) -> Any:
    """Features (pairs x F) of groups `a` and clusters `b`."""
    own, b = context.own, b._replace(size=link.size, length=link.length)
    xp, log, (impostor, deviation) = library_of(own), overall.normaliser, overall.normaliser
    below, tails, constant = (
        xp.asarray(v, device=own.device) for v in (overall.below, overall.tails, overall.features)
    )
    linkage = link.cosine * (a.length * b.length / (a.size * b.size))
    apart, centres = log(1 - linkage), log(1 - link.cosine)
    best = xp.where(link.edges > 0, log(1 - link.best_similarity), log(a.last))
    withins = [xp.where(side.size > 1, spread(side.size, side.length), overall.within) for side in (a, b)]
    typical = float(log(xp.asarray(overall.within)))
    columns = [
        apart,
        centres,
        best,
        best - apart,
        (1 - linkage - (withins[0] + withins[1]) / 2) * (USUAL_DEVIATION / deviation / impostor),
        apart - typical,
        xp.sqrt(link.edges / (a.size * b.size.clip(max=K))),
        xp.sqrt(link.mutual_flow / xp.minimum(a.size, b.size)),
        link.senders / a.size,
        link.shared / (link.flow + 1e-6),
        link.best_shared,
        xp.log1p(link.rival_size.clip(max=LARGE)) / 2,
        log(1 - link.rival_cosine) - centres,
        below[size_step(a.size + b.size)],
        own,
        state.moving,
    ]
    for side, far, flow, within in (a, b, link.flow, withins[0]), (b, a, link.inflow, withins[1]):
        rival = _other(link.cosine, side.cosine_1, side.cosine_2)
        second = xp.where(link.cosine >= side.cosine_2 - 1e-5, side.cosine_3, side.cosine_2)
        rival_flow = _other(flow, side.flow_1, side.flow_2)
        cohort_deviation = side.cohort_deviation + 0.15 * deviation * impostor
        columns += [
            xp.log(side.size.clip(max=LARGE)) / 2,
            1 / side.size,
            below[size_step(side.size)],
            log(within) - apart,
            *(log(radius) - best for radius in (side.first, side.fourth, side.twelfth, side.last)),
            *(log(1 - cosine) - centres for cosine in (rival, second, side.cosine_5, side.cosine_9, side.cosine_17)),
            log(1 - _other(linkage, side.linkage_1, side.linkage_2)) - apart,
            xp.log1p(side.around.clip(max=RANKED)),
            log(1 - side.cohort_mean * side.length / side.size),
            xp.log(cohort_deviation / (deviation * impostor)),
            xp.arcsinh((link.cosine * far.length / far.size - side.cohort_mean) / (4 * cohort_deviation)),
            side.inner_flow / side.size,
            side.inner_shared / (side.inner_flow + 1e-6),
            xp.sqrt(side.inflow / side.size),
            xp.sqrt(flow / side.size),
            flow / (xp.maximum(side.size - side.inner_flow, flow) + 0.05),
            xp.log((flow + 0.01) / (rival_flow + 0.01)) / 2,
        ]
    weight, step = photos.weight.clip(max=MOST_PHOTOS), tail_step(apart, a.size)
    distance = 1 - (linkage + xp.where(link.edges > 0, link.best_similarity, linkage)) / 2
    closeness = (impostor - distance) / max(impostor - overall.within, 0.1 * impostor)
    tighter = xp.minimum(spread(a.size, a.length), spread(b.size, b.length)).clip(min=overall.within)
    separation = xp.log(((1 - linkage) / tighter).clip(0.1, 10))
    smaller = xp.log(xp.minimum(a.size, b.size).clip(max=LARGE))
    # The cosine of the two, as seen from the local centre.
    centred, floor = link.cosine - link.local_ours - link.local_theirs + link.local_square, 0.02 * impostor
    remoteness = [(1 - 2 * side + link.local_square).clip(min=floor) for side in (link.local_ours, link.local_theirs)]
    columns += [
        *constant,
        tails[0][step],
        tails[1][step],
        context.local_weight,
        (context.local_within + typical) / (context.local_weight + 1) - apart,
        context.local_between - apart,
        (centred / xp.sqrt(remoteness[0] * remoteness[1])).clip(-1, 1),
        log(1 - link.local_theirs) - centres,
        log(1 - link.local_square) - centres,
        photos.count.clip(max=1),
        xp.log1p(weight),
        (photos.weight / xp.minimum(a.size, b.size)).clip(max=1),
        photos.log_size.clip(max=6) / 2,
        photos.repeats,
        photos.usual_repeats,
        overall.smallness,
        *Added(
            resumed=state.resumed,
            progress=state.progress,
            doubled=xp.log1p(photos.doubled.clip(max=LARGE)),
            sized_separation=separation * smaller,
            distance=(1 - linkage) / impostor,
            separation=separation,
            smaller=smaller,
            closeness=closeness.clip(-1, 2),
            photos_apart=weight * (1 - own),
            searching=state.searching,
        ),
    ]
    features = xp.empty((len(columns), len(own)), dtype=own.dtype, device=own.device)
    for at, column in enumerate(columns):
        features[at] = column
    return features.T


def _other(value: Any, best: Any, second: Any) -> Any:
    """The best of a ranking without the entry `value`."""
    return library_of(value).where(abs(value - best) <= 1e-5 * abs(best), second, best)
