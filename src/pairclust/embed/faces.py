"""The faces of one photo: detection, alignment and embedding."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Literal

import numpy as np

from pairclust.embed.align import SIDE, embed_aligned
from pairclust.embed.detect import CANDIDATE, detect
from pairclust.embed.function import Function, call
from pairclust.embed.opencv import SFace, YuNet, run_in_pool
from pairclust.embed.records import Found, Photo
from pairclust.settings import Embedding

Recogniser = Callable[[Sequence[np.ndarray], Sequence[np.ndarray]], np.ndarray]  # of windows, and YuNet's rows

METHOD = 3  # raise it when the same models and settings come to give other results, so that the cache is not used

_THREAD = threading.local()
_LOADING = threading.Lock()


@dataclass(frozen=True)
class FaceEmbedder:
    """It holds the models' bytes, so that a Dask worker needs neither their files nor the network."""

    name: str
    settings: Embedding
    gpu: bool
    kind: Literal["sface", "onnx", "python"]
    detector: np.ndarray = field(compare=False)
    recogniser: np.ndarray | Function = field(compare=False)

    @property
    def recipe(self) -> str:
        return f"{self.name} {METHOD} {self.settings.face_size} {float(self.settings.face_score)}"

    def __call__(self, data: bytes, photo: Photo) -> Found:
        run_in_pool()
        if getattr(_THREAD, "owner", None) != self:
            _THREAD.models, _THREAD.owner = (self.load_detector(), self.load_detector(), self.load_recogniser()), self
        scanner, checker, recogniser = _THREAD.models
        if self.kind == "python":  # two functions may have one name and the same answers
            recogniser = self.load_recogniser()
        faces = detect(data, photo, scanner, checker, self.settings)
        if not faces:
            return Found(np.zeros((0, 4)), np.zeros(0), np.zeros((0, 0), np.float32))
        boxes, windows, rows = zip(*faces, strict=True)
        return Found(np.array(boxes), np.array(rows)[:, 14], recogniser(windows, rows))

    def load_detector(self) -> YuNet:
        return YuNet(self.detector, CANDIDATE * self.settings.face_score, self.gpu)

    def load_recogniser(self) -> Recogniser:
        if not isinstance(self.recogniser, np.ndarray):
            return partial(embed_aligned, partial(call, self.recogniser), SIDE, self.settings.bgr)
        if self.kind == "sface":
            return SFace(self.recogniser, self.gpu)
        with _LOADING:
            return _shared_arcface(self)


@lru_cache(maxsize=1)
def _shared_arcface(embedder: FaceEmbedder) -> Recogniser:
    from pairclust.embed.arcface import ArcFace

    model = ArcFace(np.asarray(embedder.recogniser), embedder.gpu)
    return partial(embed_aligned, model, model.side, embedder.settings.bgr)
