"""From classified pairs to clusters, keeping the faces of one photo apart."""

from typing import NamedTuple

import numpy as np

from pairclust.compute import kernel
from pairclust.knn.cells import components, find_root
from pairclust.link.census import Census

# What each photo that two clusters share takes from the logit that they are one person. The first leaves a
# collage or a mirror a chance; siblings, who are in many photos together, have none.
PHOTO_PENALTY = 9.0


class Photos(NamedTuple):
    """The faces that share a photo with another, and a number for that photo."""

    faces: np.ndarray
    numbers: np.ndarray

    def census(self, labels: np.ndarray) -> Census:
        return Census(labels[self.faces], self.numbers)


def shared_photos(photos: np.ndarray) -> Photos | None:
    """From a number for each face's photo, which is negative if unknown."""
    known = np.flatnonzero(photos >= 0)
    _, numbers, sizes = np.unique(photos[known], return_inverse=True, return_counts=True)
    shared = sizes[numbers] > 1
    return Photos(known[shared], numbers[shared]) if shared.any() else None


def join(labels: np.ndarray, pairs: np.ndarray, margins: np.ndarray, photos: Photos | None) -> np.ndarray:
    """New labels for the faces, after joining each pair of clusters whose logit has a positive margin.

    A cluster comes first in at most one of `pairs` (M x 2).
    """
    count = int(labels.max()) + 1
    order = np.flatnonzero(margins > 0)
    if photos:
        order, census = order[np.argsort(-margins[order], kind="stable")], photos.census(labels)
        starts = np.searchsorted(census.groups, np.arange(count + 1))
        order = order[_allowed(pairs[order].astype(np.int64), margins[order].astype(float), census.keys, starts)]
    links = np.full(count, -1, np.int32)
    links[pairs[order, 0]] = pairs[order, 1]
    return components(links)[labels]


@kernel
def _allowed(pairs: np.ndarray, margins: np.ndarray, keys: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Which of `pairs`, joined in turn, have the margin to pay for the photos that the two sides then share.

    `keys` are those of the photos' census, and `starts` says where each cluster's begin.
    """
    count = len(starts) - 1
    parents, sizes = np.arange(count, dtype=np.int32), starts[1:] - starts[:-1]
    following, last = np.full(count, -1), np.arange(count)  # each root's clusters, as a linked list
    present = set(keys)
    allowed = np.ones(len(pairs), np.bool_)
    for at in range(len(pairs)):
        small, large = find_root(parents, pairs[at, 0]), find_root(parents, pairs[at, 1])
        if sizes[small] > sizes[large]:
            small, large = large, small
        if small == large:
            continue
        album, cluster = set(), small
        while cluster >= 0 and sizes[small]:
            for key in keys[starts[cluster] : starts[cluster + 1]]:
                album.add(large << 32 | key & (2**32 - 1))
            cluster = following[cluster]
        shared = 0
        for key in album:
            shared += key in present
        allowed[at] = margins[at] > PHOTO_PENALTY * shared
        if allowed[at]:
            present.update(album)
            parents[small], sizes[large] = large, sizes[large] + sizes[small]
            if sizes[small]:
                following[last[large]], last[large] = small, last[small]
    return allowed
