"""From the settings to an embedder, whose models are tried before the first photo is read."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, Protocol

import numpy as np

from pairclust.embed import hub, opencv
from pairclust.embed.align import SIDE, TEMPLATE
from pairclust.embed.faces import FaceEmbedder
from pairclust.embed.function import Function, check_sendable, fingerprint, import_function
from pairclust.embed.photos import Image
from pairclust.embed.records import Found, Photo
from pairclust.errors import InputError
from pairclust.formats.files import about
from pairclust.settings import Compute, Embedding


class Embedder(Protocol):
    @property
    def name(self) -> str:
        """The models, by their content."""

    @property
    def recipe(self) -> str:
        """All that the results depend on, apart from the photo."""

    def __call__(self, data: bytes, photo: Photo) -> Found: ...


@contextmanager
def open_embedder(settings: Embedding, compute: Compute, function: Function | None) -> Iterator[Embedder]:
    """Inside the block, the runtimes leave the threading to the pool."""
    if function is not None and (settings.recogniser or settings.image_model):
        raise InputError("a function is given, and the settings name a model too. Give one of them.")
    if settings.image_model:
        from pairclust.embed.pictures import one_thread

        with one_thread():
            yield _for_pictures(settings.image_model, compute)
    else:
        with opencv.one_thread():
            yield _for_faces(settings, compute, function)


def _for_faces(settings: Embedding, compute: Compute, function: Function | None) -> Embedder:
    named = settings.recogniser
    if named and not named.lower().endswith(".onnx"):
        if ":" not in named:
            raise InputError(f"the recogniser must be an .onnx file or MODULE:FUNCTION, not {named!r}.")
        function = import_function(named)
    if settings.bgr and function is None and not named:
        raise InputError("bgr is for a recogniser of your own. Name one (--recogniser), or leave it out.")
    detector_file = hub.face_model(hub.YUNET, settings.face_models)
    detector = _read(detector_file)
    kind: Literal["sface", "onnx", "python"] = "python" if function is not None else "onnx" if named else "sface"
    recogniser: np.ndarray | Function
    if function is not None:
        if compute.scheduler:
            check_sendable(function)
        file, recogniser, digest = None, function, fingerprint(function, SIDE)
    else:
        file = Path(named).expanduser() if named else hub.face_model(hub.SFACE, settings.face_models)
        recogniser = _read(file) if kind == "sface" else _read_with_weights(file)
        digest = _digest(recogniser)
    name = f"yunet:{_digest(detector)[:12]}+{kind}{'-bgr' * settings.bgr}:{digest[:12]}"
    embedder = FaceEmbedder(name, settings, compute.device != "cpu", kind, detector, recogniser)
    blank = np.zeros((SIDE, SIDE, 3), np.uint8)
    with _trying(detector_file, "a YuNet model"):
        embedder.load_detector()(blank)
    if file:
        row = np.concatenate([[0, 0, SIDE, SIDE], TEMPLATE.view(float), [1]], dtype=np.float32)
        with _trying(file, "a face recogniser"):
            embedder.load_recogniser()([blank], [row])
    return embedder


def _for_pictures(model: str, compute: Compute) -> Embedder:
    from pairclust.embed.pictures import PictureEmbedder

    files = hub.image_model(model)
    name = f"image:{_digest(*map(_read, files))[:12]}"
    embedder = PictureEmbedder(name, str(files[0].parent), "cpu" if compute.device == "cpu" else "auto")
    with _trying(Path(model), "an image model"):
        embedder.embed(Image.new("RGB", (SIDE, SIDE)))
    return embedder


def _read(path: Path) -> np.ndarray:
    with about(path):
        return np.frombuffer(path.read_bytes(), np.uint8)


def _read_with_weights(path: Path) -> np.ndarray:
    from pairclust.embed.arcface import with_weights

    data = _read(path)
    with _trying(path, "a face recogniser"):
        return with_weights(data, path.parent)


def _digest(*contents: np.ndarray) -> str:
    digest = hashlib.sha256()
    for content in contents:
        digest.update(content.data)
    return digest.hexdigest()


@contextmanager
def _trying(path: Path, what: str) -> Iterator[None]:
    with about(path):
        try:
            yield
        except Exception as error:  # each runtime has its own classes
            cause = " ".join(str(error).split())[-300:].rstrip(".")
            raise InputError(f"this cannot be run as {what} ({cause}). Download it again, or name another.") from None
