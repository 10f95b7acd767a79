"""The search by faiss: exact on every visible GPU or for small inputs, an inverted file otherwise."""

from math import isqrt
from typing import Any

import numpy as np

from pairclust.compute import Pool, spans
from pairclust.compute.memory import require_memory
from pairclust.errors import InputError
from pairclust.knn.codes import decode
from pairclust.knn.keys import EMPTY
from pairclust.knn.probe import nearest
from pairclust.knn.recall import audit
from pairclust.knn.rescore import best_among
from pairclust.progress import track

FLAT_UP_TO = 20_000
BLOCK = 2**15


def faiss_search(
    codes: np.ndarray, k: int, target: float, pool: Pool, rng: np.random.Generator
) -> tuple[np.ndarray, float]:
    """Keys of each row's `k` nearest others, and their measured recall@10."""
    try:
        import faiss
    except ImportError as error:
        raise InputError("the faiss backend needs faiss. Install pairclust's extra `cpu` or `gpu`.") from error

    require_memory(2 * codes.nbytes + 8 * k * len(codes), "the faiss index")
    faiss.omp_set_num_threads(pool.threads)
    on_gpus = pool.may_use_gpus and faiss.get_num_gpus() > 0
    cells = 1 if on_gpus or len(codes) <= FLAT_UP_TO else 2 * isqrt(len(codes))
    index: Any = faiss.index_factory(
        codes.shape[1], f"IVF{cells},Flat" if cells > 1 else "Flat", faiss.METRIC_INNER_PRODUCT
    )
    if on_gpus:
        index = faiss.index_cpu_to_all_gpus(index)
    index.train(decode(codes[rng.choice(len(codes), min(len(codes), 40 * cells), replace=False)]))
    for part in spans(len(codes), BLOCK):
        index.add(decode(codes[part]))

    width = 16
    while True:
        if cells > 1:
            index.nprobe = width
        keys = _search(index, codes, k, pool)
        recall = audit(codes, keys, pool, rng).recall
        if recall >= target or width >= cells:
            return keys, recall
        width *= 3


def _search(index: Any, codes: np.ndarray, k: int, pool: Pool) -> np.ndarray:
    keys, parts = np.empty((len(codes), k), np.int64), spans(len(codes), BLOCK)
    for part in track(parts, "Searching", len(parts)):
        # faiss marks a missing neighbour with -1, and among duplicates a row need not find itself first, or at all.
        ids = index.search(decode(codes[part]), k + 1)[1]
        keys[part] = best_among(codes, k, np.arange(part.start, part.stop), ids)
    short = np.flatnonzero(keys[:, -1] == EMPTY)
    keys[short] = nearest(codes, codes, k, pool, "Widening", short)
    return keys
