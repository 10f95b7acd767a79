"""Searches in blocks of queries, each block one call of a device's kernel."""

from collections.abc import Callable
from functools import partial

import numpy as np

from pairclust.compute import Pool, spans
from pairclust.knn.cells import Cells, one_cell
from pairclust.knn.keys import EMPTY
from pairclust.knn.scan import scan

BLOCK_KEYS = 2**21  # keys and probes that one block holds
BLOCK_QUERIES = 2**17  # the more in a block, the more of them share each cell that is fetched
GPU_BLOCK = 2048  # queries
BLOCK_PRODUCTS = 2**29  # keeps a block to about a second


def probe(
    queries: np.ndarray,
    rows: np.ndarray,
    base: np.ndarray,
    cells: Cells,
    probes: np.ndarray,
    k: int,
    pool: Pool,
    label: str,
    floors: np.ndarray | None = None,
) -> np.ndarray:
    """Keys of the `k` nearest `base` rows to `queries[rows]` in the cells that each probes, above its floor.

    If `queries` is `base`, no row finds itself. It is fastest when adjacent `rows` probe the same cells.
    """
    floors = np.broadcast_to(EMPTY, len(rows)) if floors is None else floors
    reach = probes.shape[1] * len(base) // len(cells)
    size = min(BLOCK_KEYS // (k + probes.shape[1]) + 1, max(BLOCK_PRODUCTS // reach, 256), BLOCK_QUERIES)
    kernel: Callable[..., np.ndarray] = scan
    if pool.device != "cpu":
        from pairclust.knn.scan_gpu import scan_gpu

        kernel, parts = partial(scan_gpu, pool.device), spans(len(rows), GPU_BLOCK)
    else:
        parts = spans(len(rows), min(size, max(len(rows) // (2 * pool.threads), 64)))
    common = queries, base, cells, k, queries is base
    out = np.empty((len(rows), k), np.int64)
    return pool.fill(out, kernel, common, parts, label, rows.astype(np.int32, copy=False), probes, floors)


def nearest(
    queries: np.ndarray,
    base: np.ndarray,
    k: int,
    pool: Pool,
    label: str,
    rows: np.ndarray | None = None,
    floors: np.ndarray | None = None,
) -> np.ndarray:
    """Exact search: `probe` with all of `base` as one cell."""
    rows = np.arange(len(queries), dtype=np.int32) if rows is None else rows
    everything = np.broadcast_to(np.int32(0), (len(rows), 1))
    return probe(queries, rows, base, one_cell(len(base)), everything, k, pool, label, floors)
