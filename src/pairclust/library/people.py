"""From the linking's clusters to people: corrections come first, and then the ids that people had before.

A face that a correction has pinned is never given another person here. That is the whole of the guarantee.
"""

import numpy as np

from pairclust.library.roll import NOBODY, Roll

# The rest of a cluster follows its pinned faces if they weigh this much, or are this share of it, or this many.
# One face that was swept up when a large person was named must not hand that name to its true owner's cluster.
CLAIM, CLAIMING_FACES = 0.3, 3
ROUNDS = 3  # of sharing out a cluster that several people claim


def assign_people(roll: Roll, weights: np.ndarray) -> None:
    """Set `roll.people` for every face that is not pinned. `weights` is positive for those that are."""
    pinned, free = np.flatnonzero(weights), roll.present & (weights == 0)
    pinned = pinned[roll.people[pinned] != NOBODY]
    if len(pinned):
        _follow_pins(roll, pinned, weights[pinned], free)
    clusters, before = roll.clusters[free], roll.people[free]
    before[np.isin(before, roll.people[pinned])] = NOBODY
    heirs = _inherit(clusters, before)
    new, firsts = np.unique(clusters[heirs[clusters] == NOBODY], return_index=True)
    heirs[new[np.argsort(firsts)]] = new_people(roll, len(new))
    roll.people[free] = heirs[clusters]


def new_people(roll: Roll, count: int) -> np.ndarray:
    """Ids that nobody has ever had."""
    first = roll.store.fact("people", 0)
    roll.store.note(people=first + count)
    return first + np.arange(count)


def _follow_pins(roll: Roll, pinned: np.ndarray, weights: np.ndarray, free: np.ndarray) -> None:
    """Give the `free` faces of claimed clusters to their claimants, and strike them from `free`."""
    keys = roll.clusters[pinned].astype(np.int64) << 32 | roll.people[pinned]
    keys, places, counts = np.unique(keys, return_inverse=True, return_counts=True)
    clusters, sizes = keys >> 32, np.bincount(roll.clusters[roll.present])
    claims = (np.bincount(places, weights) >= CLAIM) | (counts >= np.minimum(CLAIM * sizes[clusters], CLAIMING_FACES))
    owners, claimants = np.empty(len(sizes), np.int32), np.bincount(clusters[claims], minlength=len(sizes))
    owners[clusters[claims]] = keys[claims] & (2**32 - 1)
    followers = np.flatnonzero(free & (claimants[roll.clusters] > 0))
    roll.people[followers], free[followers] = owners[roll.clusters[followers]], False

    disputed = followers[claimants[roll.clusters[followers]] > 1]
    if len(disputed):
        anchors, codes = pinned[claims[places]], roll.store.array("embeddings")
        faces = np.r_[anchors[np.isin(roll.clusters[anchors], roll.clusters[disputed])], disputed]
        order = np.argsort(roll.clusters[faces], kind="stable")
        for part in np.split(order, np.flatnonzero(np.diff(roll.clusters[faces[order]])) + 1):
            fixed = int((part < len(faces) - len(disputed)).sum())
            roll.people[faces[part]] = share_out(codes[faces[part]], roll.people[faces[part[:fixed]]])


def share_out(codes: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    """A person for each face, by spherical k-means in which the first faces stay with their people `anchors`."""
    people, fixed = np.unique(anchors, return_inverse=True)
    faces, sides = codes.astype(np.float32), fixed
    for _ in range(ROUNDS):
        centres = np.zeros((len(people), faces.shape[1]), np.float32)
        np.add.at(centres, sides, faces[: len(sides)])
        nearest = faces[len(fixed) :] @ centres.T / np.linalg.norm(centres, axis=1).clip(min=1)
        sides = np.r_[fixed, nearest.argmax(axis=1)]
    return people[sides]


def _inherit(clusters: np.ndarray, before: np.ndarray) -> np.ndarray:
    """Each cluster's id, or NOBODY. The largest overlaps choose first, and the older id wins a tie."""
    heirs, known = np.full(clusters.max(initial=-1) + 1, NOBODY, np.int32), before != NOBODY
    keys, overlaps = np.unique(before[known].astype(np.int64) << 32 | clusters[known], return_counts=True)
    keys = keys[np.argsort(-overlaps, kind="stable")]
    people, clusters = keys >> 32, keys & (2**32 - 1)
    while len(people):
        both = np.intersect1d(np.unique(people, return_index=True)[1], np.unique(clusters, return_index=True)[1], True)
        heirs[clusters[both]] = people[both]
        left = (heirs[clusters] == NOBODY) & ~np.isin(people, people[both])
        people, clusters = people[left], clusters[left]
    return heirs
