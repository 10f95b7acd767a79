"""The neighbour graph as an .npz file: ours, or one that learn-to-cluster or FaceMap has cached."""

from math import nan
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from pairclust.errors import InputError
from pairclust.formats.arrays import read_npz, write_npz
from pairclust.formats.files import AnyPath, about, check_input
from pairclust.formats.gaps import Gaps, face_rows, with_gaps

if TYPE_CHECKING:
    from pairclust.knn import Graph

_SPOT_CHECKS = 500  # rows
_TOLERANCE = 0.01  # of a cosine; enough for a search in half precision
_AGAIN = "Build it again, or leave it out."


def write_graph(path: AnyPath, graph: Graph, gaps: Gaps | None = None) -> None:
    write_npz(path, with_gap_rows(graph, gaps)._asdict())


def with_gap_rows(graph: Graph, gaps: Gaps | None) -> Graph:
    """With rows and ids that are those of the input. A gap's row holds -1 and NaN."""
    if not gaps:
        return graph
    ids = face_rows(len(graph.ids), gaps).astype(np.int32)[graph.ids]
    return graph._replace(ids=with_gaps(ids, gaps, -1), similarities=with_gaps(graph.similarities, gaps, nan))


def without_gap_rows(graph: Graph) -> Graph:
    return type(graph)(*_without_padding(graph.ids, graph.similarities), graph.recall)


def read_graph(path: AnyPath, embeddings: np.ndarray | None = None, k: int | None = None) -> Graph:
    """The graph, whose recall is NaN if the file does not give it.

    With `embeddings`, it must be their graph. With `k`, it must have that many neighbours a face, and is cut to them.
    """
    from pairclust.knn import Graph

    with about(path):
        check_input(Path(path), [".npz"])
        arrays = read_npz(Path(path), [*Graph._fields, "data"])
        ids, similarities = _cached(arrays.pop("data")) if "data" in arrays else _ours(arrays)
        ids, similarities = _without_self(*_without_padding(ids, similarities))
        if embeddings is not None:
            _check_belongs(ids, similarities, embeddings)
        graph = Graph(ids, similarities, float(arrays.get("recall", nan)))
        return graph.checked(len(ids), k) if k else graph


def _ours(arrays: dict[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    ids, similarities = (arrays.get(name, np.empty(0)) for name in ("ids", "similarities"))
    recall = arrays.get("recall", np.array(nan))
    kinds = ids.dtype.kind in "iu" and similarities.dtype.kind == "f" and recall.dtype.kind in "if"
    if not kinds or ids.ndim != 2 or ids.shape != similarities.shape or recall.shape:
        raise InputError("this is not a neighbour graph. Write one with `pairclust knn`.")
    return ids.astype(np.int32, copy=False), similarities.astype(np.float32, copy=False)


def _cached(data: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Both tools list the nearest first, so rising values are learn-to-cluster's distances."""
    if data.ndim != 3 or data.shape[1] != 2 or data.dtype.kind != "f" or not data.size:
        raise InputError(f"its data is {data.dtype} of shape {data.shape}, not a neighbour graph of shape (N, 2, k).")
    with np.errstate(invalid="ignore", over="ignore"):
        ids, values = data[:, 0].astype(np.int32), data[:, 1].astype(np.float32)
    if (ids != data[:, 0]).any():
        raise InputError(f"the graph's ids are not all whole numbers. {_AGAIN}")
    last = np.maximum((ids >= 0).sum(axis=1) - 1, 0)
    rise = (values[np.arange(len(ids)), last] - values[:, 0]).mean()
    distances = rise > 0 if abs(rise) > 1e-5 else values[:, 0].mean() < 0.5
    return ids, 1 - values if distances else values


def _without_padding(ids: np.ndarray, similarities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """-1 fills our rows for gaps, and faiss's last columns when there are fewer faces than k."""
    if ids.size and ids.max() >= len(ids):
        raise InputError(f"the graph points to faces that it has no row for, so it is cut short. {_AGAIN}")
    if not ids.size or ids.min() >= 0:
        return ids, similarities
    faces = ids.max(axis=1) >= 0
    columns = (ids[faces] >= 0).all(axis=0)
    width = len(columns) if columns.all() else int(columns.argmin())
    ids, similarities = ids[faces, :width], similarities[faces, :width]
    if not faces[ids].all():
        raise InputError(f"the graph points to rows that list no neighbours. {_AGAIN}")
    return (np.cumsum(faces, dtype=np.int32) - 1)[ids], similarities


def _without_self(ids: np.ndarray, similarities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Among copies, a face need not come first in its own row, or stand in it at all."""
    own = ids == np.arange(len(ids))[:, None]
    if not own.any():
        return ids, similarities
    kept = np.ones(ids.shape, bool)
    kept[np.arange(len(ids)), np.where(own.any(axis=1), own.argmax(axis=1), -1)] = False
    return ids[kept].reshape(len(ids), -1), similarities[kept].reshape(len(ids), -1)


def _check_belongs(ids: np.ndarray, similarities: np.ndarray, embeddings: np.ndarray) -> None:
    if len(ids) != len(embeddings):
        raise InputError(f"the graph has {len(ids):,} faces, and the input has {len(embeddings):,}. {_AGAIN}")
    if not ids.shape[1]:
        return
    rows = np.linspace(0, len(ids) - 1, min(len(ids), _SPOT_CHECKS)).astype(int)[:, None]
    columns = np.linspace(0, ids.shape[1] - 1, 4).astype(int)
    own, others = (np.asarray(embeddings[at], np.float64) for at in (rows, ids[rows, columns]))
    with np.errstate(invalid="ignore", divide="ignore"):  # a bad embedding gets its own message later
        cosines = (own * others).sum(axis=2) / np.linalg.norm(own, axis=2) / np.linalg.norm(others, axis=2)
    for row, column in np.argwhere(np.abs(cosines - similarities[rows, columns]) > _TOLERANCE)[:1]:
        face, place = rows[row, 0], columns[column]
        raise InputError(
            f"the graph is not of these faces in this order: it gives faces {face} and {ids[face, place]} the "
            f"similarity {similarities[face, place]:.3f}, and their cosine is {cosines[row, column]:.3f}. {_AGAIN}"
        )
