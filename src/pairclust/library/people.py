"""From the linking's clusters to people: corrections come first, and then the ids that people had before.

A face that a correction has pinned is never given another person here. That is the whole of the guarantee.
"""

import numpy as np

from pairclust.library.claims import Claims
from pairclust.library.roll import NOBODY, Roll
from pairclust.library.sharing import share_out
from pairclust.library.tracks import follow_tracks


def assign_people(roll: Roll, weights: np.ndarray) -> None:
    """Set `roll.people` for every face that is not pinned. `weights` is positive for those that are."""
    pinned, free = np.flatnonzero(weights), roll.present & (weights == 0)
    pinned = pinned[roll.people[pinned] != NOBODY]
    if len(pinned):
        _follow_pins(roll, Claims(roll, weights), free)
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


def _follow_pins(roll: Roll, claims: Claims, free: np.ndarray) -> None:
    """Give the `free` faces of pinned tracks and claimed clusters to their people, and strike them from `free`."""
    holding = claims.upheld(np.unique(roll.clusters[free]))
    count = int(roll.clusters.max()) + 1
    owners, claimants = np.empty(count, np.int32), np.bincount(claims.clusters[holding], minlength=count)
    owners[claims.clusters[holding]] = claims.people[holding]
    followers = np.flatnonzero(free & (claimants[roll.clusters] > 0))
    roll.people[followers] = owners[roll.clusters[followers]]

    disputed = followers[claimants[roll.clusters[followers]] > 1]
    if len(disputed):
        anchors = claims.pinned[holding[claims.of_pins]]
        anchors = anchors[np.isin(roll.clusters[anchors], roll.clusters[disputed])]
        faces, sides = np.r_[anchors, disputed], np.r_[roll.people[anchors], np.full(len(disputed), -1)]
        roll.people[faces] = share_out(roll, faces, sides, roll.clusters[faces])
    free[follow_tracks(roll, claims.pinned, free)] = free[followers] = False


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
