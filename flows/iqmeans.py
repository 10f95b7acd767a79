"""The iqmeans stage, which runs once for each job under `iqmeans` in params.yaml."""

import numpy as np

from flows import store
from flows.hashes import file_hashes
from flows.params import Params
from flows.stage import Figures
from pairclust import iqmeans as method
from pairclust.formats import about
from pairclust.formats.points import read_points, write_themes


def iqmeans(params: Params, name: str) -> Figures:
    """Group a file or a folder of shards around k centroids."""
    job = params.iqmeans[name]
    sources = [job.folder / file for file in (job.points, job.labels) if file]
    points = read_points(sources[0], sources[1] if job.labels else None)
    with about(sources[0]):
        found = method.iqmeans(points, job.k, job.quantising, params.compute)
    folder = store.IQMEANS / name
    write_themes(store.prepared(folder / "themes.npz"), found, points)
    history = {"seconds": found.seconds, "k": found.counts, "sha256": file_hashes("points", sources)}
    store.save_json(folder / "history.json", history)
    return {
        "points": len(found.labels),
        "final_k": len(found.centroids),
        "distortion": found.distortion,
        "seconds_per_iteration": float(np.mean(found.seconds or [0])),
        **points.purity(found),
    }
