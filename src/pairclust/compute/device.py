"""The choice between CPU and CUDA."""

import ctypes
import sys
from functools import cache
from typing import Any

import numpy as np

from pairclust.errors import InputError


@cache
def has_cuda() -> bool:
    try:  # Importing PyTorch takes longer than clustering a small set, so ask for the driver first.
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    import torch

    return torch.cuda.is_available()


def resolve_device(device: str) -> str:
    """Turn `auto` into `cpu` or `cuda`."""
    if device == "cuda" and not has_cuda():
        raise InputError("PyTorch sees no CUDA device. Install a CUDA build of torch, or set the device to cpu.")
    return "cuda" if device != "cpu" and has_cuda() else "cpu"


def on_device(array: np.ndarray, device: str) -> Any:
    """The array itself for `cpu`, and otherwise a PyTorch tensor. `cpu:0` runs the GPU's code without one."""
    if device == "cpu":
        return array
    import torch

    return torch.as_tensor(array, device=device) if array.flags.writeable else torch.tensor(array, device=device)


def on_host(array: Any) -> np.ndarray:
    return array if isinstance(array, np.ndarray) else array.cpu().numpy()


def library_of(array: Any) -> Any:
    """`numpy` or `torch`, for code that is written once for both."""
    return np if isinstance(array, np.ndarray | np.generic) else sys.modules["torch"]
