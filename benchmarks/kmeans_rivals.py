"""One rival's k-means, as a process: python -m benchmarks.kmeans_rivals POINTS K OUT.npz NAME [OPTION=VALUE ...]"""

import json
import sys
from typing import Any

import numpy as np


def faiss_kmeans(points: np.ndarray, k: int, **options: Any) -> tuple[np.ndarray, np.ndarray]:
    import faiss

    model = faiss.Kmeans(points.shape[1], k, min_points_per_centroid=1, **options)
    model.train(points)
    return model.assign(points)[1], np.asarray(model.centroids)


def super_kmeans(points: np.ndarray, k: int, **options: Any) -> tuple[np.ndarray, np.ndarray]:
    from superkmeans import SuperKMeans

    model = SuperKMeans(k, points.shape[1], **options)
    centroids = model.train(points)
    return model.assign_training_points(points, centroids), centroids


def mini_batch_kmeans(points: np.ndarray, k: int, **options: Any) -> tuple[np.ndarray, np.ndarray]:
    from sklearn.cluster import MiniBatchKMeans

    # Its default seeding alone takes longer than all the rest at 10,000 centroids.
    model = MiniBatchKMeans(k, init="random", n_init=1, batch_size=max(1024, 2 * k), random_state=0, **options)
    return model.fit(points).labels_, model.cluster_centers_


RIVALS = {"faiss.Kmeans": faiss_kmeans, "superkmeans": super_kmeans, "MiniBatchKMeans": mini_batch_kmeans}


def main(source: str, k: str, out: str, name: str, *words: str) -> None:
    options = {key: json.loads(value) for key, value in (word.split("=") for word in words)}
    labels, centroids = RIVALS[name](np.load(source).astype(np.float32, copy=False), int(k), **options)
    np.savez(out, labels=labels, centroids=centroids)


if __name__ == "__main__":
    main(*sys.argv[1:])
