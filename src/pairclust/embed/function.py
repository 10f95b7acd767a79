"""A Python function as the recogniser."""

import hashlib
import pickle
import pkgutil
import threading
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from pairclust.errors import InputError

Function = Callable[[np.ndarray], ArrayLike]

_ONE_AT_A_TIME = threading.Lock()  # few models may be called from two threads at once


def import_function(name: str) -> Function:
    try:
        function = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"cannot import the recogniser {name} ({error}). Put its folder in PYTHONPATH.") from None
    if not callable(function):
        raise InputError(f"the recogniser {name} is not a function.")
    return function


def check_sendable(function: Function) -> None:
    try:
        pickle.dumps(function)
        sendable = getattr(function, "__module__", None) != "__main__"
    except pickle.PicklingError, AttributeError, TypeError:
        sendable = False
    if not sendable:
        raise InputError("Dask workers cannot be sent this recogniser. Define it in a module that they can import.")


def call(function: Function, crops: np.ndarray) -> np.ndarray:
    with _ONE_AT_A_TIME:
        embeddings = np.array(function(crops), np.float32)
    if embeddings.ndim != 2 or len(embeddings) != len(crops) or not embeddings.size:
        raise InputError(f"the recogniser gave shape {embeddings.shape} for {len(crops)} crops. Return a row for each.")
    return embeddings


def fingerprint(function: Function, side: int) -> str:
    """Its weights cannot be read, so it is known by its name and by how it answers two fixed pictures.

    Only the signs of projections are kept, which rounding errors hardly ever change.
    """
    coarse = _noise(b"pictures", 2, 14, 14, 3)
    answers = call(function, coarse.repeat(side // 14, 1).repeat(side // 14, 2))
    signs = (_noise(b"directions", 64, answers.shape[1]) - 127.5) @ (answers[0] - answers[1]) > 0
    name = getattr(function, "__qualname__", type(function).__qualname__)
    return hashlib.sha256(f"{name} {answers.shape[1]}".encode() + signs.tobytes()).hexdigest()


def _noise(seed: bytes, *shape: int) -> np.ndarray:
    """From a hash, because NumPy does not promise the same random numbers in every release."""
    return np.frombuffer(hashlib.shake_128(seed).digest(int(np.prod(shape))), np.uint8).reshape(shape)
