"""NumPy's .npy and .npz files."""

import re
import zipfile
import zlib
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.lib.format import open_memmap
from numpy.lib.npyio import NpzFile

from pairclust.errors import InputError
from pairclust.formats.files import AnyPath, whole_file

EDGE = 6  # columns at either end of a run that may be something else: a box, a score and an id


def read_npy(path: Path) -> np.ndarray:
    """The array, memory-mapped and read-only."""
    with _explained("the array"):
        return open_memmap(path, mode="r")


def read_npz(path: Path, required: Collection[str] = (), optional: Collection[str] | None = None) -> dict[str, Any]:
    """The `required` arrays and any of the `optional` ones (by default, all others), by lower-case name."""
    with path.open("rb") as file:
        with _explained("the archive"):
            archive = NpzFile(file, allow_pickle=False)
        stored = {name.lower(): name for name in archive.files}
        for name in required:
            if name not in stored:
                held = ", ".join(archive.files) or "nothing"
                raise InputError(f"there is no array named {name}; the file has {held}. Use numpy.savez({name}=...).")
        arrays = {}
        for name in stored:
            if optional is None or name in required or name in optional:
                with _explained(f"the array {name}"):
                    arrays[name] = np.asarray(archive[stored[name]])
        return arrays


def write_npz(path: AnyPath, arrays: Mapping[str, Any]) -> None:
    with whole_file(path) as file:
        np.savez(file, allow_pickle=False, **arrays)


def dimensions_of(matrix: np.ndarray, asked: str | None) -> np.ndarray:
    """The columns FIRST:LAST of a bare matrix, or else all, unless ids, labels or boxes are stacked beside them."""
    if matrix.ndim != 2:
        return matrix
    width = matrix.shape[1]
    if span := re.fullmatch(r"(\d+):(\d+)", asked or ""):
        if not 1 <= int(span[1]) <= int(span[2]) <= width:
            raise InputError(f"--embedding-columns {asked} is not within its columns, 1:{width}.")
        return matrix[:, int(span[1]) - 1 : int(span[2])]
    if matrix.dtype.kind == "f" and width >= 16 and len(matrix) >= 10:
        some = matrix[np.linspace(0, len(matrix) - 1, 200).astype(int)]
        some = some[np.isfinite(some).all(axis=1) & some.any(axis=1)]  # bad rows get their own message
        varied, middle = (some != some[:1]).any(axis=0), slice(EDGE, -EDGE)
        counted = (some == some.round()).all(axis=0) & varied
        if counted.any() and not counted[middle].any() and varied[middle].any():
            places = 1 + np.flatnonzero(counted)
            first, last = places[places <= EDGE].max(initial=0) + 1, places[places > EDGE].min(initial=width + 1) - 1
            raise InputError(
                f"column {places[0]} holds only whole numbers, and may be an id, a label or a box. Use"
                f" --embedding-columns {first}:{last} to leave out such columns, or 1:{width} to keep all."
            )
    return matrix


def one_a_face(values: np.ndarray, name: str) -> np.ndarray:
    """`values`, of shape (N,) or (N, 1), as a flat array, with bytes decoded."""
    if values.ndim not in (1, 2) or values.shape[1:] not in ((), (1,)) or values.dtype.kind not in "biufSUOT":
        raise InputError(f"the {name} must be one number or text a face, not {values.dtype} of shape {values.shape}.")
    values = values.reshape(len(values))
    return np.strings.decode(values, "utf-8", "backslashreplace") if values.dtype.kind == "S" else values


@contextmanager
def _explained(what: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, EOFError, SyntaxError, TokenError, zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        if "object" in str(error).lower():
            raise InputError(
                f"{what} holds pickled Python objects, which are refused because loading them can run code. "
                "Save it again after .astype(str) for text, or numpy.stack(...) for vectors."
            ) from None
        raise InputError(
            f"{what} is cut short, damaged or in another format ({error}). Save or copy it again."
        ) from None
