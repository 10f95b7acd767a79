"""Where work runs: threads, a GPU or a Dask cluster."""

from pairclust.compute.jit import kernel
from pairclust.compute.pool import Pool, open_pool, spans

__all__ = ["Pool", "kernel", "open_pool", "spans"]
