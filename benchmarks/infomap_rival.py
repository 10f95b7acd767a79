"""The rival clustering: Infomap on a neighbour graph, as face-clustering scripts run it.

`python -m benchmarks.infomap_rival GRAPH COSINE LABELS` writes its labels.
"""

import sys

import numpy as np

NEIGHBOURS, COSINE = 50, 0.58


def infomap_labels(ids: np.ndarray, similarities: np.ndarray, threshold: float, seed: int = 0) -> np.ndarray:
    """Modules of the edges above `threshold`, weighted by their cosine, and -1 for a face without any."""
    from infomap import Infomap

    faces, ranks = np.nonzero((similarities >= threshold) & (ids >= 0))
    labels = np.full(len(ids), -1)
    if len(faces):
        network = Infomap(two_level=True, directed=True, silent=True, seed=seed + 1)
        network.add_links(np.column_stack([faces, ids[faces, ranks], similarities[faces, ranks]]))
        modules = network.run().modules()
        labels[list(modules)] = list(modules.values())
    return labels


def main(source: str, cosine: str, out: str) -> None:
    with np.load(source) as graph:
        ids, similarities = (graph[name] for name in ("ids", "similarities"))
    np.save(out, infomap_labels(ids, similarities, float(cosine)))


if __name__ == "__main__":
    main(*sys.argv[1:])
