"""From the settings to a pool."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from pairclust.compute.dask_pool import open_dask_pool
from pairclust.compute.device import gpu_memory_explained, resolve_device
from pairclust.compute.pool import Pool
from pairclust.settings import Compute


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def open_pool(compute: Compute) -> Iterator[Pool]:
    device = "auto" if compute.scheduler and compute.device == "cuda" else compute.device  # the workers have the GPUs
    local = Pool(compute.threads or usable_cores(), resolve_device(device), device != "cpu")
    with gpu_memory_explained(), ExitStack() as stack:
        # The pool supplies the threads, and BLAS threads inside each would only fight for the same cores.
        with suppress(ImportError):  # a bare GPU host may lack this package, and then only loses speed
            from threadpoolctl import threadpool_limits

            stack.enter_context(threadpool_limits(1, user_api="blas"))
        yield stack.enter_context(open_dask_pool(compute, local)) if compute.scheduler else local
