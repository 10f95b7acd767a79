"""Table 5."""

from dataclasses import replace
from typing import get_args

from experiments.record import record
from experiments.study import Data, Row, scores
from pairclust.formats import about
from pairclust.link import cluster
from pairclust.settings import Compute, Design, Mining, Search, Training


def features(data: Data, mining: Mining, training: Training, search: Search, compute: Compute) -> None:
    """Table 5: the paper's classifier on each of its three designs of pair features."""
    mining = replace(mining, method="paper")
    rows: list[Row] = []
    for design in get_args(Design):
        trained = data.learn(mining, replace(training, features=design), search, compute)
        for path, embeddings, labels in data.each_test():
            with about(path):
                found = cluster(embeddings, trained.model, search=search, compute=compute)
            rows.append({"test": path.name, "features": design, **trained.scores, **scores(labels, found.labels)})
    record("features", data, (mining, training, search), rows)
