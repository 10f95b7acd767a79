"""Rows of an input that hold no embedding."""

from typing import NamedTuple

import numpy as np


class Gaps(NamedTuple):
    """The rows of an input that hold no embedding, and so are not among its faces."""

    rows: np.ndarray  # rising
    ids: np.ndarray | None

    @property
    def names(self) -> np.ndarray:
        """The ids, or else the row numbers."""
        return self.rows if self.ids is None else self.ids


def face_rows(faces: int, gaps: Gaps | None) -> np.ndarray:
    """The input's row number of each face."""
    return np.arange(faces) if gaps is None else np.delete(np.arange(faces + len(gaps.rows)), gaps.rows)


def without_gaps(values: np.ndarray, gaps: Gaps | None) -> np.ndarray:
    """One value a face, from one a row of the input."""
    return values if gaps is None else np.delete(values, gaps.rows, axis=0)


def with_gaps(values: np.ndarray, gaps: Gaps | None, filler: object) -> np.ndarray:
    """One value a row of the input, from one a face. `filler` is one value, or one for each gap."""
    if gaps is None:
        return values
    if values.dtype.kind == "U":  # so that longer fillers are not cut
        values = values.astype(object)
    return np.insert(values, gaps.rows - np.arange(len(gaps.rows)), np.asarray(filler), axis=0)


def blank_of(values: np.ndarray) -> object:
    """What stands for nothing among `values`."""
    return {"f": np.nan, "i": -1, "u": 0, "b": False}.get(values.dtype.kind, "")


def all_ids(ids: np.ndarray | None, gaps: Gaps | None) -> np.ndarray | None:
    """The id of each row of the input."""
    if ids is None or gaps is None:
        return ids
    return with_gaps(ids, gaps, gaps.names)
