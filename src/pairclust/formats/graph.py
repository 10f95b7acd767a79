"""The neighbour graph as an .npz file."""

from pathlib import Path
from typing import TYPE_CHECKING

from pairclust.errors import InputError
from pairclust.formats.arrays import read_npz, write_npz
from pairclust.formats.files import AnyPath, about, check_input

if TYPE_CHECKING:
    from pairclust.knn import Graph


def write_graph(path: AnyPath, graph: "Graph") -> None:
    write_npz(path, graph._asdict())


def read_graph(path: AnyPath) -> "Graph":
    from pairclust.knn import Graph

    with about(path):
        check_input(Path(path), [".npz"])
        arrays = read_npz(Path(path), Graph._fields, ())
        ids, similarities, recall = (arrays[name] for name in Graph._fields)
        if ids.ndim != 2 or ids.dtype.kind not in "iu" or ids.shape != similarities.shape or recall.shape:
            raise InputError("this is not a neighbour graph. Write one with `pairclust knn`.")
        if ids.size and not 0 <= ids.min() <= ids.max() < len(ids):
            raise InputError("the graph points to faces that it has no row for, so it is cut short. Write it again.")
        return Graph(ids.astype("int32", copy=False), similarities.astype("float32", copy=False), float(recall))
