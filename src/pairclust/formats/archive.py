"""An .npz file of faces or labels."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np

from pairclust.errors import InputError
from pairclust.formats.arrays import one_a_face, read_npz
from pairclust.formats.gaps import Gaps
from pairclust.formats.places import PLACE_COLUMNS

_COLUMNS = ("ids", "labels", "photos", "tracks", *PLACE_COLUMNS)


def read_archive(path: Path, main: str, skip: Collection[str] = ()) -> dict[str, Any]:
    """The array `main`, the columns that go with it, and the embedder and the gaps if they were saved."""
    parts = read_npz(path, [main], {*_COLUMNS, "embedder", "gap_rows", "gap_ids"} - set(skip))
    if not parts.keys() >= set(PLACE_COLUMNS):  # a `score` or a `width` on its own may be anything
        parts = {name: values for name, values in parts.items() if name not in PLACE_COLUMNS}
    if not parts[main].ndim:
        raise InputError(f"the {main} have shape (). Save them with one row a face.")
    faces = len(parts[main])
    for name in parts.keys() & _COLUMNS:
        parts[name] = one_a_face(parts[name], name)
        if len(parts[name]) != faces:
            raise InputError(f"there are {len(parts[name]):,} {name} for {faces:,} faces. Give one a face.")
        if name in PLACE_COLUMNS[1:] and parts[name].dtype.kind not in "iuf":
            raise InputError(f"the array {name} holds {parts[name].dtype}. Give numbers.")
    if "embedder" in parts:
        parts["embedder"] = str(parts["embedder"])
    if "gap_rows" in parts:
        parts["gaps"] = _gaps(parts.pop("gap_rows"), parts.pop("gap_ids", None), faces)
    return parts


def _gaps(rows: np.ndarray, ids: np.ndarray | None, faces: int) -> Gaps | None:
    sound = rows.ndim == 1 and rows.dtype.kind == "i" and (ids is None or ids.shape == rows.shape)
    if not sound or (np.diff(rows, prepend=-1, append=faces + len(rows)) <= 0).any():
        raise InputError("gap_rows must be rising row numbers, with one of gap_ids each. Write the file again.")
    return Gaps(rows, ids) if len(rows) else None
