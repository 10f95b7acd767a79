"""The iqmeans stage, which runs once for each job under `iqmeans` in params.yaml."""

import numpy as np

from flows import store
from flows.hashes import file_hashes
from flows.params import Params
from flows.private import keep_out_of_git
from flows.stage import Figures
from pairclust import iqmeans as method
from pairclust.formats import about
from pairclust.formats.points import read_points, write_themes


def iqmeans(params: Params, name: str) -> Figures:
    """Group a file or a folder of shards around k centroids."""
    job, folder = params.job(name), store.IQMEANS / name
    keep_out_of_git(job.folder)
    path, labels = job.folder / job.points, job.labels and job.folder / job.labels
    points = read_points(path, labels, job.reading)
    with about(path):
        themes = method.iqmeans(points, job.k, job.quantising, params.compute)
    write_themes(store.prepared(folder / "themes.npz"), themes, points)
    hashes = file_hashes("points", [path, labels] if labels else [path])
    store.save_json(folder / "history.json", {"seconds": themes.seconds, "k": themes.counts, "sha256": hashes})
    return {
        "distortion": themes.distortion,
        **points.purity(themes),
        "points": len(points),
        "final_k": len(themes.centroids),
        "seconds_per_iteration": float(np.mean(themes.seconds or [0])),
    }
