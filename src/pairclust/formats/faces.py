"""Embeddings in any format, on disk or in memory, as one Faces value."""

import logging
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from pairclust.errors import InputError
from pairclust.formats import checks
from pairclust.formats.codes import as_array, as_texts, encode_names, text_column, within
from pairclust.formats.contents import Contents
from pairclust.formats.files import TABLE_SUFFIXES, AnyPath, about, format_of
from pairclust.formats.gaps import Gaps, all_ids, face_rows, with_gaps, without_gaps
from pairclust.formats.labels import Labels, read_labels
from pairclust.formats.matching import Rows, distinct_ids, likeness_of_faces
from pairclust.formats.places import Places, places_in
from pairclust.formats.raw import find_meta
from pairclust.formats.reading import read_contents, read_folder
from pairclust.formats.roles import TRUE_COLUMNS, declined, listed
from pairclust.settings import Reading

_UNNAMED = Path("the input")
_SPAN = re.compile(r"(?:(.+):)?(\d+):(\d+)")


class NotNumbers(InputError, TypeError):
    """scikit-learn expects a TypeError."""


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
    columns: Mapping[str, np.ndarray] | None = None  # the input's other columns, with a value for each gap too

    def __len__(self) -> int:
        return len(self.embeddings)

    @property
    def labelled(self) -> bool:
        return self.labels is not None and bool((self.labels >= 0).any())

    @property
    def rows(self) -> np.ndarray:
        """Each face's row number in the input, which counts the gaps too."""
        return face_rows(len(self), self.gaps)


def read_faces(
    path: AnyPath, labels: AnyPath | None = None, dim: int | None = None, *, keep: bool = False, **options: Any
) -> Faces:
    """Read a file of embeddings, or a folder of them. `labels` names a label file to use in place of their own labels.

    `options` are the other fields of `Reading`. With a label file, `label_column` is that file's. With `keep`,
    `columns` has all of a table's others. Rows that hold no embedding are logged as a warning, and listed in `gaps`.
    """
    if unknown := options.keys() - vars(Reading()).keys():
        raise InputError(f"there is no option {min(unknown)}. The options are {listed(list(vars(Reading())))}.")
    return _reported(read_faces_quietly(Path(path), labels, Reading(dim, **options), keep))


def read_faces_quietly(path: Path, labels: AnyPath | None, reading: Reading, keep: bool = False) -> Faces:
    with about(path):
        if labels is None and format_of(path) == ".bin":
            labels = find_meta(path)
        given, is_table, files = None, format_of(path) in (*TABLE_SUFFIXES, ".txt"), list[Path]()
        if labels is not None:
            # The option for ids is the input's if it is a table.
            id_column = None if is_table and not declined(reading.id_column) else reading.id_column
            given = read_labels(Path(labels), reading=replace(reading, id_column=id_column))
            reading = replace(reading, label_column="none", id_column=reading.id_column if is_table else None)
        span = _SPAN.fullmatch(reading.embedding_columns or "")
        inner = replace(reading, embedding_columns=span[1]) if span else reading
        if path.is_dir():
            found, files = read_folder(path, inner, [given.rows.path] if given else [], keep)
        else:
            # Two numbers are places within the vectors, unless each dimension is a column of the table.
            asked = reading if span and is_table and not span[1] and _has_columns(path, span[2], span[3]) else inner
            found = read_contents(path, asked, keep=keep, labels=given.rows.length if given else None)
            span = None if asked is reading else span
        faces = _assemble(found, reading, span, path)
        if reading.dim not in (None, faces.embeddings.shape[1]):
            raise InputError(f"the embeddings have {faces.embeddings.shape[1]} dimensions, not {reading.dim} (--dim).")
        faces = with_labels(faces, given)
        return replace(faces, sources=(path, *files, *faces.sources[1:]))


def _has_columns(path: Path, *names: str) -> bool:
    from pairclust.formats.tables import open_table, table_faults

    with table_faults():
        return format_of(path) != ".json" and set(names) <= set(open_table(path).names)


