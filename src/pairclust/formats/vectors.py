"""A table's cells as float32 rows, gathered batch by batch into the only copy that is held."""

import ast
import base64
import re
from bisect import bisect_left
from collections.abc import Sequence
from contextlib import suppress
from itertools import starmap

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairclust.errors import InputError
from pairclust.formats.codes import MISSING
from pairclust.formats.columns import is_bytes, is_list, is_text, is_vector, to_arrow, to_numbers, to_texts
from pairclust.formats.raw import as_numbers

Vectors = tuple[np.ndarray, np.ndarray]  # the numbers, as a matrix or end to end, and how many each row has

_BRACKETS = "[]{}() \t\r\n"
# What Python, NumPy and PyTorch print around and between the numbers.
_PUNCTUATION = r"np\.float\d+|array|tensor|dtype=[\w.]+|device='[\w:]+'|grad_fn=<\w+>|[\[\]{}(),;'\"]"
_DECIMAL_COMMAS = r";|\d,\d+\s+-?\d+,\d"
_HEX = re.compile(r"(?:\\+x|0x|[xX]')?((?:[0-9a-fA-F]{2}){16,})'?")
_BASE64 = re.compile(r"(?:b')?([\w+/\n-]{42,}=*)\s*'?", re.ASCII)
_SEVERAL = "holds several vectors. Give each face its own row."


class BadCell(InputError):
    """A fault at a row of a batch."""

    def __init__(self, row: int | np.integer, fault: str) -> None:
        super().__init__(fault)
        self.row = int(row)


class Stack:
    def __init__(self, most_rows: int, dtype: str | None) -> None:
        self._most_rows, self._dtype = most_rows, dtype
        self._room, self._filled = np.empty((0, 0), np.float32), [np.empty(0, bool)]
        self._rows = self._faces = self._first = 0

    def add(self, columns: Sequence[pa.Array]) -> None:
        """Take one column of vectors, or one column a dimension."""
        try:
            values, lengths = _from_columns(columns) if len(columns) > 1 else _from_cells(columns[0], self._dtype)
        except BadCell as bad:
            raise BadCell(self._rows + bad.row, str(bad)) from None
        rows = np.flatnonzero(lengths)
        if len(rows) and not self._faces:
            self._room, self._first = np.empty((self._most_rows, lengths[rows[0]]), np.float32), self._rows + rows[0]
        dim = self._room.shape[1]
        for row in rows[lengths[rows] != dim][:1]:
            fault = f"has {lengths[row]:,} numbers, and row {self._first:,} has {dim:,}"
            raise BadCell(self._rows + row, f"{fault}. Export it again if it is cut short, and use one embedder.")
        self._room[self._faces : self._faces + len(rows)] = values.reshape(len(rows), dim)
        self._filled.append(lengths > 0)
        self._rows, self._faces = self._rows + len(lengths), self._faces + len(rows)

    def finish(self) -> tuple[np.ndarray, np.ndarray]:
        """The embeddings, and whether each row has one. Room that was never written to takes no memory."""
        return self._room[: self._faces], np.concatenate(self._filled)


def is_packed(cell: str) -> bool:
    """Whether this is bytes written as text: in hex, in base64, or as Python prints them."""
    return bool(_HEX.fullmatch(cell) or _BASE64.fullmatch(cell)) or cell.startswith(("b'", 'b"'))


def read_matrix(columns: Sequence[pa.Array]) -> np.ndarray:
    """Columns of numbers side by side, with NaN for an empty cell."""
    if any(column.type != columns[0].type for column in columns):
        return np.column_stack([read_matrix([column]) for column in columns])
    try:
        return _numbers(pa.concat_arrays(columns)).reshape(len(columns), len(columns[0])).T
    except BadCell as bad:
        raise BadCell(bad.row % len(columns[0]), str(bad)) from None


def _from_columns(columns: Sequence[pa.Array]) -> Vectors:
    matrix = read_matrix(columns)
    empty = np.isnan(matrix[:, 0])
    empty[empty] = np.isnan(matrix[empty]).all(axis=1)
    return matrix[~empty] if empty.any() else matrix, np.where(empty, 0, matrix.shape[1])


def _from_cells(column: pa.Array, dtype: str | None) -> Vectors:
    if is_list(column):
        return _from_lists(column)
    if not is_text(column):
        if any(not MISSING.fullmatch(cell) for cell in to_texts(column)):
            raise InputError(f"the embeddings' column holds {column.type}, not vectors. Name it (--embedding-columns).")
        return np.empty(0, np.float32), np.zeros(len(column), int)
    first = next(
        iter(to_texts(column.filter(pc.greater(pc.binary_length(column), to_arrow(np.array([5]))[0]))[:1])), ""
    )
    if is_packed(first.strip()) or (is_bytes(column) and first and not is_vector(first)):
        return _from_bytes(column, is_packed(first.strip()), dtype)
    return _from_text(column.cast(pa.large_string()))


def _from_bytes(column: pa.Array, as_text: bool, dtype: str | None) -> Vectors:
    cells = list(starmap(_unpacked, enumerate(to_texts(column)))) if as_text else column.to_pylist()
    sizes, itemsize = np.array([len(cell or b"") for cell in cells]), np.dtype(dtype or "u1").itemsize
    for row in np.flatnonzero(sizes % itemsize)[:1]:
        raise BadCell(row, f"has {sizes[row]:,} bytes, which do not make {dtype} numbers. Give another --dtype.")
    return as_numbers(np.frombuffer(b"".join(filter(None, cells)), np.uint8), dtype), sizes // itemsize


