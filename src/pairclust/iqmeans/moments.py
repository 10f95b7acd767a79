"""What stands in for a group of points, be it a cell or a cluster: its count, its mean and its scatter."""

from typing import NamedTuple

import numpy as np

from pairclust.compute import Pool, kernel, spans
from pairclust.compute.simd import prefetch
from pairclust.iqmeans.closest import squared_distance
from pairclust.knn.cells import Cells, group_by


class Moments(NamedTuple):
    sizes: np.ndarray  # int64
    means: np.ndarray  # float32
    scatters: np.ndarray  # the sum of the squared distances to the mean

    @classmethod
    def empty(cls, count: int, dim: int) -> Moments:
        return cls(np.zeros(count, np.int64), np.zeros((count, dim), np.float32), np.zeros(count))

    @classmethod
    def of_points(cls, points: np.ndarray) -> Moments:
        return cls(np.ones(len(points), np.int64), points, np.zeros(len(points)))

    def take(self, numbers: np.ndarray | slice) -> Moments:
        return Moments(*(array[numbers] for array in self))

    def add(self, numbers: np.ndarray, parts: Moments) -> None:
        """Add each of `parts` to the group of its number. A negative size takes it out."""
        _add(*self, numbers, *parts)


def pooled(parts: Moments, labels: np.ndarray, count: int, pool: Pool) -> Moments:
    """The weighted update: the moments of each of `count` clusters of `parts`."""
    groups, out = group_by(labels, count), Moments.empty(count, parts.means.shape[1])
    some = spans(count, max(count * 2**15 // len(labels), 1))
    tasks = ((groups.starts[span.start : span.stop + 1], *out.take(span)) for span in some)
    list(pool.here.map(_pool, (*parts, groups.members), tasks, len(some)))
    return out


def summarise(points: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, Moments]:
    """The labels that occur, and the moments of each one's points."""
    keys = np.sort(labels.astype(np.int64) << 32 | np.arange(len(labels)))
    groups = Cells(keys.astype(np.int32), np.flatnonzero(np.diff(keys >> 32, prepend=-1, append=-1)))
    out = Moments.empty(len(groups), points.shape[1])
    _pool(*Moments.of_points(points), groups.members, groups.starts, *out)
    return labels[groups.members[groups.starts[:-1]]], out


@kernel
def _pool(
    sizes: np.ndarray,
    means: np.ndarray,
    scatters: np.ndarray,
    members: np.ndarray,
    starts: np.ndarray,
    out_sizes: np.ndarray,
    out_means: np.ndarray,
    out_scatters: np.ndarray,
) -> None:
    total = np.empty(means.shape[1])
    for group in range(len(out_sizes)):
        total[:] = 0
        for at in range(starts[group], starts[group + 1]):
            prefetch(means, members[min(at + 4, len(members) - 1)])
            part, weight = members[at], np.float64(sizes[members[at]])
            out_sizes[group] += sizes[part]
            for column in range(len(total)):
                total[column] += weight * means[part, column]
        share = 1 / max(out_sizes[group], 1)
        for column in range(len(total)):
            out_means[group, column] = total[column] * share
        for at in range(starts[group], starts[group + 1]):
            part = members[at]
            out_scatters[group] += scatters[part] + sizes[part] * squared_distance(means, part, out_means, group)


@kernel
def _add(
    sizes: np.ndarray,
    means: np.ndarray,
    scatters: np.ndarray,
    numbers: np.ndarray,
    part_sizes: np.ndarray,
    part_means: np.ndarray,
    part_scatters: np.ndarray,
) -> None:
    """Chan's update, which unlike a sum of squares loses nothing to cancellation."""
    for part, group in enumerate(numbers):
        prefetch(means, numbers[min(part + 4, len(numbers) - 1)])
        share = part_sizes[part] / (sizes[group] + part_sizes[part])
        between = squared_distance(means, group, part_means, part) * sizes[group] * share
        scatters[group] = max(scatters[group] + part_scatters[part] + between, 0)
        sizes[group] += part_sizes[part]
        for column in range(means.shape[1]):
            means[group, column] += (part_means[part, column] - means[group, column]) * np.float32(share)
