"""Messages to Dask workers. Large arrays go to shared storage once, and workers read the rows that they need."""

import io
import itertools
import pickle
import weakref
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

SHARE_FROM = 2**14  # bytes


class Store:
    def __init__(self, folder: Path) -> None:
        self._folder, self._numbers = folder, itertools.count()
        self._files: dict[int, Path] = {}

    def pack(self, value: object) -> bytes:
        """`value`, with references in place of its large arrays. Those must not change while they live."""
        message, refer = io.BytesIO(), self._refer

        class Packer(pickle.Pickler):
            def persistent_id(self, value: object) -> str | bytes | None:
                return refer(value) if isinstance(value, np.ndarray) else None

        Packer(message).dump(value)
        return message.getvalue()

    def _refer(self, array: np.ndarray) -> str | bytes:
        if array.nbytes < SHARE_FROM:
            np.save(inline := io.BytesIO(), array)
            return inline.getvalue()
        if id(array) not in self._files:
            self._files[id(array)] = self._folder / f"{next(self._numbers)}.npy"
            weakref.finalize(array, _forget, self._files, id(array))
            np.save(self._files[id(array)], array)
        return str(self._files[id(array)])


def _forget(files: dict[int, Path], key: int) -> None:
    files.pop(key).unlink(missing_ok=True)


class _Unpacker(pickle.Unpickler):
    def persistent_load(self, reference: str | bytes) -> np.ndarray:
        if isinstance(reference, str):
            return _mapped(reference)
        array = np.load(io.BytesIO(reference))
        array.flags.writeable = False  # like the mapped ones, so that Numba compiles each kernel once
        return array


@lru_cache(maxsize=24)
def _mapped(path: str) -> np.ndarray:
    return np.asarray(np.load(path, mmap_mode="r"))


@lru_cache(maxsize=1)
def unpack(message: bytes) -> Any:
    return _Unpacker(io.BytesIO(message)).load()


def let_go() -> None:
    """Close a worker's files."""
    unpack.cache_clear()
    _mapped.cache_clear()
