"""The search for large inputs: probe a few groups near each face, then more where a sample shows misses."""

from dataclasses import dataclass

import numpy as np

from pairclust.compute import Pool, spans
from pairclust.knn.cells import Cells, centroids, group_by
from pairclust.knn.codes import decode, take
from pairclust.knn.exact import exact_search
from pairclust.knn.keys import EMPTY, merge_lists, reciprocate, rows_of
from pairclust.knn.partition import find_groups, roughly_nearest
from pairclust.knn.probe import nearest, probe
from pairclust.knn.recall import AT, Audit, audit

NEAR_GROUPS = 50  # a face's first probes are chosen among so many groups nearest its own
SAFETY = 2  # standard errors by which the measured recall must exceed the target
# The share of the allowed misses that each widening plans to leave. After the last comes an exact search.
BUDGETS = (0.7, 0.4, 0.1, 0.0)
EXACT_COST = 0.55  # of the exact graph, against comparing each row with all the others
GATHER_COST = 2.5  # of a product in a small group, against one in an exact search
RESCUE_SHARE, RESCUE_PROBES = 0.025, 16
PART_KEYS = 2**23


@dataclass(frozen=True)
class _Index:
    codes: np.ndarray
    labels: np.ndarray
    groups: Cells
    centres: np.ndarray


def partitioned_search(
    codes: np.ndarray, k: int, target: float, pool: Pool, rng: np.random.Generator
) -> tuple[np.ndarray, float]:
    """Keys of each row's `k` nearest others, and their measured recall@10, which is at least `target`."""
    labels = find_groups(codes, pool, rng)
    groups = group_by(labels, labels.max() + 1)
    index = _Index(codes, labels, groups, centroids(codes, groups, pool)[0])
    keys = _probe_near_groups(index, k, pool, rng)
    _widen(index, keys, np.flatnonzero(keys[:, -1] == EMPTY), len(groups), pool)

    probed, spent = np.zeros(len(codes), np.int32), 0.0
    for attempt in range(len(BUDGETS) + 2):
        sample = audit(codes, keys, pool, rng)
        if sample.recall - SAFETY * sample.error >= target:
            return keys, sample.recall
        if attempt == 0:
            _rescue(index, keys, pool, rng)
            continue
        if attempt > len(BUDGETS):
            break
        widths, cost = _plan(index, sample, BUDGETS[attempt - 1] * (1 - target))
        if (spent := spent + cost) > EXACT_COST:
            break
        for rows, width in zip(sample.strata, widths, strict=True):
            rows = rows[probed[rows] < width]
            _widen(index, keys, rows, width, pool)
            probed[rows] = width
    del keys
    return exact_search(codes, k, pool), 1.0


def _probe_near_groups(index: _Index, k: int, pool: Pool, rng: np.random.Generator) -> np.ndarray:
    codes, centres, order = index.codes, index.centres, index.groups.members
    width = min(6 + max(2 * k, 128) * len(centres) // len(codes), len(centres))
    near = rows_of(roughly_nearest(centres, centres, max(NEAR_GROUPS, 3 * width), 8192, pool, rng))
    near = np.column_stack([np.arange(len(centres), dtype=np.int32), near])
    choices = Cells(near[near >= 0], np.append(0, np.cumsum((near >= 0).sum(axis=1))))
    keys = np.empty((len(codes), k), np.int64)
    for part in spans(len(codes), PART_KEYS // k):
        rows = order[part]
        probes = rows_of(probe(codes, rows, centres, choices, index.labels[rows, None], width, pool, "Choosing groups"))
        keys[rows] = probe(codes, rows, codes, index.groups, probes, k, pool, "Searching")
    return keys


def _rescue(index: _Index, keys: np.ndarray, pool: Pool, rng: np.random.Generator) -> None:
    """Faces still in a stranger's group have poor lists, and nobody finds them. They look again, and tell others."""
    codes, k = index.codes, keys.shape[1]
    rows = np.sort(np.argsort(keys[:, min(AT, k) - 1], kind="stable")[: int(RESCUE_SHARE * len(keys))])
    probes = rows_of(roughly_nearest(take(codes, rows), index.centres, RESCUE_PROBES, 16_384, pool, rng))
    better = probe(codes, rows, codes, index.groups, probes, k, pool, "Widening", keys[rows, -1])
    _improve(keys, rows, better)


def _improve(keys: np.ndarray, rows: np.ndarray, better: np.ndarray) -> None:
    keys[rows] = merge_lists(keys[rows], better)
    reciprocate(keys, rows)


def _plan(index: _Index, sample: Audit, budget: float) -> tuple[np.ndarray, float]:
    """For each stratum, how many groups to probe, so that misses fall to `budget` at the least cost; and that cost."""
    count, faces = len(index.groups), len(index.codes)
    widths = np.unique(np.r_[0, np.geomspace(8, max(count, 8), 24).astype(int).clip(max=count)])
    costs = np.where(widths > 0, count + GATHER_COST * widths * faces / count, 0)
    widths, costs = np.append(widths[costs < faces], count), np.append(costs[costs < faces], faces)

    ranks = _group_ranks(index, sample)
    left = np.zeros((len(sample.strata), len(widths)))
    np.add.at(left, sample.stratum, sample.weights[:, None] * (ranks[:, :, None] >= widths).mean(axis=1))
    costs = np.outer([len(rows) / faces for rows in sample.strata], costs / faces)
    for price in np.geomspace(1e-2, 1e6, 400):  # of a miss, in products
        choice = np.argmin(costs + price * left, axis=1)
        if left[np.arange(len(left)), choice].sum() <= budget:
            break
    return widths[choice], float(costs[np.arange(len(costs)), choice].sum())


def _group_ranks(index: _Index, sample: Audit) -> np.ndarray:
    """How many groups come before that of each missed neighbour, and -1 for those found."""
    ranks, centres = np.full(sample.missed.shape, -1), decode(index.centres)
    failed = np.flatnonzero(sample.missed.any(axis=1))
    for part in spans(len(failed), 64):
        for at, scores in zip(failed[part], decode(index.codes[sample.rows[failed[part]]]) @ centres.T, strict=True):
            homes = index.labels[rows_of(sample.truth[at, sample.missed[at]])]
            ranks[at, sample.missed[at]] = (scores >= scores[homes, None]).sum(axis=1) - 1
    return ranks


def _widen(index: _Index, keys: np.ndarray, rows: np.ndarray, width: int, pool: Pool) -> None:
    """Improve `keys[rows]` with the `width` nearest of all groups."""
    codes, k = index.codes, keys.shape[1]
    rows = rows[np.argsort(index.labels[rows], kind="stable")]
    exact = width >= len(index.groups)
    for part in spans(len(rows), 2 * PART_KEYS // (k if exact else k + width) + 1):
        some = rows[part]
        if exact:
            better = nearest(codes, codes, k, pool, "Widening", some, keys[some, -1])
        else:
            probes = rows_of(nearest(codes, index.centres, width, pool, "Choosing groups", some))
            better = probe(codes, some, codes, index.groups, probes, k, pool, "Widening", keys[some, -1])
        _improve(keys, some, better)
