"""Bare float32 rows: .fvecs, and learn-to-cluster's .bin, whose dimension has to come from elsewhere."""

from pathlib import Path

import numpy as np

from pairclust.errors import InputError
from pairclust.formats.matching import Rows

_FLOAT = np.dtype("<f4")
_LONGEST = 8192  # dimensions, when looking for rows of unit length
_SAMPLE = 32  # rows


def find_meta(path: Path) -> Path | None:
    """The label file beside `features/NAME.bin`, or else `labels/NAME.meta`."""
    beside = path.with_suffix(".meta")
    places = (beside, beside.absolute().parent.parent / "labels" / beside.name)
    return next((place for place in places if place.is_file()), None)


def read_bin(path: Path, labels: Rows | None, dim: int | None) -> np.ndarray:
    """The rows, memory-mapped. `dim`, the number of labels and the length of normalised rows must not disagree."""
    values = _mapped(path)
    unit = _unit_length(values)
    if dim and unit and dim != unit:
        raise InputError(f"the rows have unit length at {unit} dimensions, not at {dim}. Use --dim {unit}.")
    dim = dim or unit or _from_labels(len(values), labels)
    if len(values) % dim:
        raise InputError(
            f"the file ends inside row {len(values) // dim:,} at {dim} dimensions. "
            "Copy it again, or give the right dimension (--dim)."
        )
    return values.reshape(-1, dim)


def read_fvecs(path: Path) -> np.ndarray:
    """The rows, memory-mapped. In the file, each row follows its own dimension."""
    values = _mapped(path)
    dim = int(values.view("<i4")[0])
    if not 0 < dim < len(values):
        raise InputError(f"the first row claims {dim:,} dimensions, so the file is cut short or is not .fvecs.")
    rows = values[: len(values) - len(values) % (dim + 1)].reshape(-1, dim + 1)
    # A row of another length shifts all that follow, so a sample finds it without reading the whole file.
    claimed = rows.view("<i4")[:, 0]
    if (claimed[:: -max(len(rows) // 1000, 1)] != dim).any():
        row = int((claimed != dim).argmax())
        raise InputError(f"row {row:,} has {claimed[row]:,} dimensions, and row 0 has {dim:,}. Use one embedder.")
    if rows.size < len(values):
        raise InputError(f"the file ends inside row {len(rows):,}, so it is cut short. Copy it again.")
    return rows[:, 1:]


def _mapped(path: Path) -> np.ndarray:
    if path.stat().st_size % _FLOAT.itemsize:
        raise InputError("the file ends inside a float32 number, so it is cut short. Copy it again.")
    return np.memmap(path, _FLOAT, mode="r")


def _unit_length(values: np.ndarray) -> int | None:
    """The one row length, if there is one, at which the first rows are normalised."""
    with np.errstate(invalid="ignore"):
        energy = np.cumsum(np.square(values[: _LONGEST * _SAMPLE], dtype=np.float64))
        fits = [
            int(dim)
            for dim in np.flatnonzero(np.isclose(energy[:_LONGEST], 1, atol=2e-3)) + 1
            if np.allclose(np.diff(energy[dim - 1 :: dim][:_SAMPLE]), 1, atol=2e-3)
        ]
    return fits[0] if len(fits) == 1 and len(values) >= 2 * fits[0] else None


def _from_labels(numbers: int, labels: Rows | None) -> int:
    if labels is None:
        raise InputError("a .bin file does not record its dimension. Give it (--dim), or put the .meta file beside it.")
    if numbers % labels.length:
        raise InputError(
            f"its {numbers:,} numbers do not make one row for each of the {labels.length:,} labels in {labels.path}. "
            "One of the two files is cut short, or they do not belong together."
        )
    return numbers // labels.length
