"""Where work runs: threads, a GPU or a Dask cluster."""

from pairclust.compute.jit import kernel, summing_kernel
from pairclust.compute.opening import open_pool
from pairclust.compute.pool import Pool, spans

__all__ = ["Pool", "kernel", "open_pool", "spans", "summing_kernel"]
