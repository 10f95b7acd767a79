"""Table 6."""

from dataclasses import replace
from typing import Annotated

import typer

from experiments.record import record
from experiments.study import Data, Row, scores
from pairclust.formats import about
from pairclust.knn import build_graph
from pairclust.link import cluster
from pairclust.settings import Compute, Linking, Mining, Search, Training

POWERS = (0, 0.5, 1, 3, 5, 7)
_SCORES = tuple(f"{metric}_{part}" for metric in ("pairwise", "bcubed") for part in ("precision", "recall", "f"))


def power(
    data: Data,
    mining: Mining,
    training: Training,
    search: Search,
    compute: Compute,
    powers: Annotated[list[float] | None, typer.Option("--power", help="Repeat it. By default, the paper's.")] = None,
) -> None:
    """Table 6: the paper's method with each power of the rank-weighted density. Power 0 is the plain density."""
    mining = replace(mining, method="paper")
    linkings = [Linking(power=value) for value in powers or POWERS]
    model = data.learn(mining, training, search, compute).model
    rows: list[Row] = []
    for path, embeddings, labels in data.each_test():
        with about(path):
            graph = build_graph(embeddings, model.k, search, compute)
            for linking in linkings:
                found = cluster(embeddings, model, graph=graph, linking=linking, compute=compute)
                rows.append({"test": path.name, "power": f"{linking.power:g}", **scores(labels, found.labels, _SCORES)})
    record("power", data, (mining, training, search), rows)