def as_faces(data: Any) -> Faces:
    """Faces from an array, a tensor, a DataFrame or lists, as a file of them would give. `Faces` pass unchanged."""
    if isinstance(data, Faces):
        return data
    if isinstance(data, str | bytes | os.PathLike):
        raise InputError("the embeddings are a path or text. Give pairclust.read_faces(path).")
    if hasattr(data, "nnz"):
        raise InputError("the embeddings are a sparse matrix. Give X.toarray().")
    try:
        found = _in_memory(data)
    except InputError:
        raise
    except (ValueError, TypeError, RuntimeError) as error:
        raise NotNumbers(f"the embeddings cannot be read as numbers ({str(error).partition('\n')[0][:150]}).") from None
    return _reported(_assemble(found, Reading(), None, None))


def _in_memory(data: Any) -> Contents:
    if hasattr(data, "iloc"):
        # A frame of numbers under the user's own names is a matrix, as it is for scikit-learn.
        numbers = data.ndim == 2 and all(kind.kind in "fiub" for kind in data.dtypes)
        if numbers and sum(bool(re.search(r"\d$", str(name))) for name in data) < 2:
            return Contents(embeddings=data.to_numpy(float, na_value=np.nan))
    elif not isinstance(data, Mapping) and not hasattr(data, "columns"):
        with suppress(ValueError):  # rows of different lengths, among them missing ones
            if (array := as_array(data)).dtype != object or array.ndim != 1:
                return Contents(embeddings=array.astype(float) if array.dtype == object else array)
    from pairclust.formats.documents import table_of
    from pairclust.formats.tables import read_table, table_faults

    with table_faults():
        return read_table(table_of(data), Reading(), TRUE_COLUMNS, vectors=True, keep=False)


def _assemble(found: Contents, reading: Reading, span: re.Match[str] | None, path: Path | None) -> Faces:
    """Where every format ends."""
    matrix, filled = _checked(found, reading, span, path is None)
    empty, ids = np.flatnonzero(~filled), _checked_ids(found.get("ids"))
    gaps = Gaps(empty, None if ids is None else ids[empty]) if len(empty) else None
    if gaps:  # later checks would count the rows without the gaps
        checks.check_rows(matrix, np.flatnonzero(filled))
    own = {name: without_gaps(values, gaps) for name, values in found.columns.items()}
    parts = {role: own[name] for role, name in found.roles.items()}
    if len(embedders := sorted(set(as_texts(parts.get("embedders", empty[:0]))))) > 1:
        raise InputError(f"the rows are from several embedders ({listed(embedders)}). Export those of one.")
    if "videos" in parts:
        parts |= {role: within(parts["videos"], parts[role]) for role in parts.keys() & {"frames", "tracks"}}
    parts["photos"] = parts.get("frames", parts.get("photos"))  # type: ignore[assignment]
    (labels, names), (photos, photo_ids), (tracks, track_ids) = (
        (None, None) if parts.get(role) is None else encode_names(parts[role], exact=role != "labels")
        for role in ("labels", "photos", "tracks")
    )
    return Faces(
        matrix,
        None if ids is None else without_gaps(ids, gaps),
        labels,
        photos,
        (path,) if path else (),
        names,
        photo_ids,
        places_in(parts, own, path if path and path.is_dir() else (path or _UNNAMED).parent),
        found.embedder,
        gaps,
        tracks,
        track_ids,
        {name: values for name, values in found.columns.items() if name != found.roles.get("ids")} or None,
    )


