"""How near a group lies to strangers in general, measured against one face each from random clusters."""

from typing import NamedTuple

import numpy as np

from pairclust.compute import kernel
from pairclust.compute.simd import TILE, four_from, tile
from pairclust.knn.codes import ONE, take
from pairclust.link.relational.links import Groups

SIZE = 384


class Cohort(NamedTuple):
    codes: np.ndarray
    labels: np.ndarray  # rising


def draw_cohort(codes: np.ndarray, clusters: Groups, rng: np.random.Generator) -> Cohort:
    count = len(clusters.lengths)
    drawn = np.sort(rng.choice(count, min(count, SIZE), replace=False))
    return Cohort(
        take(codes, clusters.members[rng.integers(clusters.starts[drawn], clusters.starts[drawn + 1])]), drawn
    )


@kernel
def cohort_moments(cohort: Cohort, centres: np.ndarray, first: int, homes: np.ndarray) -> np.ndarray:
    """Mean and deviation of the cosines between each centre from `first` on and the cohort, less its own cluster."""
    count, none = len(cohort.labels), np.int32(0)
    moments = np.empty((len(homes), 2), np.float32)
    scores, sums = np.empty((-(-count // TILE), TILE * TILE), np.int32), np.empty((2, TILE * TILE))
    for start in range(0, len(homes), TILE):
        four, lefts = four_from(start, len(homes)), four_from(first + start, first + len(homes))
        for step in range(len(scores)):
            tile(
                centres,
                lefts,
                cohort.codes,
                four_from(step * TILE, count),
                (none, none, none, none),
                None,
                scores[step],
            )
        for side, group in enumerate(four):
            for at in range(count, TILE * len(scores)):
                scores[at // TILE, TILE * side + at % TILE] = 0
            own = np.searchsorted(cohort.labels, homes[group])
            moments[group, 0] = count
            if count > 1 and own < count and cohort.labels[own] == homes[group]:
                scores[own // TILE, TILE * side + own % TILE], moments[group, 0] = 0, count - 1
        sums[:] = 0
        for step in range(len(scores)):
            for lane in range(TILE * TILE):
                cosine = scores[step, lane] * (1 / ONE)
                sums[0, lane] += cosine
                sums[1, lane] += cosine * cosine
        for group in range(start, four[3] + 1):
            mean = square = 0.0
            for lane in range(TILE * (group - start), TILE * (group - start + 1)):
                mean += sums[0, lane] / moments[group, 0]
                square += sums[1, lane] / moments[group, 0]
            moments[group, 0], moments[group, 1] = mean, np.sqrt(max(square - mean * mean, 0))
    return moments
