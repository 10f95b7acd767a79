"""How every Numba kernel is compiled."""

from collections.abc import Callable
from typing import Any, cast

import numba


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile on first use and cache on disk. The GIL is released, so a `Pool`'s threads run kernels side by side."""
    return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def summing_kernel[F: Callable[..., Any]](function: F) -> F:
    """A `kernel` whose floats may be added up in any order, which lets the compiler use vector instructions."""
    return cast(F, numba.njit(cache=True, nogil=True, fastmath={"reassoc"})(function))
