"""From classified pairs to clusters."""

import numpy as np

from pairclust.compute import kernel
from pairclust.knn.cells import components, find_root, group_by

# What each photo that two clusters share takes from the logit that they are one person. The first leaves a
# collage or a mirror a chance; siblings, who are in many photos together, have none.
PHOTO_PENALTY = 9.0


def join(
    labels: np.ndarray, pairs: np.ndarray, logits: np.ndarray, bar: float, photos: np.ndarray | None
) -> np.ndarray:
    """New labels for the faces, after joining each pair of clusters whose logit is above `bar`.

    A cluster comes first in at most one of `pairs` (M x 2). `photos` has each face's photo, or -1.
    """
    count = int(labels.max()) + 1
    order = np.flatnonzero(logits > bar)
    if photos is not None:
        order = order[np.argsort(-logits[order], kind="stable")]
        seen = group_by(np.where(photos < 0, -1, labels), count)
        order = order[_allowed(pairs[order], logits[order] - bar, photos[seen.members], seen.starts)]
    links = np.full(count, -1, np.int32)
    links[pairs[order, 0]] = pairs[order, 1]
    return components(links)[labels]


@kernel
def _allowed(pairs: np.ndarray, margins: np.ndarray, photos: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Which of `pairs`, joined in turn, have the margin to pay for the photos that the two sides then share."""
    parents, albums = np.arange(len(starts) - 1, dtype=np.int32), {}
    allowed = np.ones(len(pairs), np.bool_)
    for cluster in np.unique(pairs):
        albums[np.int64(cluster)] = {photo: True for photo in photos[starts[cluster] : starts[cluster + 1]]}
    for at in range(len(pairs)):
        small, large = find_root(parents, np.int64(pairs[at, 0])), find_root(parents, np.int64(pairs[at, 1]))
        if small == large:
            continue
        if len(albums[small]) > len(albums[large]):
            small, large = large, small
        shared = 0
        for photo in albums[small]:
            shared += photo in albums[large]
        allowed[at] = margins[at] > PHOTO_PENALTY * shared
        if allowed[at]:
            parents[small] = large
            for photo in albums[small]:
                albums[large][photo] = True
            albums[small].clear()
    return allowed
