"""The choice between CPU and CUDA."""

import ctypes
import logging
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np

from pairclust.errors import InputError

_NO_GPU = 34, 100  # the driver's answers: it is only a stub, or it has no device to show


@cache
def has_cuda() -> bool:
    """Whether PyTorch can compute on a GPU. It also lists those that its build has no code for, so one is tried."""
    if not _has_gpu():  # importing PyTorch takes longer than clustering a small set
        return False
    import torch

    try:
        with warnings.catch_warnings(action="ignore"):
            (torch.ones(1, device="cuda") + 1).item()
    except (RuntimeError, AssertionError) as error:  # the second is from a build without CUDA
        cause = str(error).strip().partition("\n")[0].partition(". ")[0]
        logging.getLogger(__name__).warning("PyTorch cannot use the GPU (%s), which leaves the CPU.", cause)
        return False
    return True


def _has_gpu() -> bool:
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return driver.cuInit(0) not in _NO_GPU


@contextmanager
def gpu_memory_explained() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:  # PyTorch's allocator, CUDA and cuBLAS each have their own words
        if not re.search("CUDA (error: )?out of memory|CUBLAS_STATUS_ALLOC_FAILED", str(error)):
            raise
        raise MemoryError("The GPU is out of memory. Stop what else uses it, or set the device to cpu.") from None


def resolve_device(device: str) -> str:
    """Turn `auto` into `cpu` or `cuda`."""
    if device == "cuda" and not has_cuda():
        raise InputError(
            "PyTorch can use no CUDA device. Install a build of torch for your GPU, or set the device to cpu."
        )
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
