"""An offset that all the vectors share, such as the zero point of uint8, is taken out before they are compared.

The linker judges ratios of distances, so a moderate offset can stay. One that dwarfs the vectors cannot: it hides how
far apart different people lie, and leaves the codes too few digits.
"""

from typing import NamedTuple

import numpy as np

from pairclust.compute import Pool
from pairclust.knn.codes import decode, directions, empty_codes, row_blocks

SAMPLE = 1024
ZERO_POINT_COSINE, ZERO_POINT_DIM = 0.8, 16  # of the mean to (1, ..., 1); from so many dimensions on it is no chance
LEAST_DISTANCE = 0.03  # the mean distance to which any other offset is cut back
NOISE = 1e-7  # vectors that are closer than this differ only by rounding


class Offset(NamedTuple):
    axis: np.ndarray  # a unit vector, padded as the codes are
    removed: float  # the share of each vector's component along it

    def to_bytes(self) -> bytes:
        return np.r_[self.axis, self.removed].astype("<f8").tobytes()

    @classmethod
    def from_bytes(cls, data: bytes) -> Offset:
        values = np.frombuffer(data, "<f8")
        return cls(values[:-1], float(values[-1]))


def find_offset(codes: np.ndarray) -> Offset | None:
    faces = decode(codes[:: len(codes) // SAMPLE + 1]).astype(float)
    faces /= np.linalg.norm(faces, axis=1, keepdims=True)
    mean, used = faces.mean(axis=0), faces.any(axis=0)
    length, ones = np.linalg.norm(mean), used / np.sqrt(used.sum())
    distance = 1 - length**2
    # A zero point moves every vector alike, so each has much the same component along it.
    along = faces @ ones
    if used.sum() >= ZERO_POINT_DIM and abs(along.mean()) > max(ZERO_POINT_COSINE * length, 3 * along.std()):
        return Offset(ones, 1.0)
    if NOISE < distance < LEAST_DISTANCE and len(faces) > 2:
        return Offset(mean / length, 1 - np.sqrt(distance * (1 / LEAST_DISTANCE - 1)) / length)
    return None


def without(offset: Offset | None, codes: np.ndarray, pool: Pool) -> np.ndarray:
    if offset is None:
        return codes
    return pool.here.fill(empty_codes(*codes.shape), _moved, (offset,), row_blocks(codes), "Reading", codes)


def _moved(offset: Offset, codes: np.ndarray) -> np.ndarray:
    moved, lengths = directions(codes - np.outer(codes @ offset.axis, offset.removed * offset.axis).round(6))
    return np.where(lengths[:, None] > 0, moved, codes)  # a vector that is all offset has no other direction
