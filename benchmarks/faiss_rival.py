"""The rival search: the fastest faiss index that reaches the recall, build included.

`python -m benchmarks.faiss_rival EMBEDDINGS INDEX K GRAPH` writes its graph.
"""

import sys
import time
from collections.abc import Callable
from typing import Any

import faiss
import numpy as np

from benchmarks.truth import K, Truth, unit

RECALL = 0.99


def candidates(count: int, dim: int) -> list[str]:
    """Factory strings, the likely winners first. An inverted file may be followed by its rounds of k-means."""
    cells, fine, coarse = 2 ** round(np.log2(2.5 * count**0.5)), f"PQ{dim // 2}x4fs,RFlat", f"PQ{dim // 4}x4fs,RFlat"
    return [
        f"IVF{cells},{coarse} 10",
        f"IVF{2 * cells},{coarse} 5",
        f"IVF{cells},{coarse} 5",
        f"IVF{2 * cells}({coarse}),{coarse} 5",
        f"IVF{cells // 2},{coarse} 10",
        f"IVF{cells},PQ{dim // 8}x4fs,RFlat 10",
        f"IVF{cells},{fine} 10",
        f"IVF{cells},SQ8 5",
        "HNSW16",
        "HNSW16,SQ8",
        "Flat",
    ]


def build(embeddings: np.ndarray, description: str) -> Any:
    factory, *rounds = description.split()
    index: Any = faiss.index_factory(embeddings.shape[1], factory, faiss.METRIC_INNER_PRODUCT)
    if rounds:  # faiss's defaults spend longer on k-means than the search then saves
        clustering = faiss.extract_index_ivf(index).cp
        clustering.niter, clustering.min_points_per_centroid, clustering.max_points_per_centroid = int(rounds[0]), 1, 40
        if "(" in factory:  # an approximate quantiser is too rough to train with
            flat = faiss.extract_index_ivf(index).clustering_index = faiss.IndexFlatIP(embeddings.shape[1])
            index.referenced_objects = [flat]
    index.train(embeddings)
    index.add(embeddings)
    return index


def search(
    index: Any, embeddings: np.ndarray, rows: np.ndarray, setting: str, k: int = K
) -> tuple[np.ndarray, np.ndarray]:
    """The `k` nearest others of `rows`, and their similarities."""
    space: Any = faiss.ParameterSpace()
    space.set_index_parameters(index, setting)
    similarities, ids = index.search(embeddings[rows], k + 1)
    others = ids != rows[:, None]
    others[others.all(axis=1), -1] = False
    return ids[others].reshape(-1, k).astype(np.int32), similarities[others].reshape(-1, k)


def fastest(embeddings: np.ndarray, truth: Truth, descriptions: list[str], say: Callable[[str], None]) -> str:
    """The index and setting with the least build time plus search time, which is estimated from the sample."""
    embeddings, best, winner = unit(embeddings), np.inf, "Flat|"
    for description in descriptions:
        start = time.perf_counter()
        index = build(embeddings, description)
        built, outcome = time.perf_counter() - start, "is slower than the best before it reaches the recall"
        for ladder in _ladders(description):
            for setting in ladder if built < best else ():
                start = time.perf_counter()
                recall = truth.recall(search(index, embeddings, truth.rows, setting)[0], 10)
                total = built + (time.perf_counter() - start) * len(embeddings) / len(truth.rows)
                if total < best and recall >= RECALL:
                    best, winner, outcome = total, f"{description}|{setting}", f"{setting} takes about {total:.1f} s"
                if total > 1.2 * best or recall >= RECALL:
                    break
        say(f"faiss {description}: built in {built:.1f} s; {outcome}")
    return winner


def _ladders(description: str) -> list[list[str]]:
    """Series of settings, each from the quickest to the most thorough."""
    if description.startswith("HNSW"):
        return [[f"efSearch={width}" for width in np.geomspace(K, 4096, 16).astype(int)]]
    if description.startswith("IVF"):
        cells = int(description[3:].split(",")[0].split("(")[0])
        widths = np.unique(np.geomspace(4, cells, 28).astype(int))
        refinements = [f",k_factor_rf={factor}" for factor in (1, 2, 4, 12)] if "RFlat" in description else [""]
        return [[f"nprobe={width}{refinement}" for width in widths] for refinement in refinements]
    return [[""]]


def main(source: str, choice: str, k: str, out: str) -> None:
    embeddings, (description, setting) = unit(np.load(source, mmap_mode="r")), choice.split("|")
    index = build(embeddings, description)
    blocks = np.array_split(np.arange(len(embeddings)), len(embeddings) // 2**14 + 1)
    ids, similarities = zip(*(search(index, embeddings, rows, setting, int(k)) for rows in blocks), strict=True)
    np.savez(out, ids=np.concatenate(ids), similarities=np.concatenate(similarities))


if __name__ == "__main__":
    main(*sys.argv[1:])
