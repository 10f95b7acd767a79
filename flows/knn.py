"""The knn stage."""

import numpy as np

from flows import store
from flows.params import Params
from flows.stage import Figures, stage
from pairclust.formats import write_graph
from pairclust.knn import Graph, build_graph
from pairclust.link import neighbours_needed

# A small training set leaves nobody for validation, and DVC needs every output to exist.
_EMPTY = Graph(np.empty((0, 0), np.int32), np.empty((0, 0), np.float32), 1.0)


@stage()
def knn(params: Params) -> Figures:
    """Find the neighbours of each face within its own set."""
    k = neighbours_needed(store.labels_of(store.load_part("train")), params.mine)
    figures: dict[str, float] = {"k": k}
    for part in store.PARTS:
        embeddings = store.load_part(part).embeddings
        graph = build_graph(embeddings, k, params.knn, params.compute) if len(embeddings) else _EMPTY
        write_graph(store.prepared(store.graph_file(part)), graph)
        figures[f"{part}_recall"] = graph.recall
    return figures
