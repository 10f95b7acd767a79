"""The train, validation and test sets, as ingest leaves them for the later stages."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from flows import store
from pairclust.formats import Faces, read_faces, read_graph, whole_file, write_faces
from pairclust.formats.arrays import read_npy
from pairclust.link import Labelled
from pairclust.mlflow_store import project_root

_BLOCK = 16_384  # rows copied at a time


def save_labelled(part: str, embeddings: np.ndarray, labels: np.ndarray, chosen: np.ndarray) -> None:
    _save_rows(part, "embeddings", embeddings, np.flatnonzero(chosen))
    _save_rows(part, "labels", labels, np.flatnonzero(chosen))


def save_test(faces: Faces) -> None:
    """The embeddings get a file of their own, which later stages can memory-map."""
    _save_rows("test", "embeddings", faces.embeddings, np.arange(len(faces)))
    faces = _rebased(_rebased(faces, Path.cwd(), ""), project_root(), "")  # photos inside the checkout move with it
    write_faces(_columns_file(), replace(faces, embeddings=np.ones((len(faces), 1), np.float16)))


def load_array(part: str, name: str = "embeddings") -> np.ndarray:
    return read_npy(store.faces_folder(part) / f"{name}.npy")


def load_labelled(part: str) -> Labelled:
    return Labelled(load_array(part), np.array(load_array(part, "labels")), read_graph(store.graph_file(part)))


def load_test() -> Faces:
    faces = _rebased(read_faces(_columns_file()), _columns_file().absolute().parent, f"{project_root()}/")
    return replace(faces, embeddings=load_array("test"))


def _rebased(faces: Faces, folder: Path, start: str) -> Faces:
    """`faces`, with `start` in place of `folder` in the paths of the photos that lie there."""
    if not faces.places:
        return faces
    old = f"{folder}/"
    paths = [start + path.removeprefix(old) if path.startswith(old) else path for path in faces.places.paths]
    return replace(faces, places=faces.places._replace(paths=np.array(paths, object)))


def _columns_file() -> Path:
    return store.faces_folder("test") / "columns.parquet"


def _save_rows(part: str, name: str, source: np.ndarray, rows: np.ndarray) -> None:
    header = {"descr": source.dtype.str, "fortran_order": False, "shape": (len(rows), *source.shape[1:])}
    with whole_file(store.prepared(store.faces_folder(part) / f"{name}.npy")) as file:
        np.lib.format.write_array_header_1_0(file, header)
        for start in range(0, len(rows), _BLOCK):
            file.write(source[rows[start : start + _BLOCK]].tobytes())
