"""An open table of any format, and its Arrow columns as NumPy arrays and back.

Arrays are made from buffers, since `pyarrow.array` and `to_numpy` import pandas, which takes longer than a small job.
"""

import re
from collections.abc import Callable, Generator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

SAMPLE_ROWS = 200
BATCH_CELLS = 2**22
Batches = Generator[list[pa.Array]]

NUMBER = r"[-+\u2212]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d+)?"
_VECTOR = re.compile(
    rf"(?:array\(|tensor\()?[\[{{][\[\s]*(?:np\.\w+\()?['\"]?{NUMBER}"  # [1, {1, [[1, array([1, [np.float32(1
    rf"|\(\s*{NUMBER}\s*,"  # a tuple
    rf"|(?:{NUMBER}[,;\s]+){{4}}\S"  # five bare numbers or more
)
# A spreadsheet takes a cell that starts like this for a formula. Leading apostrophes match too, so that adding one
# more can always be undone.
_FORMULA = r"('*[=+\-@\t\r])"


class Table(NamedTuple):
    names: list[str]  # in a table with no header, the columns' numbers from 1
    sample: list[pa.Array]  # the first rows of each column
    batches: Callable[[Sequence[int]], Batches]  # the columns at these places, some rows at a time
    most_rows: Callable[[], int]
    headed: bool = True
    delimited: bool = False  # cells may be escaped for a spreadsheet, and rows may be empty
    embedder: str | None = None

    @classmethod
    def of(cls, table: pa.Table, headed: bool = True) -> Table:
        """One that is in memory."""
        table = table.flatten()

        def batches(places: Sequence[int]) -> Batches:
            for batch in table.select(places).to_batches(BATCH_CELLS // max(len(places), 512)):
                yield list(map(simplified, batch.columns))

        sample = [simplified(column[:SAMPLE_ROWS].combine_chunks()) for column in table.columns]
        return cls(table.column_names, sample, batches, lambda: len(table), headed)


def is_number(cell: str) -> bool:
    return bool(re.fullmatch(NUMBER, cell.strip()))


def is_quantity(cell: str) -> bool:
    """A number that is not written as a code is, such as `007`."""
    return is_number(cell) and not re.match(r"\s*0\d", cell)


def is_vector(cell: str) -> bool:
    return bool(_VECTOR.match(cell.lstrip()))


def is_text(column: pa.Array) -> bool:
    return column.type in (pa.string(), pa.large_string()) or is_bytes(column)


def is_bytes(column: pa.Array) -> bool:
    return column.type in (pa.binary(), pa.large_binary())


def is_list(column: pa.Array) -> bool:
    return isinstance(column.type, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def simplified(column: pa.Array) -> pa.Array:
    """Categories as their values, tensors as lists, and text and bytes in one layout each."""
    if isinstance(column, pa.ExtensionArray) and pa.types.is_nested(column.storage.type):
        return column.storage
    if pa.types.is_string_view(column.type):
        return column.cast(pa.large_string())
    if pa.types.is_binary_view(column.type) or pa.types.is_fixed_size_binary(column.type):
        return column.cast(pa.large_binary())
    return column.dictionary_decode() if pa.types.is_dictionary(column.type) else column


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
    """A column of numbers or truths, not copied unless it has nulls."""
    if pa.types.is_boolean(column.type):
        return to_numbers(column.cast(pa.uint8()), missing) > 0
    kind = "f" if pa.types.is_floating(column.type) else "i" if pa.types.is_signed_integer(column.type) else "u"
    dtype = f"{kind}{column.type.byte_width}"
    values = np.frombuffer(column.buffers()[1] or b"", dtype, column.offset + len(column))[column.offset :]
    return np.where(to_numbers(column.is_null()), missing, values) if column.null_count else values


def to_texts(column: pa.Array) -> list[str]:
    """The cells as text, which is empty for a null."""
    if pa.types.is_floating(column.type):  # whole numbers with gaps, as pandas stores them
        return ["" if cell is None else str(cell).removesuffix(".0") for cell in column.to_pylist()]
    if pa.types.is_integer(column.type):
        column = column.cast(pa.string())
    return [cell if type(cell) is str else _text(cell) for cell in column.to_pylist()]


def _text(cell: object) -> str:
    return "" if cell is None else cell.decode(errors="surrogateescape") if isinstance(cell, bytes) else str(cell)


def escape_formulas(column: pa.Array) -> pa.Array:
    return _replace(column, f"^{_FORMULA}", r"'\1") if pa.types.is_large_string(column.type) else column


def unescape_formulas(column: pa.Array) -> pa.Array:
    return _replace(column, f"^'{_FORMULA}", r"\1")


def _replace(column: pa.Array, pattern: str, replacement: str) -> pa.Array:
    import pyarrow.compute as pc

    return pc.replace_substring_regex(column, pattern, replacement)
