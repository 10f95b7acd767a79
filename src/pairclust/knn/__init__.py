"""Embeddings to a neighbour graph."""

from pairclust.knn.codes import check_embeddings
from pairclust.knn.graph import Graph, build_graph

__all__ = ["Graph", "build_graph", "check_embeddings"]
