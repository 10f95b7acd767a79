"""The alignment that ArcFace-style recognisers are trained on."""

from collections.abc import Callable, Sequence

import numpy as np

from pairclust.embed.opencv import cv2

SIDE = 112
# Where the eyes, the tip of the nose and the corners of the mouth go, as x + iy.
TEMPLATE = np.array(
    [38.2946 + 51.6963j, 73.5318 + 51.5014j, 56.0252 + 71.7366j, 41.5493 + 92.3655j, 70.7299 + 92.2041j]
)


def align(window: np.ndarray, row: np.ndarray, side: int = SIDE) -> np.ndarray:
    """The RGB crop, from BGR pixels and YuNet's row. A turn, a zoom and a shift are a straight line in x + iy."""
    landmarks = row[4:14:2] + 1j * row[5:14:2]
    turn, shift = np.linalg.lstsq(np.c_[landmarks, np.ones(5)], TEMPLATE * side / SIDE)[0]
    matrix = np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])
    return cv2.warpAffine(window, matrix, (side, side))[..., ::-1]


def embed_aligned(
    function: Callable[[np.ndarray], np.ndarray],
    side: int,
    bgr: bool,
    windows: Sequence[np.ndarray],
    rows: Sequence[np.ndarray],
) -> np.ndarray:
    crops = (align(window, row, side) for window, row in zip(windows, rows, strict=True))
    return function(np.array([crop[..., ::-1] if bgr else crop for crop in crops]))
