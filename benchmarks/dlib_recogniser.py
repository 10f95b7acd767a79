"""dlib's ResNet as a recogniser, for tests and benchmarks where SFace cannot be fetched."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import dlib
import numpy as np


@cache
def _models() -> tuple[Any, Any]:
    # Found without being imported, because the package needs pkg_resources, which setuptools has dropped.
    spec = find_spec("face_recognition_models")
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError("face-recognition-models is not installed")
    folder = Path(spec.origin).parent / "models"
    return (
        dlib.shape_predictor(str(folder / "shape_predictor_5_face_landmarks.dat")),
        dlib.face_recognition_model_v1(str(folder / "dlib_face_recognition_resnet_model_v1.dat")),
    )


def recognise(crops: np.ndarray) -> np.ndarray:
    """The network was trained on dlib's own alignment, so each crop is aligned again."""
    landmarks, network = _models()
    padded = np.pad(crops, ((0, 0), (20, 20), (20, 20), (0, 0)), "edge")
    face = dlib.rectangle(30, 44, 122, 136)
    return np.array([network.compute_face_descriptor(crop, landmarks(crop, face)) for crop in padded])
