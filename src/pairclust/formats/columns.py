"""Arrow columns to NumPy arrays and back, and text as CSV cells that a spreadsheet will not run.

Arrays are made from buffers, since `pyarrow.array` and `to_numpy` import pandas, which takes longer than a small job.
"""

from collections.abc import Callable, Generator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

SAMPLE_ROWS = 200
Batches = Generator[list[pa.Array]]

# A spreadsheet takes a cell that starts like this for a formula. Leading apostrophes match too, so that adding one
# more can always be undone.
_FORMULA = r"('*[=+\-@\t\r])"


class Table(NamedTuple):
    """An open table of any format."""

    names: list[str]  # in a table with no header, the columns' numbers from 1
    sample: list[pa.Array]  # the first rows of each column
    batches: Callable[[Sequence[int]], Batches]  # the columns at these places, some rows at a time
    most_rows: Callable[[], int]
    headed: bool = True
    delimited: bool = False  # cells may be escaped for a spreadsheet, and rows may be empty
    embedder: str | None = None


def to_arrow(values: np.ndarray, exact: bool = False) -> pa.Array:
    """Numbers stay numbers, and the rest becomes text. File names that are not UTF-8 become bytes if `exact`."""
    if values.dtype.kind in "iuf":
        numbers = np.ascontiguousarray(values, values.dtype.newbyteorder("="))
        return pa.Array.from_buffers(pa.from_numpy_dtype(numbers.dtype), len(numbers), [None, pa.py_buffer(numbers)])
    return text_array([str(value) for value in values.tolist()], exact)


def text_array(texts: Sequence[str], exact: bool = False) -> pa.Array:
    kind = pa.large_string()
    try:
        encoded = [text.encode() for text in texts]
    except UnicodeEncodeError:
        kind, errors = (pa.large_binary(), "surrogateescape") if exact else (kind, "backslashreplace")
        encoded = [text.encode(errors=errors) for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    return pa.Array.from_buffers(kind, len(encoded), [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))])


def to_numbers(column: pa.Array, missing: float = np.nan) -> np.ndarray:
    """A column of numbers, not copied unless it has nulls."""
    if not len(column):
        return np.empty(0, column.type.to_pandas_dtype())
    values = np.frombuffer(column.buffers()[1], column.type.to_pandas_dtype(), column.offset + len(column))
    values = values[column.offset :]
    if column.null_count:
        return np.where(to_numbers(column.is_null().cast(pa.uint8())), missing, values)
    return values


def to_texts(column: pa.Array) -> list[str]:
    """The cells as text, which is empty for a null."""
    if pa.types.is_floating(column.type):  # whole numbers with gaps, as pandas stores them
        return ["" if cell is None else str(cell).removesuffix(".0") for cell in column.to_pylist()]
    if pa.types.is_integer(column.type):
        column = column.cast(pa.string())
    return [cell if type(cell) is str else _text(cell) for cell in column.to_pylist()]


def _text(cell: object) -> str:
    return "" if cell is None else cell.decode(errors="surrogateescape") if isinstance(cell, bytes) else str(cell)


def is_text(column: pa.Array) -> bool:
    return column.type in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())


def is_list(column: pa.Array) -> bool:
    return isinstance(column.type, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def escape_formulas(column: pa.Array) -> pa.Array:
    return _replace(column, f"^{_FORMULA}", r"'\1") if pa.types.is_large_string(column.type) else column


def unescape_formulas(column: pa.Array) -> pa.Array:
    return _replace(column, f"^'{_FORMULA}", r"\1")


def _replace(column: pa.Array, pattern: str, replacement: str) -> pa.Array:
    import pyarrow.compute as pc

    return pc.replace_substring_regex(column, pattern, replacement)
