"""Whole pictures, embedded by an image model of the Transformers library."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from pairclust.compute.device import resolve_device
from pairclust.embed.extra import needs_extra
from pairclust.embed.photos import decode
from pairclust.embed.records import Found, Photo
from pairclust.errors import InputError

with needs_extra("pictures"):
    import torch
    import transformers

DECODED_SIDE = 1024  # more than any of these models takes

_LOADING = threading.Lock()


@dataclass(frozen=True)
class PictureEmbedder:
    name: str
    folder: str
    device: str

    @property
    def recipe(self) -> str:
        return self.name

    def load(self) -> tuple[Any, Any]:
        with _LOADING:
            return _load(self)

    def __call__(self, data: bytes, photo: Photo) -> Found:
        image = decode(data, min(DECODED_SIDE / min(photo.width, photo.height), 1))
        return Found(np.array([[0, 0, photo.width, photo.height]]), np.ones(1), self.embed(image))

    def embed(self, image: Any) -> np.ndarray:
        processor, model = self.load()
        with torch.inference_mode():
            output = model(**processor(images=image, return_tensors="pt").to(model.device))
        pooled = getattr(output, "pooler_output", None)
        return (output.last_hidden_state[:, 0] if pooled is None else pooled).flatten(1).float().cpu().numpy()


@contextmanager
def one_thread() -> Iterator[None]:
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


@lru_cache(maxsize=1)
def _load(embedder: PictureEmbedder) -> tuple[Any, Any]:
    if not Path(embedder.folder).is_dir():
        raise InputError(f"a Dask worker cannot see {embedder.folder}. Put the model in a folder that all of them see.")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    only: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}
    processor = transformers.AutoImageProcessor.from_pretrained(embedder.folder, backend="pil", **only)
    model, report = transformers.AutoModel.from_pretrained(
        embedder.folder, use_safetensors=True, output_loading_info=True, dtype=torch.float32, **only
    )
    if any(key.startswith("pooler.") for key in report["missing_keys"]):
        model.pooler = None  # a classifier's file has none, and Transformers fills in random weights
    model = getattr(model, "vision_model", model)  # the image half of a model of images and text
    return processor, model.to(resolve_device(embedder.device)).eval()
