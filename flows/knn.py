"""The knn stage."""

import numpy as np

from flows import sets, store
from flows.params import Params
from flows.stage import Figures
from pairclust.formats import write_graph
from pairclust.knn import Graph, build_graph
from pairclust.link import bundled_model, neighbours_needed

# There may be nobody for training or for validation, and DVC needs every output to exist.
_EMPTY = Graph(np.empty((0, 0), np.int32), np.empty((0, 0), np.float32), 1.0)


def knn(params: Params) -> Figures:
    """Find the neighbours of each face within its own set."""
    labels = np.array(sets.load_array("train", "labels"))
    k = neighbours_needed(labels, params.mine) if len(labels) else bundled_model().k
    figures: dict[str, float] = {"k": k}
    for part in store.PARTS:
        embeddings = sets.load_array(part)
        graph = build_graph(embeddings, k, params.knn, params.compute) if len(embeddings) else _EMPTY
        write_graph(store.prepared(store.graph_file(part)), graph)
        figures[f"{part}_recall"] = graph.recall
    return figures
