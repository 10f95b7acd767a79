"""A file of embeddings, in any of its formats, as one Faces value."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from pairclust.errors import InputError
from pairclust.formats.archive import read_archive
from pairclust.formats.arrays import dimensions_of, read_npy
from pairclust.formats.codes import encode_names, within
from pairclust.formats.files import TABLE_SUFFIXES, AnyPath, about, check_input
from pairclust.formats.gaps import Gaps, all_ids, face_rows, without_gaps
from pairclust.formats.labels import Labels, read_labels
from pairclust.formats.matching import Rows, distinct_ids, match
from pairclust.formats.places import Places, places_in
from pairclust.formats.raw import find_meta, read_bin, read_fvecs
from pairclust.settings import Reading

ARRAY_SUFFIXES = (".npy", ".npz", ".bin", ".fvecs")
_UNNAMED = Path("the input")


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
    tracks: np.ndarray | None = None  # a code for each track, -1 for unknown; the faces of one track are one person
    track_ids: np.ndarray | None = None  # the input's own text for each code in `tracks`

    def __len__(self) -> int:
        return len(self.embeddings)

    @property
    def labelled(self) -> bool:
        return self.labels is not None and bool((self.labels >= 0).any())

    @property
    def rows(self) -> np.ndarray:
        """Each face's row number in the input, which counts the gaps too."""
        return face_rows(len(self), self.gaps)


def read_faces(path: AnyPath, labels: AnyPath | None = None, dim: int | None = None, **columns: str | None) -> Faces:
    """Read a file of embeddings. `labels` names a label file to use in place of any labels that come with it.

    `columns` are the other fields of `Reading`, for a table whose header does not say what each column is.
    With a label file, `label_column` is that file's.
    Rows that hold no embedding are logged as a warning, and listed in `gaps`.
    """
    faces = read_faces_quietly(Path(path), labels, Reading(dim, **columns))
    _report_gaps(faces)
    return faces


def read_faces_quietly(path: Path, labels: AnyPath | None, reading: Reading) -> Faces:
    with about(path):
        suffix = check_input(path, (*ARRAY_SUFFIXES, *TABLE_SUFFIXES, ".txt"))
        if labels is None and suffix == ".bin":
            labels = find_meta(path)
        given = None
        if labels is not None:
            # The option for ids is the input's if it has columns.
            id_column = reading.id_column if suffix in ARRAY_SUFFIXES else None
            given = read_labels(Path(labels), reading=replace(reading, id_column=id_column))
            reading = replace(reading, label_column=None)
        faces = _assemble(path, _read(path, suffix, given, reading))
        _check_shape(faces.embeddings, reading.dim)
        _check_ids(faces, suffix)
        return with_labels(faces, given)


def with_labels(faces: Faces, labels: AnyPath | Labels | None) -> Faces:
    """`faces` with the labels of a label file, if there is one, in place of their own. It may be already read."""
    if labels is None:
        return faces
    given = labels if isinstance(labels, Labels) else read_labels(Path(labels))
    codes = without_gaps(match(given.codes, given.rows, rows_of(faces)), faces.gaps)
    return replace(faces, labels=codes, names=given.names, sources=(*faces.sources, given.rows.path))


def labels_to_learn(faces: Faces) -> np.ndarray:
    """The labels of faces that must have some."""
    if faces.labels is None or not faces.labelled:
        with about(faces.sources[-1] if faces.sources else _UNNAMED):
            raise InputError(
                "no face has a label. Name a label file (--labels), save labels with the embeddings, or for a folder "
                "a person use --folder-labels."
            )
    return faces.labels


def read_labelled_faces(
    path: AnyPath, labels: AnyPath | None = None, dim: int | None = None, **columns: str | None
) -> tuple[Faces, np.ndarray]:
    """Read faces to learn from, and return them with their labels."""
    faces = read_faces(path, labels, dim, **columns)
    return faces, labels_to_learn(faces)


def rows_of(faces: Faces) -> Rows:
    """The input's rows, gaps included, to match another file against."""
    length = len(faces) + (len(faces.gaps.rows) if faces.gaps else 0)
    return Rows(faces.sources[0] if faces.sources else _UNNAMED, length, all_ids(faces.ids, faces.gaps))


def _read(path: Path, suffix: str, labels: Labels | None, reading: Reading) -> dict[str, Any]:
    if suffix not in ARRAY_SUFFIXES:
        from pairclust.formats.tables import read_face_table

        return read_face_table(path, reading)
    if suffix == ".npz":
        return read_archive(path, "embeddings", skip=["labels"] if labels else [])
    if suffix == ".bin":
        return {"embeddings": read_bin(path, labels.rows if labels else None, reading.dim)}
    if suffix == ".npy":
        return {"embeddings": dimensions_of(read_npy(path), reading.embedding_columns)}
    return {"embeddings": read_fvecs(path)}


def _assemble(path: Path, parts: dict[str, Any]) -> Faces:
    if "videos" in parts:
        parts |= {role: within(parts["videos"], parts[role]) for role in parts.keys() & {"frames", "tracks"}}
    if "frames" in parts:
        parts["photos"] = parts["frames"]
    tracks, track_ids = encode_names(parts["tracks"], exact=True) if "tracks" in parts else (None, None)
    labels, names = encode_names(parts["labels"]) if "labels" in parts else (None, None)
    photos, photo_ids = encode_names(parts["photos"], exact=True) if "photos" in parts else (None, None)
    return Faces(
        parts["embeddings"],
        ids=parts.get("ids"),
        labels=labels,
        names=names,
        photos=photos,
        photo_ids=photo_ids,
        tracks=tracks,
        track_ids=track_ids,
        places=places_in(parts, path),
        embedder=parts.get("embedder"),
        gaps=parts.get("gaps"),
        sources=(path,),
    )


def _check_shape(embeddings: np.ndarray, dim: int | None) -> None:
    if embeddings.ndim != 2 or not embeddings.size:
        raise InputError(f"the embeddings have shape {embeddings.shape}. Save them as N x D, one row a face.")
    if dim not in (None, embeddings.shape[1]):
        raise InputError(f"the embeddings have {embeddings.shape[1]} dimensions, not {dim}. Leave out --dim.")


def _check_ids(faces: Faces, suffix: str) -> None:
    ids = all_ids(faces.ids, faces.gaps)
    if ids is None or (ids.dtype.kind in "iu" and np.diff(np.sort(ids)).all()):
        return
    remedy = ", or leave out the ids" if suffix == ".npz" else ", or name another column or none (--id-column)"
    distinct_ids(ids, remedy)


def _report_gaps(faces: Faces) -> None:
    if faces.gaps:
        rows = faces.gaps.rows
        logging.getLogger(__name__).warning(
            "%s: no embedding in %s of %s rows (%s, counting from 0). They are left out, and get -1 in a result.",
            faces.sources[0],
            f"{len(rows):,}",
            f"{len(faces) + len(rows):,}",
            ", ".join(map(str, rows[:5])) + (", ..." if len(rows) > 5 else ""),
        )