def _checked(
    found: Contents, reading: Reading, span: re.Match[str] | None, in_python: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The embeddings of the rows that have one, and which rows those are."""

    def remedy(start: int, stop: int) -> str:
        if in_python:
            return "pairclust.Faces(X)" if stop - start == matrix.shape[1] else f"columns [:, {start}:{stop}]"
        if found.dimensions:
            return f"--embedding-columns {found.dimensions[start]}:{found.dimensions[stop - 1]}"
        chosen = f"{reading.embedding_columns}:" if reading.embedding_columns else ""
        return f"--embedding-columns {chosen}{start + 1}:{stop}"

    if found.filled is not None and not found.filled.any():
        raise InputError("no row holds an embedding. Export the faces again.")
    matrix = checks.as_rows(found.embeddings)
    if span:
        if not 1 <= int(span[2]) <= int(span[3]) <= matrix.shape[1]:
            raise InputError(f"--embedding-columns {span[0]} is not within its columns, 1:{matrix.shape[1]}.")
        matrix = matrix[:, int(span[2]) - 1 : int(span[3])]
    filled = np.ones(len(matrix), bool) if found.filled is None else found.filled.copy()
    if (missing := checks.missing_rows(matrix)).all():
        raise InputError("no row holds an embedding: all are NaN. Export the faces again.")
    if missing.any():
        matrix, filled[filled] = matrix[~missing], ~missing
    if not span and not (found.dimensions and reading.embedding_columns):
        checks.check_layout(matrix, remedy)
    return matrix, filled


def _checked_ids(ids: np.ndarray | None) -> np.ndarray | None:
    if ids is None or (ids.dtype.kind in "iu" and np.diff(np.sort(ids)).all()):
        return ids
    if "" in (texts := as_texts(ids)):
        raise InputError(f"row {texts.index(''):,} (counting from 0) has no id. Give it one, or use --id-column none.")
    if len(set(texts)) < len(texts):
        distinct_ids(ids, ", or name another column or none (--id-column)")
    return text_column(list(map(str, ids.tolist()))) if ids.dtype == object else ids


def _reported(faces: Faces) -> Faces:
    if faces.gaps:
        rows = faces.gaps.rows
        logging.getLogger(__name__).warning(
            "%s: no embedding in %s rows (%s, counting from 0). They are left out, and get -1 in a result.",
            (*faces.sources, _UNNAMED)[0],
            f"{len(rows):,} of {len(faces) + len(rows):,}",
            ", ".join(map(str, rows[:5])) + (", ..." if len(rows) > 5 else ""),
        )
    return faces


def with_labels(faces: Faces, labels: AnyPath | Labels | None) -> Faces:
    """`faces` with the labels of a label file, if there is one, in place of their own. It may be already read."""
    if labels is None:
        return faces
    given = labels if isinstance(labels, Labels) else read_labels(Path(labels))
    codes, names = given.of(rows_of(faces))
    return replace(
        faces, labels=without_gaps(codes, faces.gaps), names=names, sources=(*faces.sources, given.rows.path)
    )


def rows_of(faces: Faces) -> Rows:
    """The input's rows, gaps included, to match another file against."""
    numbers, others = with_gaps(np.arange(len(faces)), faces.gaps, -1), faces.columns or {}
    if faces.places and not others:
        others = {"path": with_gaps(faces.places.paths, faces.gaps, "")}
    likeness = likeness_of_faces(faces.embeddings, numbers)
    return Rows((*faces.sources, _UNNAMED)[0], len(numbers), all_ids(faces.ids, faces.gaps), False, others, likeness)


def labels_to_learn(faces: Faces) -> np.ndarray:
    """The labels of faces that must have some."""
    if faces.labels is None or not faces.labelled:
        with about((_UNNAMED, *faces.sources)[-1]):
            raise InputError(
                "no face has a label. Name a label file (--labels), save labels with the embeddings, or for a folder "
                "a person use --folder-labels."
            )
    return faces.labels


def read_labelled_faces(
    path: AnyPath, labels: AnyPath | None = None, dim: int | None = None, **options: Any
) -> tuple[Faces, np.ndarray]:
    """Read faces to learn from, and return them with their labels."""
    faces = read_faces(path, labels, dim, **options)
    return faces, labels_to_learn(faces)
