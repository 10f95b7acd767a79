"""The evaluate stage."""

import numpy as np

from flows import sets, store
from flows.params import Params
from flows.stage import Figures
from pairclust import metrics
from pairclust.formats import read_clusters, read_model
from pairclust.report import write_report


def evaluate(params: Params) -> Figures:
    """Write the report, and score the clusters if the test set has labels."""
    faces = sets.load_test()
    found = read_clusters(store.CLUSTERS, faces)
    sizes, counts = np.unique(np.bincount(found.labels[found.labels >= 0]), return_counts=True)
    store.save_plot(store.SIZES, ("size", "clusters"), zip(sizes, counts, strict=True))
    write_report(
        store.REPORT, faces, found.labels, found.confidence, model=read_model(store.MODEL), compute=params.compute
    )
    return metrics.evaluate(faces.labels, found.labels) if faces.labels is not None and faces.labelled else {}
