"""The order in which faces are linked.

The linking draws samples by row number. In a small set a few close decisions then turn on the order of the rows, and
move the scores by up to a point. So a small set is first put in an order of its own.
"""

import numpy as np

from pairclust.knn import Graph
from pairclust.knn.codes import take

ORDERED_UP_TO = 30_000  # faces; in a larger set the chance evens out, and a copy of it would be costly


def linking_order(codes: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """`rows`, sorted by whether each coordinate exceeds the next, and then by their bytes.

    Unlike a hash or a projection, that seldom changes when a file rounds the numbers.
    """
    if len(rows) > ORDERED_UP_TO:
        return rows
    some = codes[rows]
    keys = np.hstack([np.packbits(some[:, :-1] > some[:, 1:], axis=1), some.view(np.uint8)])
    return rows[np.argsort(keys.view(f"S{keys.shape[1]}")[:, 0], kind="stable")]


def codes_in(order: np.ndarray, codes: np.ndarray) -> np.ndarray:
    return codes if _is_plain(order, len(codes)) else take(codes, order)


def graph_in(order: np.ndarray, graph: Graph) -> Graph:
    if _is_plain(order, len(graph.ids)):
        return graph
    return Graph(np.argsort(order).astype(np.int32)[graph.ids[order]], graph.similarities[order], graph.recall)


def _is_plain(order: np.ndarray, count: int) -> bool:
    return np.array_equal(order, np.arange(count))
