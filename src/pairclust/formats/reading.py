"""From a path to its contents: a file of any format, or a folder of such files."""

import os
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from pairclust.errors import InputError
from pairclust.formats.arrays import read_archive, read_npy
from pairclust.formats.checks import as_rows
from pairclust.formats.codes import as_texts
from pairclust.formats.contents import Contents
from pairclust.formats.files import ARCHIVE_SUFFIXES, TABLE_SUFFIXES, about, check_input, format_of
from pairclust.formats.raw import as_numbers, read_bin, read_fvecs
from pairclust.formats.roles import TRUE_COLUMNS
from pairclust.progress import track
from pairclust.settings import Reading

ARRAY_SUFFIXES = ".npy", *ARCHIVE_SUFFIXES, ".bin", ".fvecs"
SUFFIXES = *ARRAY_SUFFIXES, *TABLE_SUFFIXES, ".txt"
NOTE_SUFFIXES = ".json", ".txt"  # beside files of another kind, these describe them


def read_contents(
    path: Path,
    reading: Reading,
    label_columns: Sequence[str] = TRUE_COLUMNS,
    *,
    vectors: bool = True,
    keep: bool = False,
    labels: int | None = None,
) -> Contents:
    """`labels` is the number of rows of any label file, which tells that of a .bin file."""
    suffix = check_input(path, SUFFIXES)
    if suffix in ARCHIVE_SUFFIXES:
        return read_archive(path, reading, label_columns, vectors)
    if suffix == ".bin":
        return Contents(embeddings=read_bin(path, labels, reading.dim, reading.dtype))
    if suffix in ARRAY_SUFFIXES:
        return Contents(embeddings=read_npy(path) if suffix == ".npy" else read_fvecs(path))
    from pairclust.formats.tables import open_table, read_table, table_faults

    with table_faults():
        return read_table(open_table(path), reading, label_columns, vectors, keep)


def vector_files(folder: Path, skip: Collection[Path] = ()) -> list[Path]:
    """Those of a folder tree, in natural order. Hidden files, markers, notes and files of labels are passed over."""
    files, others = [], {path.resolve() for path in skip}
    for home, folders, names in folder.walk():
        folders[:] = [name for name in folders if name[0] not in "._"]
        files += [home / name for name in names if name[0] not in "._" and format_of(Path(name)) in SUFFIXES]
    files = [file for file in files if not others or file.resolve() not in others]
    files = [file for file in files if format_of(file) not in NOTE_SUFFIXES] or files
    files = list(filter(_has_vectors, files)) or [file for file in files if format_of(file) == ".npy"]
    # Tables beside many files of one vector each hold the labels, or an earlier result.
    arrays = [file for file in files if format_of(file) in ARRAY_SUFFIXES]
    files = arrays if len(arrays) > 4 * (len(files) - len(arrays)) else files
    if len(kinds := sorted(set(map(format_of, files)))) > 1:
        raise InputError(f"the folder holds {' and '.join(kinds)} files. Name one file, or keep one kind there.")
    return sorted(files, key=lambda file: natural_order(os.fspath(file.with_suffix(""))))


def holds_vectors(folder: Path) -> bool:
    """Text files may be the notes and the tags of photos that have gone, so the first one has to prove itself."""
    files = vector_files(folder)
    if not files or format_of(files[0]) in (*ARRAY_SUFFIXES, ".parquet"):
        return bool(files)
    try:
        return _read_part(files[0], Reading(), keep=False).embeddings.shape[1] >= 16
    except InputError:
        return format_of(files[0]) not in NOTE_SUFFIXES and len(files) > 1


def _has_vectors(path: Path) -> bool:
    """Whole numbers in one row are taken for labels, unless the folder has nothing else."""
    with about(path):
        if format_of(path) == ".npy":
            return (array := read_npy(path)).size > 0 and (array.ndim > 1 or array.dtype.kind == "f")
        if format_of(path) == ".parquet":
            from pairclust.formats.tables import open_table, table_faults

            with suppress(InputError), table_faults():  # reading it will say what is wrong
                return open_table(path).most_rows() > 0
    return True


