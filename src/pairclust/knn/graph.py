"""The k-nearest-neighbour graph on cosine similarity."""

from typing import NamedTuple

import numpy as np

from pairclust.compute import Pool, open_pool, spans
from pairclust.compute.memory import require_memory
from pairclust.errors import InputError
from pairclust.knn.codes import as_matrix, encode
from pairclust.knn.exact import exact_search
from pairclust.knn.faiss_backend import faiss_search
from pairclust.knn.keys import rows_of, similarities_of
from pairclust.knn.partitioned import partitioned_search
from pairclust.settings import MAX_K, Compute, Search

EXACT_UP_TO, EXACT_ON_GPU_UP_TO = 30_000, 1_500_000


class Graph(NamedTuple):
    ids: np.ndarray  # N x k, int32: each face's neighbours, nearest first, without itself
    similarities: np.ndarray  # N x k, float32
    recall: float  # recall@10 on a sample; 1 for an exact search

    def cut(self, k: int) -> Graph:
        """The graph of the first `k` neighbours."""
        ids, similarities = self.ids[:, :k], self.similarities[:, :k]
        return Graph(np.ascontiguousarray(ids, np.int32), np.ascontiguousarray(similarities, np.float32), self.recall)

    def checked(self, count: int, k: int) -> Graph:
        """`cut`, for a graph from elsewhere that should be of `count` faces."""
        k = min(k, count - 1)
        if self.ids.ndim != 2 or self.ids.shape != self.similarities.shape or len(self.ids) != count:
            raise InputError(f"the graph is not one of these {count} faces. Build it again.")
        if self.ids.shape[1] < k:
            raise InputError(
                f"the graph has {self.ids.shape[1]} neighbours a face. Build it again with k = {k}, or {k + 1} if the"
                " tool counts the face itself."
            )
        if k and not (self.ids.dtype.kind in "iu" and self.ids.min() >= 0 and self.ids.max() < count):
            raise InputError("the graph's ids are not all row numbers of these faces. Build it again.")
        graph = self.cut(k)
        if (graph.ids == np.arange(count)[:, None]).any():
            raise InputError("the graph lists faces as their own neighbours. Leave those entries out.")
        falling = graph.similarities[:, :-1] >= graph.similarities[:, 1:]
        if not (falling.all() and (np.abs(graph.similarities) <= 1.01).all()):
            raise InputError("the graph's similarities are not cosines, nearest first. Convert any distances.")
        return graph


def build_graph(embeddings: np.ndarray, k: int, search: Search = Search(), compute: Compute = Compute()) -> Graph:
    """Each face's `k` nearest others, or all the others if there are fewer."""
    if not 1 <= k <= MAX_K:
        raise InputError(f"k must be between 1 and {MAX_K}, not {k}.")
    count, dim = as_matrix(embeddings).shape
    require_memory(search_memory(count, dim, k), f"finding {k} neighbours for each of {count:,} faces")
    with open_pool(compute) as pool:
        return graph_of(encode(embeddings, pool), k, search, pool)


def search_memory(count: int, dim: int, k: int) -> int:
    """Bytes for the codes, the neighbours as keys and as the graph, and the partition."""
    return count * (2 * dim + 16 * min(k, count) + 100)


def graph_of(codes: np.ndarray, k: int, search: Search, pool: Pool) -> Graph:
    """`build_graph` for codes."""
    keys, recall = find_neighbours(codes, k, search, pool)
    parts, graph = (
        spans(len(keys), 2**12),
        Graph(np.empty(keys.shape, np.int32), np.empty(keys.shape, np.float32), recall),
    )
    pool.here.fill(graph.ids, rows_of, (), parts, "Searching", keys)
    pool.here.fill(graph.similarities, similarities_of, (), parts, "Searching", keys)
    return graph


def find_neighbours(codes: np.ndarray, k: int, search: Search, pool: Pool) -> tuple[np.ndarray, float]:
    """The neighbours as keys, and the recall."""
    k, rng = min(k, len(codes) - 1), np.random.default_rng(search.seed)
    if k == 0:
        return np.empty((len(codes), 0), np.int64), 1.0
    if search.backend == "faiss":
        return faiss_search(codes, k, search.recall, pool.here, rng)
    small = len(codes) <= (EXACT_UP_TO if pool.device == "cpu" else EXACT_ON_GPU_UP_TO)
    if search.backend == "exact" or search.recall == 1 or (search.backend == "auto" and small):
        return exact_search(codes, k, pool), 1.0
    return partitioned_search(codes, k, search.recall, pool, rng)
