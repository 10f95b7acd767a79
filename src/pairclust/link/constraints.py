"""Tracks and cannot-link constraints.

A track is one person. Two faces of one photo are seldom one person, and two tracks of one frame never are.
"""

from typing import Any, NamedTuple

import numpy as np

from pairclust.compute import kernel
from pairclust.knn.cells import find_root, renumber
from pairclust.link.contingency import Contingency

FULL_WEIGHT_UP_TO = 16  # faces in a photo; a "photo" with many more may be a video or a folder
LARGEST_PHOTO = 128  # and one with more than this says nothing
STRICT = 1e6  # the weight of a frame that two tracks share, which nothing outweighs


class Photos(NamedTuple):
    """The faces that share a photo with another."""

    faces: np.ndarray
    numbers: np.ndarray  # of each one's photo
    sizes: np.ndarray  # by number
    strict: np.ndarray  # by number: whether it is a frame of several tracks

    def among(self, nodes: np.ndarray) -> Photos | None:
        """The same photos, where face i is known as `nodes[i]`. Faces with -1 are left out."""
        faces = nodes[self.faces]
        known = faces >= 0
        return self._replace(faces=faces[known], numbers=self.numbers[known]) if known.any() else None

    def frames(self) -> Photos | None:
        """Only the strict ones."""
        kept = self.strict[self.numbers]
        return self._replace(faces=self.faces[kept], numbers=self.numbers[kept]) if kept.any() else None

    def by_group(self, labels: np.ndarray) -> Contingency:
        return Contingency(labels[self.faces], self.numbers)

    def repeats(self, table: Contingency) -> np.ndarray:
        """The share of each photo's faces that repeat a cluster, forgiving one. It is near 1 for a video."""
        return (np.bincount(table.values, table.counts - 1, len(self.sizes)) - 1).clip(min=0) / self.sizes

    def weights(self, table: Contingency) -> np.ndarray:
        """How far each photo looks like one picture of different people, from 0 to 1; or `STRICT`."""
        return np.where(self.strict, STRICT, (1 - self.repeats(table)) * (FULL_WEIGHT_UP_TO / self.sizes).clip(max=1))


def shared_photos(photos: np.ndarray, tracks: np.ndarray) -> Photos | None:
    """From a number for each face's photo and track, which is negative if unknown."""
    known = np.flatnonzero(photos >= 0)
    if not len(known):
        return None
    numbers = renumber(photos[known])
    count, tracked = int(numbers.max()) + 1, tracks[known] >= 0
    # A track is in each frame once. Where one comes twice, the "photo" is a whole video.
    table = Contingency(numbers, renumber(tracks[known]))
    framed = tracked & (np.bincount(table.groups, table.counts > 1, count) == 0)[numbers]
    faces, numbers = np.r_[known, known[framed]], np.r_[numbers, count + numbers[framed]]
    sizes = np.bincount(numbers, minlength=2 * count)
    sizes[:count][sizes[:count] > LARGEST_PHOTO] = 0
    shared, used = sizes[numbers] > 1, np.flatnonzero(sizes > 1)
    return (
        Photos(faces[shared], np.searchsorted(used, numbers[shared]), sizes[used], used >= count) if len(used) else None
    )


def by_track(tracks: np.ndarray) -> np.ndarray:
    """Labels under which each track is one cluster, and any other face is alone."""
    return renumber(np.where(tracks < 0, np.arange(len(tracks)), len(tracks) + renumber(tracks)))


class SharedPhotos(NamedTuple):
    """The columns of what the photos that hold both sides of a pair say. All are 0 if there is none."""

    weight: Any  # their sum
    count: Any
    log_size: Any  # their mean
    repeats: Any
    usual_repeats: Any  # the share of all faces in shared photos that repeat a cluster
    doubled: Any  # the weight of all the photos that the cluster is in more than once, as it is if it holds twins


class PhotoEvidence:
    """Which photos each group and each cluster is in. A group is a cluster, or a part of one."""

    def __init__(self, photos: Photos, groups: np.ndarray, clusters: np.ndarray) -> None:
        self.ours, self.theirs = photos.by_group(groups), photos.by_group(clusters)
        ones = np.ones(len(photos.sizes))
        usual = ones * (1 - len(self.theirs.counts) / len(photos.faces))
        self.columns = photos.weights(self.theirs), ones, np.log(photos.sizes), photos.repeats(self.theirs), usual
        twice = (self.theirs.counts > 1) * self.columns[0].clip(max=1)[self.theirs.values]
        self.doubled = np.bincount(self.theirs.groups, twice, int(clusters.max()) + 1)

    def between(self, ends: np.ndarray, own: np.ndarray) -> np.ndarray:
        """`SharedPhotos` x pairs, for pairs of a group and a cluster, or the rest of its `own` cluster."""
        pair, cells = self.ours.cells_of(ends[:, 0])
        numbers = self.ours.values[cells]
        shared = self.theirs.count(ends[pair, 1], numbers) > own[pair] * self.ours.counts[cells]
        sums = np.array(
            [np.bincount(pair[shared], column[numbers[shared]], len(ends)) for column in self.columns], "f4"
        )
        sums[2:] /= sums[1].clip(min=1)
        return np.vstack([sums, self.doubled[ends[:, 1]] * (sums[1] > 0)], dtype=np.float32)


def join(labels: np.ndarray, pairs: np.ndarray, allowances: np.ndarray, photos: Photos | None) -> np.ndarray:
    """New labels for the faces, after joining `pairs` of clusters (M x 2) in turn.

    A pair is passed over if the photos that its two sides share by then weigh its allowance or more.
    """
    count = int(max(labels.max(), pairs.max(initial=0))) + 1
    keys, starts, weights = np.empty(0, np.int64), np.zeros(count + 1, np.int64), np.empty(0)
    if photos:
        table = photos.by_group(labels)
        keys, starts, weights = table.keys, np.searchsorted(table.groups, np.arange(count + 1)), photos.weights(table)
    return renumber(_roots(pairs.astype(np.int64), allowances.astype(float), keys, starts, weights)[labels])


@kernel
def _roots(
    pairs: np.ndarray, allowances: np.ndarray, keys: np.ndarray, starts: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """`keys` are those of the table of clusters and photos, and `starts` says where each cluster's begin."""
    count = len(starts) - 1
    parents, sizes = np.arange(count, dtype=np.int32), starts[1:] - starts[:-1]
    following, last = np.full(count, -1), np.arange(count)  # each root's clusters that have photos, as a linked list
    present = set(keys)
    for at in range(len(pairs)):
        small, large = find_root(parents, pairs[at, 0]), find_root(parents, pairs[at, 1])
        if sizes[small] > sizes[large]:
            small, large = large, small
        if small == large or allowances[at] <= 0:
            continue
        if sizes[small]:
            album, cluster, shared = set(), small, 0.0
            while cluster >= 0:
                for key in keys[starts[cluster] : starts[cluster + 1]]:
                    album.add(large << 32 | key & (2**32 - 1))
                cluster = following[cluster]
            for key in album:
                shared += weights[key & (2**32 - 1)] * (key in present)
            if shared >= min(allowances[at], STRICT):
                continue
            present.update(album)
            following[last[large]], last[large] = small, last[small]
        parents[small], sizes[large] = large, sizes[large] + sizes[small]
    for cluster in range(count):
        parents[cluster] = find_root(parents, cluster)
    return parents
