"""OpenCV's face detector and recogniser. An instance serves one thread."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from pairclust.embed.extra import needs_extra

with needs_extra("photos"):
    import cv2

_NO_CONFIG = np.zeros(0, np.uint8)


class YuNet:
    def __init__(self, weights: np.ndarray, least_score: float, gpu: bool) -> None:
        self._net: Any = cv2.FaceDetectorYN.create("onnx", weights, _NO_CONFIG, (32, 32), least_score, **_target(gpu))

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        """A row for each face in BGR pixels, best first: its box, five landmarks and its score."""
        self._net.setInputSize(pixels.shape[1::-1])
        rows = self._net.detect(pixels)[1]
        return np.zeros((0, 15), np.float32) if rows is None else rows[np.isfinite(rows).all(1)]


class SFace:
    def __init__(self, weights: np.ndarray, gpu: bool) -> None:
        self._net = cv2.FaceRecognizerSF.create("onnx", weights, _NO_CONFIG, **_target(gpu))

    def __call__(self, windows: Sequence[np.ndarray], rows: Sequence[np.ndarray]) -> np.ndarray:
        crops = (self._net.alignCrop(window, row) for window, row in zip(windows, rows, strict=True))
        return np.array([self._net.feature(crop).flatten() for crop in crops])


def has_gpu() -> bool:
    """Only in a build of OpenCV with CUDA, which its wheels are not."""
    return cv2.cuda.getCudaEnabledDeviceCount() > 0


def _target(gpu: bool) -> dict[str, Any]:
    return {"backend_id": cv2.dnn.DNN_BACKEND_CUDA, "target_id": cv2.dnn.DNN_TARGET_CUDA} if gpu and has_gpu() else {}


def run_in_pool() -> None:
    """The pool supplies the threads, and OpenCV's own would only fight for the same cores."""
    cv2.setNumThreads(1)
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)  # OpenCV 5 warns at each model that it loads


@contextmanager
def one_thread() -> Iterator[None]:
    threads, level = cv2.getNumThreads(), cv2.utils.logging.getLogLevel()
    run_in_pool()
    try:
        yield
    finally:
        cv2.setNumThreads(threads)
        cv2.utils.logging.setLogLevel(level)
