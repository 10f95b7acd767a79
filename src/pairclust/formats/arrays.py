"""Files of arrays: NumPy's .npy and .npz, and safetensors."""

import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.lib.npyio import NpzFile
from safetensors import SafetensorError, safe_open

from pairclust.errors import InputError
from pairclust.formats.codes import as_array, one_a_face, text_column
from pairclust.formats.contents import Contents
from pairclust.formats.files import AnyPath, whole_file
from pairclust.formats.gaps import Gaps, blank_of, with_gaps
from pairclust.formats.roles import choose_vectors, find_roles, listed, named
from pairclust.settings import Reading

Shapes = dict[str, tuple[int, ...]]
Load = Callable[[str], np.ndarray]

_OURS = "ids", "labels", "photos", "tracks"  # arrays that must have one value a face, where others are passed over
_OPTIONS = "id_column", "label_column", "photo_column", "track_column"
_NOTES = "embedder", "gap_rows", "gap_ids"


def read_npy(path: Path) -> np.ndarray:
    """The array, memory-mapped and read-only."""
    with _explained("the array"):
        return npy.open_memmap(path, mode="r")


def read_npz(path: Path, names: Collection[str] | None = None) -> dict[str, np.ndarray]:
    """Those of the arrays `names` that the file has, or else all."""
    with _opened(path) as (shapes, load):
        return {name: load(name) for name in shapes if names is None or name in names}


def write_npz(path: AnyPath, arrays: Mapping[str, Any]) -> None:
    with whole_file(path) as file:
        np.savez(file, allow_pickle=False, **arrays)


def read_archive(path: Path, reading: Reading, label_columns: Sequence[str], vectors: bool) -> Contents:
    """An .npz or a safetensors file. Without `vectors`, the embeddings are not loaded."""
    with _opened(path) as (shapes, load):
        notes = {name: load(name) for name in _NOTES if name in shapes}
        shapes = {name: shape for name, shape in shapes.items() if name not in notes}
        axes = {name: [size for size in shape if size != 1] for name, shape in shapes.items()}
        flat = [name for name in shapes if len(axes[name]) <= 1 and shapes[name]]
        # One set of options may serve both tables and archives, whose usual arrays need none.
        unused: dict[str, Any] = {
            option: None for option in _OPTIONS if getattr(reading, option) not in (*flat, "none")
        }
        roles = find_roles(flat, replace(reading, **unused) if vectors else reading, label_columns)
        if vectors and len(flat) == len(shapes) > 2 and not roles and len(set(shapes.values())) == 1:
            stacked = np.array([load(name).ravel() for name in flat])  # an array for each face, under its id
            return Contents({"id": text_column(flat)}, {"ids": "id"}, stacked)
        main = _main_array(shapes, reading) if vectors else roles.get("labels") or next(iter(flat), "")
        count = (axes[main] if len(axes[main]) > 1 else shapes[main] or [0])[0] if main else 0
        columns = _columns({name: shapes[name] for name in shapes if name != main or not vectors}, load, count, roles)
        roles = {role: name for role, name in roles.items() if name in columns}
        embeddings, filled = load(main) if vectors else np.empty((0, 0)), None
    if gaps := _saved_gaps(notes, count):
        filled = with_gaps(np.ones(count, bool), gaps, False)
        for name, values in columns.items():
            columns[name] = with_gaps(values, gaps, gaps.names if name == "ids" else blank_of(values))
    return Contents(columns, roles, embeddings, filled, embedder=str(notes.get("embedder", "")) or None)


def _main_array(shapes: Shapes, reading: Reading) -> str:
    if (asked := reading.embedding_columns) and (asked in shapes or "embeddings" not in shapes):
        return named(list(shapes), asked)
    sizes = {
        name: max(shape[1:], default=0)
        for name, shape in shapes.items()
        if 1 <= sum(size != 1 for size in shape[1:]) <= 2 - (shape[0] > 1) or name.lower() == "embeddings"
    }
    if main := choose_vectors(sizes) or (len(shapes) == 1 and next(iter(shapes))):
        return main
    raise InputError(f"none of its arrays ({listed(list(shapes))}) is a matrix. Use numpy.savez(embeddings=...).")


def _columns(shapes: Shapes, load: Load, count: int, roles: Mapping[str, str]) -> dict[str, np.ndarray]:
    columns = {}
    for name, shape in shapes.items():
        if name.lower() in _OURS and (name in roles.values() or len(shape) > 1):
            columns[name] = one_a_face(load(name), name)
            if len(columns[name]) != count:
                raise InputError(f"there are {len(columns[name]):,} {name} for {count:,} faces. Give one a face.")
        elif shape in ((count,), (count, 1)):
            with suppress(InputError):  # such as a pickle that nothing may need
                columns[name] = one_a_face(load(name), name)
    return columns


def _saved_gaps(notes: Mapping[str, np.ndarray], count: int) -> Gaps | None:
    rows, ids = notes.get("gap_rows", np.empty(0, int)), notes.get("gap_ids")
    sound = rows.ndim == 1 and rows.dtype.kind == "i" and (ids is None or ids.shape == rows.shape)
    if not sound or (np.diff(rows, prepend=-1, append=count + len(rows)) <= 0).any():
        raise InputError("gap_rows must be rising row numbers, with one of gap_ids each. Write the file again.")
    return Gaps(rows, ids) if len(rows) else None


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Shapes, Load]]:
    """The shape of each array, and a way to load it."""

    def from_npz(name: str) -> np.ndarray:
        with _explained(f"the array {name[:40]}"):
            return archive[name]

    def from_safetensors(name: str) -> np.ndarray:
        numpy_has_it = tensors.get_slice(name).get_dtype() not in ("BF16", "F8_E4M3", "F8_E5M2")
        return as_array((tensors if numpy_has_it else safe_open(path, "pt")).get_tensor(name))

    if path.suffix.lower() == ".safetensors":
        with _explained("the file"):
            tensors = safe_open(path, "numpy")
        yield {name: tuple(tensors.get_slice(name).get_shape()) for name in tensors.keys()}, from_safetensors  # noqa: SIM118
        return
    with path.open("rb") as file:
        with _explained("the archive"):
            archive: Any = NpzFile(file, allow_pickle=False)
            shapes = {name[:-4]: _shape(archive, name) for name in archive.zip.namelist() if name.endswith(".npy")}
        yield shapes, from_npz


def _shape(archive: Any, name: str) -> tuple[int, ...]:
    with archive.zip.open(name) as file:
        return (npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0)(file)[0]


@contextmanager
def _explained(what: str) -> Iterator[None]:
    damage = ValueError, EOFError, SyntaxError, TokenError, zipfile.BadZipFile, zlib.error, RuntimeError
    try:
        yield
    except (*damage, SafetensorError) as error:
        if "object" in str(error).lower():
            raise InputError(
                f"{what} holds pickled Python objects, which are refused because loading them can run code. "
                "Save it again after .astype(str) for text, or numpy.stack(...) for vectors."
            ) from None
        cause = str(error)[:100]
        raise InputError(f"{what} is cut short, damaged or in another format ({cause}). Save it again.") from None
