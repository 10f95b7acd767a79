"""Cut each cluster in two, so that the classifier can be asked whether the halves are one person."""

import numpy as np

from pairclust.compute import Pool, spans, summing_kernel
from pairclust.link.relational.links import Groups

SMALLEST = 4
SAMPLE = 48  # faces that fix the direction of the cut


def halves(codes: np.ndarray, clusters: Groups, pool: Pool) -> np.ndarray:
    """A label for each face: twice its cluster's, plus 1 on one side of the cluster's longest axis."""
    count = len(clusters.lengths)
    parts = spans(count, max(count * 2**14 // len(codes), 1))
    tasks = ((clusters.starts[part.start : part.stop + 1],) for part in parts)
    labels = 2 * clusters.labels.astype(np.int64)
    labels[clusters.members] += np.concatenate(list(pool.map(_sides, (codes, clusters.members), tasks, len(parts))))
    return labels


@summing_kernel
def _sides(codes: np.ndarray, members: np.ndarray, starts: np.ndarray) -> np.ndarray:
    sides, width = np.zeros(starts[-1] - starts[0], np.bool_), codes.shape[1]
    sample, weights = np.empty((SAMPLE, width), np.float32), np.empty(SAMPLE, np.float32)
    mean, axis = np.empty(width, np.float32), np.empty(width, np.float32)
    for cluster in range(len(starts) - 1):
        first, size = starts[cluster], starts[cluster + 1] - starts[cluster]
        if size < SMALLEST:
            continue
        count, mean[:] = min(size, SAMPLE), 0
        for at in range(count):
            face, weights[at] = members[first + at * size // count], 1 / (at + 1)
            for column in range(width):
                sample[at, column] = codes[face, column]
                mean[column] += sample[at, column] / np.float32(count)
        for at in range(count):
            for column in range(width):
                sample[at, column] -= mean[column]
        # Power iteration, and then on the signs alone, so that one stray face does not take the axis for itself.
        for step in range(7):
            axis[:] = 0
            for at in range(count):
                for column in range(width):
                    axis[column] += weights[at] * sample[at, column]
            total = np.float32(1e-30)
            for at in range(count):
                along = np.float32(0)
                for column in range(width):
                    along += axis[column] * sample[at, column]
                weights[at] = along if step < 3 else np.sign(along)
                total += abs(weights[at])
            for at in range(count):
                weights[at] /= total
        for at in range(size):
            face, along = members[first + at], np.float32(0)
            for column in range(width):
                along += axis[column] * (np.float32(codes[face, column]) - mean[column])
            sides[first - starts[0] + at] = along > 0
    return sides
