"""From a neighbour graph to people, by classifying pairs."""

from pairclust.link.clustering import Clustering, cluster
from pairclust.link.examples import Examples, Labelled, Trained
from pairclust.link.model import Model, bundled_model
from pairclust.link.training.learning import VALIDATION_SHARE, hold_out, learn, mine, neighbours_needed, pretrain, train

__all__ = [
    "VALIDATION_SHARE",
    "Clustering",
    "Examples",
    "Labelled",
    "Model",
    "Trained",
    "bundled_model",
    "cluster",
    "hold_out",
    "learn",
    "mine",
    "neighbours_needed",
    "pretrain",
    "train",
]
