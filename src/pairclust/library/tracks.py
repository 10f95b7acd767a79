"""A library's tracks. Each is known by the row of its first face, so nothing of an input's own names is stored."""

import numpy as np

from pairclust.formats import Faces
from pairclust.library.roll import NOBODY, Roll


def has_tracks(faces: Faces) -> bool:
    return faces.tracks is not None and bool((faces.tracks >= 0).any())


def enter_tracks(roll: Roll, faces: Faces, rows: np.ndarray, stored: int) -> bool:
    """Note the tracks of an input's `faces`, which are in `rows` of the library, or negative if forgotten.

    Trackers restart, so an input's track is a new one unless it shares a face with a stored track. The same goes for
    its frames. Returns whether the track of any of the first `stored` faces has changed or grown.
    """
    if not has_tracks(faces):
        return False
    before = roll.tracks[:stored].copy()
    for ours, theirs in (roll.tracks, faces.tracks), (roll.photos, faces.photos):
        if theirs is not None and (known := (rows >= 0) & (theirs >= 0)).any():
            ours[:] = _continued(ours, rows[known], theirs[known])
    fresh = roll.tracks[stored:]
    return bool((before != roll.tracks[:stored]).any() or ((fresh >= 0) & (fresh < stored)).any())


def _continued(firsts: np.ndarray, rows: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """`firsts` has the first face of each face's group, or -1. The same, once `rows` of equal `groups` are joined."""
    from scipy.sparse import coo_array, csgraph

    grouped = np.flatnonzero(firsts >= 0)
    _, earliest, places = np.unique(groups, return_index=True, return_inverse=True)
    ends = np.r_[grouped, rows], np.r_[firsts[grouped], rows[earliest[places]]]
    parts = csgraph.connected_components(coo_array((np.ones(len(ends[0])), ends), (len(firsts),) * 2), False)[1]
    joined = np.full(len(firsts), -1, np.int32)
    joined[ends[0]] = np.unique(parts, return_index=True)[1][parts[ends[0]]]
    return joined


def erase_tracks(roll: Roll, faces: np.ndarray) -> None:
    """Leave the tracks as if `faces` had never been in them."""
    roll.tracks[faces] = -1
    rows = np.flatnonzero(roll.tracks >= 0)
    _, earliest, places = np.unique(roll.tracks[rows], return_index=True, return_inverse=True)
    roll.tracks[rows] = rows[earliest[places]]


def follow_tracks(roll: Roll, pinned: np.ndarray, free: np.ndarray) -> np.ndarray:
    """Give the `free` faces of each track to whoever has most of its `pinned` ones. Returns the faces that it gave."""
    pinned = pinned[roll.tracks[pinned] >= 0]
    keys, counts = np.unique(roll.tracks[pinned].astype(np.int64) << 32 | roll.people[pinned], return_counts=True)
    keys = keys[np.argsort(-counts, kind="stable")]
    tracks, best = np.unique(keys >> 32, return_index=True)
    owners = np.full(len(roll) + 1, NOBODY, np.int32)  # the last entry answers for faces in no track
    owners[tracks] = keys[best] & (2**32 - 1)
    followers = np.flatnonzero(free & (owners[roll.tracks] != NOBODY))
    roll.people[followers] = owners[roll.tracks[followers]]
    return followers
