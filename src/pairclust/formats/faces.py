"""A file of embeddings, in any of its formats, as one Faces value."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pairclust.errors import InputError
from pairclust.formats.arrays import one_a_face, read_npy, read_npz
from pairclust.formats.codes import encode_labels
from pairclust.formats.files import AnyPath, about, check_input
from pairclust.formats.labels import Labels, read_labels
from pairclust.formats.matching import Rows, match
from pairclust.formats.raw import find_meta, read_bin


class Places(NamedTuple):
    """Where each face is in the user's photos."""

    paths: np.ndarray  # objects: the photo's absolute path, as `os.fsdecode` gives it
    boxes: np.ndarray  # N x 4, float32: left, top, width and height, in pixels of the upright photo
    scores: np.ndarray  # the detector's, from 0 to 1


class Gaps(NamedTuple):
    """The rows of an input that hold no embedding, and so are not among its faces."""

    rows: np.ndarray  # rising
    ids: np.ndarray | None


@dataclass(frozen=True, eq=False)
class Faces:
    """N faces. What the files do not say is None."""

    embeddings: np.ndarray  # N x D, as stored: perhaps memory-mapped, and not yet checked row by row
    ids: np.ndarray | None = None  # numbers or text; without them, a face's id is its row number
    labels: np.ndarray | None = None  # a code for each person, -1 for unlabelled
    photos: np.ndarray | None = None  # a code for each photo, -1 for unknown
    sources: tuple[Path, ...] = ()  # every file that was read
    names: np.ndarray | None = None  # the text of each code in `labels`
    photo_ids: np.ndarray | None = None  # the input's own text for each code in `photos`
    places: Places | None = None
    embedder: str | None = None  # what made the embeddings
    gaps: Gaps | None = None

    def __len__(self) -> int:
        return len(self.embeddings)

    @property
    def labelled(self) -> bool:
        return self.labels is not None and bool((self.labels >= 0).any())


def read_faces(path: AnyPath, labels: AnyPath | None = None, dim: int | None = None) -> Faces:
    """Read a .npy, .npz or .bin file. `labels` names a label file to use in place of any that come with the input."""
    path = Path(path)
    with about(path):
        suffix = check_input(path, (".npy", ".npz", ".bin"))
        if labels is None and suffix == ".bin":
            labels = find_meta(path)
        given = None if labels is None else read_labels(Path(labels))
        columns = _read_arrays(path, suffix, given, dim)
        embeddings = columns.pop("embeddings")
        _check_shape(embeddings, dim)
        columns = {name: _column(values, name, len(embeddings)) for name, values in columns.items()}
        codes = {name: encode_labels(columns[name]) for name in ("labels", "photos") if name in columns}
        if given:
            codes["labels"] = match(given.codes, given.rows, Rows(path, len(embeddings), columns.get("ids")))
        sources = (path, given.rows.path) if given else (path,)
        return Faces(embeddings, columns.get("ids"), codes.get("labels"), codes.get("photos"), sources)


def read_labelled_faces(
    path: AnyPath, labels: AnyPath | None = None, dim: int | None = None
) -> tuple[Faces, np.ndarray]:
    """Read faces to learn from, and return them with their labels."""
    faces = read_faces(path, labels, dim)
    if faces.labels is None or not faces.labelled:
        with about(faces.sources[-1]):
            raise InputError("no face has a label. Name a label file (--labels), or save labels in the .npz.")
    return faces, faces.labels


def _read_arrays(path: Path, suffix: str, labels: Labels | None, dim: int | None) -> dict[str, np.ndarray]:
    if suffix == ".npz":
        return read_npz(path, ["embeddings"], ["ids", "photos"] if labels else ["ids", "photos", "labels"])
    return {"embeddings": read_npy(path) if suffix == ".npy" else read_bin(path, labels.rows if labels else None, dim)}


def _check_shape(embeddings: np.ndarray, dim: int | None) -> None:
    if embeddings.ndim != 2 or not embeddings.size:
        raise InputError(f"the embeddings have shape {embeddings.shape}. Save them as N x D, one row a face.")
    if dim not in (None, embeddings.shape[1]):
        raise InputError(f"the embeddings have {embeddings.shape[1]} dimensions, not {dim}. Leave out --dim.")


def _column(values: np.ndarray, name: str, faces: int) -> np.ndarray:
    values = one_a_face(values, name)
    if len(values) != faces:
        raise InputError(f"there are {len(values):,} {name} for {faces:,} faces. Give one a face.")
    return values
