"""Faces that come again with slightly other numbers, as another device, release or precision gives them."""

import hashlib
from itertools import batched

import numpy as np

from pairclust.library.store import Store

NEAR = 0.9995  # the cosine; two frames of a video in which nothing moves are hardly more alike
_SAMPLE = 1000  # rows
_BLOCK = 2**13  # rows
# Near-copies agree on the sign of 99% of the dimensions, so one of several runs of 24 is almost surely the same.
_BAND_BYTES, _BANDS, _PER_BAND = 3, 8, 8
_MIN_SPREAD = 0.01  # the mean squared distance from the centre, below which all faces would be near-copies

# A sketch holds where 64 random projections lie within steps of a third of their spread, and not in which steps.
_PROJECTIONS, _LEVELS, _LEVEL = 64, 16, 640
_AGREEMENT = 0.65  # the mean cosine of the phases: 0.84 at NEAR, and 0 +- 0.09 for any other face


def are_distinguishable(stored: np.ndarray, codes: np.ndarray) -> bool:
    """False for vectors with so large a shared offset that the cosine cannot tell a copy from a stranger."""
    some = _units(np.concatenate([_sample(stored), _sample(codes)]) if len(stored) else _sample(codes))
    return len(some) < 10 or some.var(axis=0).sum() > _MIN_SPREAD


def near_copies(stored: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of a row of `codes` and a row of `stored` that are near-copies, the nearest first."""
    # Not the median, which is some face's own value. Rounding would move that face across it.
    quartiles = np.quantile(_sample(codes if len(codes) > len(stored) else stored), (0.25, 0.75), axis=0)
    centre = quartiles.mean(axis=0).astype(np.int16)
    pairs = []
    for ours, theirs in zip(_bands(stored, centre), _bands(codes, centre), strict=True):
        wanted = np.zeros(2 ** (8 * _BAND_BYTES), bool)
        wanted[theirs] = True
        rows = np.flatnonzero(wanted[ours])
        rows = rows[np.argsort(ours[rows], kind="stable")]
        start, stop = (np.searchsorted(ours[rows], theirs, side) for side in ("left", "right"))
        for step in range(_PER_BAND):
            new = np.flatnonzero(start + step < stop)
            pairs.append(new << 32 | rows[start[new] + step])
    new, old = np.divmod(np.unique(np.concatenate(pairs)), 2**32)
    cosines = np.empty(len(new), np.float32)
    for at in range(0, len(new), _BLOCK):
        block = slice(at, at + _BLOCK)
        cosines[block] = np.vecdot(_units(codes[new[block]]), _units(stored[old[block]]))
    order = np.argsort(-cosines, kind="stable")[: np.count_nonzero(cosines >= NEAR)]
    return new[order], old[order]


def keep_sketches(store: Store, codes: np.ndarray) -> None:
    """Note of forgotten faces what tells a near-copy of them, and neither another photo nor a likeness."""
    if store.fact("dim") >= _PROJECTIONS:  # with fewer dimensions, the projections could be solved for them
        store.note(sketches=store.fact("sketches", b"") + _sketches(store, codes).tobytes())


def are_forgotten(store: Store, codes: np.ndarray) -> np.ndarray:
    found, kept = np.zeros(len(codes), bool), np.frombuffer(store.fact("sketches", b""), np.uint8)
    for at in range(0, len(codes), _BLOCK) if len(kept) else ():
        phases = _phases(_sketches(store, codes[at : at + _BLOCK]))
        for some in np.array_split(kept.reshape(-1, _PROJECTIONS), len(kept) // 2**17 + 1):
            found[at : at + _BLOCK] |= (phases @ _phases(some).T).max(axis=1) > _AGREEMENT * _PROJECTIONS
    return found


def _sample(codes: np.ndarray) -> np.ndarray:
    return codes[:: len(codes) // _SAMPLE + 1]


def _units(codes: np.ndarray) -> np.ndarray:
    """Without the rows of forgotten faces, which are zeros, making NaN."""
    rows = codes.astype(np.float32)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1)


def _bands(codes: np.ndarray, centre: np.ndarray) -> list[np.ndarray]:
    """Keys of overlapping runs of the first dimensions, from their sides of the centre."""
    width = min(len(centre), 8 * _BAND_BYTES * _BANDS)
    signs = np.empty((width // 8, len(codes)), np.uint8)
    for at in range(0, len(codes), _BLOCK):
        signs[:, at : at + _BLOCK] = np.packbits(codes[at : at + _BLOCK, :width] > centre[:width], axis=1).T
    runs = list(batched(np.arange(_BAND_BYTES * _BANDS) % len(signs), _BAND_BYTES, strict=True))
    if len(signs) < _BAND_BYTES * _BANDS / 2:  # so few bytes that three flipped signs could spoil every run
        runs += [tuple(np.arange(start, start + 6, 2) % len(signs)) for start in range(len(signs))]
    return [signs[a].astype(np.int32) << 16 | signs[b].astype(np.int32) << 8 | signs[c] for a, b, c in runs]


def _sketches(store: Store, codes: np.ndarray) -> np.ndarray:
    noise = hashlib.shake_128(store.fact("salt")).digest(codes.shape[1] * _PROJECTIONS)
    signs = np.frombuffer(noise, np.uint8).reshape(-1, _PROJECTIONS) % 2 * 2.0 - 1
    return (codes @ signs // _LEVEL % _LEVELS).astype(np.uint8)


def _phases(sketches: np.ndarray) -> np.ndarray:
    angles = sketches.astype(np.float32) * np.float32(2 * np.pi / _LEVELS)
    return np.hstack([np.cos(angles), np.sin(angles)])