def _unpacked(row: int, cell: str) -> bytes:
    if MISSING.fullmatch(cell := cell.strip()):
        return b""
    with suppress(ValueError, SyntaxError):
        if found := _HEX.fullmatch(cell):
            return bytes.fromhex(found[1])
        if found := _BASE64.fullmatch(cell):
            return base64.b64decode(found[1].replace("-", "+").replace("_", "/") + "==")
        if is_packed(cell) and isinstance(literal := ast.literal_eval(cell), bytes):
            return literal
    raise BadCell(row, f"holds {cell[:20]!r}, which is neither hex nor base64. Export it again.")


def _from_lists(column: pa.Array) -> Vectors:
    lengths, values = to_numbers(pc.list_value_length(column), 0), column.flatten()
    if is_list(values):  # a list that holds one vector, as PhotoPrism stores them, or a vector of lists of one
        numbers, inner = _from_lists(values)
        for row in np.flatnonzero(lengths > 1)[: int(inner.max(initial=0) > 1)]:
            raise BadCell(row, _SEVERAL)
        return numbers, np.diff(np.append(0, np.cumsum(inner))[np.cumsum(lengths)], prepend=0)
    try:
        numbers = _numbers(values)
    except BadCell as bad:
        raise BadCell(np.searchsorted(np.cumsum(lengths), bad.row, "right"), str(bad)) from None
    starts = (np.cumsum(lengths) - lengths)[lengths > 0]
    if np.isnan(numbers[starts]).any():  # a vector of nothing but NaN, of any length, stands for no embedding
        empty = np.zeros(len(lengths), bool)
        empty[lengths > 0] = np.logical_and.reduceat(np.isnan(numbers), starts)
        return numbers[np.repeat(~empty, lengths)], np.where(empty, 0, lengths)
    return numbers, lengths


def _from_text(column: pa.Array) -> Vectors:
    for last in to_texts(column[-1:]):  # a file that is cut inside its last number would still parse
        if last.count("[") + last.count("{") > last.count("]") + last.count("}"):
            raise BadCell(len(column) - 1, "has no closing bracket. Quote the vectors, or export again if cut short.")
    cells, lengths = pc.ascii_trim(column, _BRACKETS), np.zeros(len(column), int)
    rows = np.flatnonzero(~_missing(cells))
    try:
        numbers, lengths[rows] = _from_lists(_split(cells if len(rows) == len(cells) else cells.take(to_arrow(rows))))
    except BadCell as bad:
        raise BadCell(rows[bad.row], str(bad)) from None
    return numbers, lengths


def _split(cells: pa.Array) -> pa.Array:
    """`1,2` and `1, 2` take a short way. All other forms are first rewritten with spaces."""
    lists = pc.split_pattern(cells, ", " if ", " in "".join(to_texts(cells[:1])) else ",")
    with suppress(pa.ArrowInvalid):
        return pa.ListArray.from_arrays(lists.offsets, lists.flatten().cast(pa.float32()))
    for row in np.flatnonzero(to_numbers(pc.match_substring_regex(cells, r"\]\s*,?\s*\[")))[:1]:
        raise BadCell(row, _SEVERAL)
    if pc.all(pc.match_substring_regex(cells, _DECIMAL_COMMAS)).as_py():
        cells = pc.replace_substring(cells, ",", ".")
    return pc.utf8_split_whitespace(pc.utf8_trim_whitespace(pc.replace_substring_regex(cells, _PUNCTUATION, " ")))


def _numbers(cells: pa.Array) -> np.ndarray:
    if (numbers := _cast(cells)) is not None:
        return numbers
    if not is_text(cells):
        raise InputError(f"the embeddings hold {str(cells.type)[:40]}, not numbers. Use --embedding-columns.")
    cells = pc.utf8_trim_whitespace(cells.cast(pa.large_string()))
    cells = pc.replace_substring(pc.replace_substring(cells, ",", "."), "\u2212", "-")
    cells = pc.if_else(
        to_arrow(_missing(cells).view(np.uint8)).cast(pa.bool_()), pa.nulls(len(cells), cells.type), cells
    )
    if (numbers := _cast(cells)) is not None:
        return numbers
    at = bisect_left(range(len(cells)), True, key=lambda last: _cast(cells[: last + 1]) is None)
    if (cell := cells[at].as_py()) == "...":
        raise BadCell(at, "is shortened with '...', as NumPy prints long arrays. Convert vectors with .tolist() first.")
    raise BadCell(at, f"holds {cell[:40]!r} where a number should be. Correct it, or name other --embedding-columns.")


def _missing(cells: pa.Array) -> np.ndarray:
    missing = to_numbers(pc.binary_length(cells), 0) < 5
    words = pc.match_substring_regex(cells.take(to_arrow(np.flatnonzero(missing))), f"^(?:{MISSING.pattern})$")
    missing[missing] = to_numbers(words, 1)
    return missing


def _cast(cells: pa.Array) -> np.ndarray | None:
    try:
        return to_numbers(cells.cast(pa.float32(), safe=False))
    except pa.ArrowInvalid, pa.ArrowNotImplementedError:
        return None
