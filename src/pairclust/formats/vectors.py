"""A table's cells as float32 rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairclust.errors import InputError
from pairclust.formats.codes import MISSING
from pairclust.formats.columns import is_list, is_text, to_arrow, to_numbers, to_texts

_BRACKETS = "[]{}() \t\r\n"
# What Python, NumPy and PyTorch print around and between the numbers.
_PUNCTUATION = r"np\.float\d+|array|tensor|dtype=[\w.]+|[\[\]{}(),;'\"]"
_DECIMAL_COMMAS = r";|\d,\d+\s+-?\d+,\d"


class BadCell(InputError):
    """A fault at a row of a batch."""

    def __init__(self, row: int, fault: str) -> None:
        super().__init__(fault)
        self.row = row


class Vectors(NamedTuple):
    values: np.ndarray  # float32: the filled rows, as a matrix or end to end
    lengths: np.ndarray  # of each row; 0 where it has no embedding


def read_vectors(columns: Sequence[pa.Array]) -> Vectors:
    """The vectors of one column of lists or text, or of one column a dimension."""
    if len(columns) > 1:
        return _drop_empty(read_matrix(columns))
    column = columns[0]
    if is_list(column):
        return _from_lists(column)
    if is_text(column):
        return _from_text(_decoded(column))
    if column.null_count < len(column):
        raise InputError(f"the embeddings' column holds {column.type}, not vectors. Name it (--embedding-columns).")
    return Vectors(np.empty(0, np.float32), np.zeros(len(column), int))


def _decoded(column: pa.Array) -> pa.Array:
    try:
        return column.cast(pa.large_string())
    except pa.ArrowInvalid:
        raise InputError(
            "the embeddings are raw bytes, which do not say their type. Convert each with numpy.frombuffer first."
        ) from None


def read_matrix(columns: Sequence[pa.Array]) -> np.ndarray:
    """Columns of numbers side by side, with NaN for an empty cell."""
    rows = len(columns[0])
    if any(column.type != columns[0].type for column in columns):
        return np.column_stack([read_matrix([column]) for column in columns])
    try:
        return _numbers(pa.concat_arrays(columns)).reshape(len(columns), rows).T
    except BadCell as bad:
        raise BadCell(bad.row % rows, str(bad)) from None


def _drop_empty(matrix: np.ndarray) -> Vectors:
    empty = np.isnan(matrix[:, 0])
    empty[empty] = np.isnan(matrix[empty]).all(axis=1)
    return Vectors(matrix[~empty] if empty.any() else matrix, np.where(empty, 0, matrix.shape[1]))


def _from_lists(column: pa.Array) -> Vectors:
    lengths, values = to_numbers(pc.list_value_length(column), 0), column.flatten()
    if is_list(values):  # a list that holds one vector, as PhotoPrism stores them
        for row in np.flatnonzero(lengths > 1)[:1]:
            raise BadCell(int(row), "holds several vectors. Give each face its own row.")
        inner = _from_lists(values)
        return Vectors(inner.values, _spread(inner.lengths, lengths > 0))
    try:
        numbers = _numbers(values)
    except BadCell as bad:
        raise BadCell(int(np.searchsorted(np.cumsum(lengths), bad.row, "right")), str(bad)) from None
    starts = (np.cumsum(lengths) - lengths)[lengths > 0]
    if np.isnan(numbers[starts]).any():  # a vector of nothing but NaN stands for no embedding
        empty = _spread(np.logical_and.reduceat(np.isnan(numbers), starts), lengths > 0)
        return Vectors(numbers[np.repeat(~empty, lengths)], np.where(empty, 0, lengths))
    return Vectors(numbers, lengths)


def _spread(values: np.ndarray, where: np.ndarray) -> np.ndarray:
    spread = np.zeros(len(where), values.dtype)
    spread[where] = values
    return spread


def _from_text(column: pa.Array) -> Vectors:
    """`[1,2]`, `{1,2}` and `[[1, 2]]` take a short way. All other forms are first rewritten with spaces."""
    for last in to_texts(column[-1:]):  # a file that is cut inside its last number would still parse
        if last.count("[") + last.count("{") > last.count("]") + last.count("}"):
            raise BadCell(len(column) - 1, "has no closing bracket. Quote the vectors, or export again if cut short.")
    cells = pc.ascii_trim(column, _BRACKETS)
    filled = ~_missing(cells)
    rows = np.flatnonzero(filled)
    cells = cells if filled.all() else cells.take(to_arrow(rows))
    try:
        vectors = _from_lists(_split(cells))
    except BadCell as bad:
        raise BadCell(int(rows[bad.row]), str(bad)) from None
    return Vectors(vectors.values, _spread(vectors.lengths, filled))


def _split(cells: pa.Array) -> pa.Array:
    first = to_texts(cells[:1])
    lists = pc.split_pattern(cells, ", " if first and ", " in first[0] else ",")
    try:
        return pa.ListArray.from_arrays(lists.offsets, lists.flatten().cast(pa.float32()))
    except pa.ArrowInvalid:
        pass
    for row in to_numbers(pc.indices_nonzero(pc.match_substring_regex(cells, r"\]\s*,?\s*\[")))[:1]:
        raise BadCell(int(row), "holds several vectors. Give each face its own row.")
    if pc.all(pc.match_substring_regex(cells, _DECIMAL_COMMAS)).as_py():
        cells = pc.replace_substring(cells, ",", ".")
    return pc.utf8_split_whitespace(pc.utf8_trim_whitespace(pc.replace_substring_regex(cells, _PUNCTUATION, " ")))


def _numbers(cells: pa.Array) -> np.ndarray:
    try:
        return _cast(cells)
    except pa.ArrowInvalid, pa.ArrowNotImplementedError:
        if not is_text(cells):
            raise InputError(f"the embeddings hold {cells.type}, not numbers. Use --embedding-columns.") from None
    cells = pc.utf8_trim_whitespace(cells.cast(pa.large_string()))
    for mark, plain in ((",", "."), ("\u2212", "-")):
        cells = pc.replace_substring(cells, mark, plain)
    if (missing := _missing(cells)).any():
        cells = pc.if_else(to_arrow(missing.view(np.uint8)).cast(pa.bool_()), pa.nulls(len(cells), cells.type), cells)
    try:
        return _cast(cells)
    except pa.ArrowInvalid:
        at = _first_bad(cells)
    if (cell := cells[at].as_py()) == "...":
        raise BadCell(at, "is shortened with '...', as NumPy prints long arrays. Convert vectors with .tolist() first.")
    raise BadCell(at, f"holds {cell[:40]!r} where a number should be. Correct it, or name other --embedding-columns.")


def _missing(cells: pa.Array) -> np.ndarray:
    missing = to_numbers(pc.binary_length(cells), 0) < 5
    words = pc.match_substring_regex(cells.take(to_arrow(np.flatnonzero(missing))), f"^(?:{MISSING.pattern})$")
    missing[missing] = to_numbers(words.cast(pa.uint8()), 1)
    return missing


def _cast(cells: pa.Array) -> np.ndarray:
    return to_numbers(cells.cast(pa.float32(), safe=False))


def _first_bad(cells: pa.Array) -> int:
    low, high = 0, len(cells)
    while high - low > 1:
        middle = (low + high) // 2
        try:
            _cast(cells[low:middle])
            low = middle
        except pa.ArrowInvalid:
            high = middle
    return low
