"""The evaluate stage."""

import numpy as np

from flows import store
from flows.params import Params
from flows.pipeline_run import log_pipeline_run
from flows.stage import Figures, stage
from pairclust import metrics
from pairclust.formats.labels import PREDICTED_COLUMNS, read_labels


@stage(then=log_pipeline_run)
def evaluate(params: Params) -> Figures:
    """Score the clusters if the test set has labels, record the whole run in MLflow, and register the model."""
    faces = store.load_part("test")
    clusters = read_labels(store.CLUSTERS, PREDICTED_COLUMNS).codes
    sizes, counts = np.unique(np.bincount(clusters[clusters >= 0]), return_counts=True)
    store.save_plot(store.SIZES, ("size", "clusters"), zip(sizes, counts, strict=True))
    return metrics.evaluate(store.labels_of(faces), clusters) if faces.labelled else {}
