"""Sharing out faces among the several people who are known to be in them."""

import numpy as np

from pairclust.library.roll import Roll

ROUNDS = 3


def share_out(roll: Roll, faces: np.ndarray, sides: np.ndarray, groups: np.ndarray | None = None) -> np.ndarray:
    """`sides`, with one of the others in place of each -1. Each of `groups` is shared out by itself.

    A track is cut only if it has faces of several sides already.
    """
    codes, sides = roll.store.array("embeddings"), sides.copy()
    groups = np.zeros(len(faces), int) if groups is None else groups
    order = np.argsort(groups, kind="stable")
    for part in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1):
        sides[part] = _k_means(codes[faces[part]].astype(np.float32), sides[part], roll.tracks[faces[part]])
    return sides


def _k_means(vectors: np.ndarray, given: np.ndarray, tracks: np.ndarray) -> np.ndarray:
    """Spherical, and seeded by the faces whose sides are `given`, which stay there."""
    fixed = given >= 0
    names, seeds = np.unique(given[fixed], return_inverse=True)
    units, allowed = _units(tracks, fixed, seeds, len(names))
    sides, placed = np.zeros(len(given), int), fixed
    sides[fixed] = seeds
    for _ in range(ROUNDS):
        centres, scores = np.zeros((len(names), vectors.shape[1]), np.float32), np.where(allowed, 0.0, -np.inf)
        np.add.at(centres, sides[placed], vectors[placed])
        np.add.at(scores, units, vectors @ centres.T / np.linalg.norm(centres, axis=1).clip(min=1))
        sides, placed = np.where(fixed, sides, scores.argmax(axis=1)[units]), np.ones(len(given), bool)
    return names[sides]


def _units(tracks: np.ndarray, fixed: np.ndarray, seeds: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """A number for each face, which it shares with those that go where it goes; and the sides open to each number."""
    alone = np.arange(len(tracks))
    units = np.where(tracks < 0, alone, len(tracks) + np.unique(tracks, return_inverse=True)[1])
    seeded = np.zeros((units.max() + 1, count), bool)
    seeded[units[fixed], seeds] = True
    return np.where(seeded.sum(axis=1)[units] > 1, alone, units), seeded | ~seeded.any(axis=1, keepdims=True)
