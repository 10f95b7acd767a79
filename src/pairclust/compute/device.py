"""The choice between CPU and CUDA."""

import ctypes
import sys
from functools import cache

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
