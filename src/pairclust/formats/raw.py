"""learn-to-cluster's .bin: float32 rows with no header, so the dimension has to come from elsewhere."""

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
    if path.stat().st_size % _FLOAT.itemsize:
        raise InputError("the file ends inside a float32 number, so it is cut short. Copy it again.")
    values = np.memmap(path, _FLOAT, mode="r")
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