def natural_order(text: str) -> list[str | int]:
    """A key that puts part2 before part10."""
    return [int(part) if place % 2 else part for place, part in enumerate(re.split(r"([0-9]{1,30})", text.casefold()))]


def read_folder(folder: Path, reading: Reading, skip: Collection[Path], keep: bool) -> tuple[Contents, list[Path]]:
    """The rows of every file, and the files. A file of one vector gives that face its name as an id."""
    if not (files := vector_files(folder, skip)):
        raise InputError("the folder holds neither photos nor embeddings.")
    by_folder, parts = reading.label_column == "folder", list[Contents]()
    for file in track(files, "Reading", len(files)):
        with about(file):
            parts.append(_read_part(file, replace(reading, label_column=None) if by_folder else reading, keep))
            if _form(parts[-1]) != _form(parts[0]):
                raise InputError(
                    f"it has {_form(parts[-1])}, and {files[0].name} has {_form(parts[0])}. Keep one kind."
                )
    counts = [len(np.asarray(part.filled)) for part in parts]
    shared = [name for name in parts[0].columns if all(name in part.columns for part in parts)]
    columns, roles = {name: _joined([part.columns[name] for part in parts]) for name in shared}, dict(parts[0].roles)
    names = [file.relative_to(folder).with_suffix("") for file in files]
    if "ids" not in roles and max(counts) == 1:
        columns["id"], roles["ids"] = np.array([name.as_posix() for name in names], object), "id"
    if by_folder:
        homes = np.array(["/".join(name.parts[:-1]) for name in names], object)
        columns["folder"], roles["labels"] = homes.repeat(counts), "folder"
    embeddings, filled = (np.concatenate([getattr(part, what) for part in parts]) for what in ("embeddings", "filled"))
    return replace(parts[0], columns=columns, roles=roles, embeddings=embeddings, filled=filled), files


def _read_part(path: Path, reading: Reading, keep: bool) -> Contents:
    if (vector := single_vector(path, reading)) is not None:
        return Contents(embeddings=vector[None], filled=np.ones(1, bool))
    part = read_contents(path, reading, keep=keep)
    matrix = np.array(as_rows(np.atleast_2d(part.embeddings)))  # a copy, since each map would keep a file open
    return replace(part, embeddings=matrix, filled=np.ones(len(matrix), bool) if part.filled is None else part.filled)


def single_vector(path: Path, reading: Reading) -> np.ndarray | None:
    """The numbers of a file that holds one vector and nothing else, in a row or in a column."""
    if path.stat().st_size > 2**18:
        return None
    if format_of(path) == ".npy":
        return np.array(array).ravel() if (array := read_npy(path)).size in array.shape else None
    if format_of(path) == ".bin" and not reading.dim and path.stat().st_size <= 2**14:
        return as_numbers(np.fromfile(path, np.uint8), reading.dtype or "float32")
    if path.suffix.lower() not in (".csv", ".tsv", *NOTE_SUFFIXES):
        return None
    lines = [line.split() for line in path.read_bytes().translate(None, b"[]").replace(b",", b" ").splitlines()]
    in_line = sum(map(bool, lines)) == 1 or max(map(len, lines), default=0) < 8
    try:
        return np.array([cell for line in lines for cell in line], np.float32) if in_line else None
    except ValueError:
        return None


def _form(part: Contents) -> str:
    columns = "".join(f", {role}" for role in sorted(part.roles.keys() & {"ids", "labels", "photos", "tracks"}))
    return f"{part.embeddings.shape[1]} dimensions{columns}" + (f" from {part.embedder}" if part.embedder else "")


def _joined(pieces: list[np.ndarray]) -> np.ndarray:
    if len({piece.dtype.kind for piece in pieces}) > 1 or pieces[0].dtype.kind == "U":
        pieces = [np.array(as_texts(piece), object) for piece in pieces]
    return np.concatenate(pieces)
