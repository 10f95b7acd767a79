"""Time the search and the clustering on a GPU, beside chunked half-precision matmul + topk.

It needs only NumPy, Numba, PyTorch and safetensors: `PYTHONPATH=src python -m benchmarks.gpu`.
"""

import argparse
import time
from collections.abc import Callable

import numpy as np
import torch

from benchmarks.truth import K, true_neighbours
from pairclust.knn import build_graph
from pairclust.link import cluster
from pairclust.metrics import evaluate
from pairclust.settings import Compute, Search
from pairclust.synthetic import generate


def matmul_topk(embeddings: np.ndarray, device: str) -> np.ndarray:
    rows = torch.tensor(embeddings, device=device).to(torch.half if device == "cuda" else torch.float)
    chunks = rows.split(max(2**31 // len(rows) // 64, 1) * 64)
    return torch.cat([(chunk @ rows.T).topk(K + 1).indices[:, 1:] for chunk in chunks]).cpu().numpy()


def timed[T](work: Callable[[np.ndarray], T], embeddings: np.ndarray) -> tuple[T, float]:
    work(embeddings[:5000])  # compiles the kernels and starts CUDA
    start = time.perf_counter()
    return work(embeddings), time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("--faces", type=int, default=584_000)
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    args = parser.parse_args()
    compute = Compute(device=args.device)
    embeddings, labels = generate(args.faces, max(args.faces // 68, 1), 256)
    build_graph(embeddings[:5000], K, Search("partitioned", 0.999), compute)  # compiles the search for large sets
    truth = true_neighbours(embeddings)
    searches: dict[str, Callable[[np.ndarray], np.ndarray]] = {
        "pairclust knn": lambda faces: build_graph(faces, K, compute=compute).ids,
        "matmul + topk": lambda faces: matmul_topk(faces, args.device),
    }
    for name, search in searches.items():
        ids, seconds = timed(search, embeddings)
        print(f"{name}: {seconds:.2f} s, recall@10 {truth.recall(ids[truth.rows], 10):.4f}", flush=True)
    found, seconds = timed(lambda faces: cluster(faces, compute=compute), embeddings)
    print(f"pairclust cluster: {seconds:.2f} s, Pairwise F {evaluate(labels, found.labels)['pairwise_f']:.4f}")


if __name__ == "__main__":
    main()
