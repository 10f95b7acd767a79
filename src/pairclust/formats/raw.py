"""Bare numbers, whose type and width have to come from elsewhere: .bin, .fvecs, and the bytes in a table's cell."""

from pathlib import Path

import numpy as np

from pairclust.errors import InputError
from pairclust.formats.checks import UNIT_TOLERANCE, USUAL_DIMENSIONS

_LONGEST = 8192  # dimensions, when looking for rows of unit length
_SAMPLE = 32  # rows
_OCTAVES = 6  # that the middle half of the magnitudes span: about 2 in embeddings, and 15 or more in misread bytes
_RANGE = 24  # octaves from 1


def find_meta(path: Path) -> Path | None:
    """The label file beside `features/NAME.bin`, or else `labels/NAME.meta`."""
    beside = path.with_suffix(".meta")
    places = (beside, beside.absolute().parent.parent / "labels" / beside.name)
    return next((place for place in places if place.is_file()), None)


def read_bin(path: Path, labels: int | None, dim: int | None, dtype: str | None) -> np.ndarray:
    """The rows, memory-mapped. `dim`, the number of labels and what the numbers themselves show must not disagree."""
    values = as_numbers(np.memmap(path, np.uint8, mode="r"), dtype or "float32")
    unit = _unit_length(values)
    if dim and unit and dim != unit:
        raise InputError(f"the rows have unit length at {unit} dimensions, not at {dim}. Use --dim {unit}.")
    width = dim or unit or _from_labels(len(values), labels)
    if not (unit or (dim and labels)) and (period := _period(values, width)) != width:
        raise InputError(
            f"the numbers repeat their pattern every {period}, not every {width}. Use --dim {period}, or if {width} is "
            "right, give both --dim and a label file."
        )
    if len(values) % width:
        raise InputError(
            f"the file ends inside row {len(values) // width:,} at {width} dimensions. "
            "Copy it again, or give the right dimension (--dim)."
        )
    return values.reshape(-1, width)


def read_fvecs(path: Path) -> np.ndarray:
    """The rows, memory-mapped. In the file, each row follows its own dimension."""
    values = _viewed(np.memmap(path, np.uint8, mode="r"), "float32")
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


def as_numbers(data: np.ndarray, dtype: str | None) -> np.ndarray:
    """Bytes as little-endian numbers of the type `dtype`, unless they are plainly of another."""
    head, floats = data[: min(len(data), 2**16) // 8 * 8], dtype is None or dtype.startswith("float")
    kinds = [kind for kind in ("float32", "float64", "float16")[: 2 + floats] if _is_plausible(_viewed(head, kind))]
    if dtype is None or (len(head) >= 256 and (dtype not in kinds if floats else kinds)):
        fault = f"do not hold little-endian {dtype}" if dtype else "do not say their type"
        remedy = f"They look like {kinds[0]}, so use --dtype {kinds[0]}" if kinds else "Give it, as in --dtype int8"
        raise InputError(f"the embeddings are raw bytes that {fault}. {remedy}.")
    return _viewed(data, dtype)


def _viewed(data: np.ndarray, dtype: str) -> np.ndarray:
    if len(data) % np.dtype(dtype).itemsize:
        raise InputError(f"the bytes end inside a {dtype} number, so they are cut short or of another type (--dtype).")
    return data.view(np.dtype(dtype).newbyteorder("<"))


def _is_plausible(values: np.ndarray) -> bool:
    """A missing row's NaNs are all the same, and those of misread bytes are not."""
    if len(np.unique(values.view(f"u{values.itemsize}")[np.isnan(values)])) > 2:
        return False
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    if not len(sizes):
        return values.itemsize == 4
    low, high, top = np.quantile(np.log2(sizes, dtype=np.float64), [0.25, 0.75, 0.99])
    # Numbers that were widened have low halves of zero, or nearly so.
    return high - low < _OCTAVES and -_RANGE < high <= top < _RANGE and bool(values[::2].any())


def _unit_length(values: np.ndarray) -> int | None:
    """The one row length, if there is one, at which the first rows are normalised."""
    head = values[: _LONGEST * _SAMPLE]
    energy = np.cumsum(np.square(head[np.isfinite(head)], dtype=np.float64))
    fits = [
        int(dim)
        for dim in np.flatnonzero(np.isclose(energy[:_LONGEST], 1, atol=UNIT_TOLERANCE)) + 1
        if np.allclose(np.diff(energy[dim - 1 :: dim][:_SAMPLE]), 1, atol=UNIT_TOLERANCE)
    ]
    return fits[0] if len(fits) == 1 and len(values) >= 2 * fits[0] else None


def _period(values: np.ndarray, width: int) -> int:
    """Each dimension has its own mean, which shows in full at the true width and at its multiples, and at no other."""
    head = np.nan_to_num(values[: 2**19].astype(np.float64), posinf=0, neginf=0)
    shown = {}
    for dim in sorted({width, *(dim for dim in USUAL_DIMENSIONS[:7] if not len(values) % dim)}):
        rows = head[: len(head) // dim * dim].reshape(-1, dim)
        if len(rows) >= 16:
            by_chance = rows.var(axis=0).mean() / len(rows)
            shown[dim] = max(rows.mean(axis=0).var() - by_chance, 0), by_chance
    best = max((variance for variance, by_chance in shown.values() if variance > 2 * by_chance), default=0)
    fits = [dim for dim, (variance, _) in shown.items() if variance > 0.8 * best > 0]
    if not fits or width not in shown:
        return width
    # Some embedders join the vectors of a face and of its mirror image, whose means are the same.
    rows = head[: len(head) // fits[0] * fits[0]].reshape(-1, fits[0])
    rows = rows - rows.mean(axis=0)
    likeness = np.vecdot(rows[:-1], rows[1:]) / np.vecdot(rows, rows).mean()
    mirrored = likeness[::2].mean() - likeness[1::2].mean() > (0.1 if width == 2 * fits[0] else 0.75)
    return 2 * fits[0] if mirrored else fits[0]


def _from_labels(numbers: int, labels: int | None) -> int:
    if labels is None:
        raise InputError("a .bin file does not record its dimension. Give it (--dim), or put the .meta file beside it.")
    if numbers % labels:
        raise InputError(
            f"its {numbers:,} numbers do not make one row for each of the {labels:,} labels. "
            "It or the label file is cut short, or they do not belong together."
        )
    return numbers // labels
