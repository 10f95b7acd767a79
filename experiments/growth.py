"""Tables 2 and 3."""

from collections.abc import Iterator

import numpy as np

from experiments.record import record
from experiments.study import F_SCORES, Data, Row, scores
from pairclust.formats import about
from pairclust.link import cluster
from pairclust.settings import Compute, Mining, Search, Training

PARTS = (1, 3, 5, 7, 9)  # the paper's test sets, in ninths of the largest


def growth(data: Data, mining: Mining, training: Training, search: Search, compute: Compute) -> None:
    """Tables 2 and 3: one model on larger and larger test sets. A single TEST is cut into such sets by person."""
    model = data.learn(mining, training, search, compute).model
    rows: list[Row] = []
    for path, embeddings, labels in data.each_test():
        for name, chosen in growing_sets(labels, search.seed) if len(data.tests) == 1 else [(path.name, slice(None))]:
            with about(path):
                found = cluster(embeddings[chosen], model, search=search, compute=compute)
            rows.append({"test": name, **scores(labels[chosen], found.labels, ("faces", "people", *F_SCORES))})
    record("growth", data, (mining, training, search), rows)


def growing_sets(labels: np.ndarray, seed: int) -> Iterator[tuple[str, np.ndarray | slice]]:
    """The rows of a growing share of the people, each set holding the one before. Unlabelled faces are left out."""
    people = np.random.default_rng(seed).permutation(np.unique(labels[labels >= 0]))
    for parts in PARTS:
        yield f"{parts}/{PARTS[-1]}", np.isin(labels, people[: -(-len(people) * parts // PARTS[-1])])
