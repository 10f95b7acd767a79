"""How every Numba kernel is compiled."""

import logging
from collections.abc import Callable
from functools import cache
from typing import Any, cast

import numba


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile on first use and cache on disk. The GIL is released, so a `Pool`'s threads run kernels side by side."""
    return compiled(function, error_model="numpy")


def summing_kernel[F: Callable[..., Any]](function: F) -> F:
    """A `kernel` whose floats may be added up in any order, which lets the compiler use vector instructions."""
    return compiled(function, fastmath={"reassoc"})


def compiled[F: Callable[..., Any]](function: F, **options: Any) -> F:
    try:
        return cast(F, numba.njit(cache=True, nogil=True, **options)(function))
    except RuntimeError:  # Numba can write neither beside the source nor in a home folder
        _warn_of_no_cache()
        return cast(F, numba.njit(nogil=True, **options)(function))


@cache
def _warn_of_no_cache() -> None:
    logging.getLogger(__name__).warning("Compiled code cannot be kept, so each run starts slowly. Set NUMBA_CACHE_DIR.")
