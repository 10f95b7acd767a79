"""Embeddings as unit rows in 16-bit fixed point.

Codes take half the memory of float32 and multiply twice as fast. Their products are integers, so a similarity is the
same on every processor and for any split of the work. It is usually within 0.0001 of the float64 cosine.
"""

import numpy as np

from pairclust.compute import Pool, kernel, spans, summing_kernel
from pairclust.compute.simd import ROW_ALIGN
from pairclust.errors import InputError

SCALE = 32767
ONE = float(SCALE * SCALE)  # the product of a code with itself
MAX_DIM = 65_536
MAX_FACES = 2**31 - 1


def empty_codes(count: int, dim: int) -> np.ndarray:
    """Room for codes whose rows start on cache lines: a load that straddles two takes twice as long."""
    width = -(-dim // ROW_ALIGN) * ROW_ALIGN
    room = np.empty(count * width + ROW_ALIGN, np.int16)
    skip = -room.ctypes.data % 64 // 2
    return room[skip : skip + count * width].reshape(count, width)


def take(codes: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """`codes[rows]`, aligned."""
    return np.take(codes, rows, axis=0, out=empty_codes(len(rows), codes.shape[1]), mode="clip")


@summing_kernel
def write_code(row: np.ndarray, out: np.ndarray) -> float:
    """Write the code of `row`'s direction to `out`, zeros if it has none, and return its length."""
    square = 0.0
    for at in range(len(row)):
        square += np.float64(row[at]) * np.float64(row[at])
    length = np.sqrt(square)
    out[:] = 0
    if 0 < length < np.inf:
        factor = SCALE / length
        for at in range(len(row)):
            out[at] = np.int32(np.rint(row[at] * factor))
    return length


@kernel
def _write_codes(rows: np.ndarray, out: np.ndarray, lengths: np.ndarray) -> None:
    for row in range(len(rows)):
        lengths[row] = write_code(rows[row], out[row])


def directions(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The codes of `rows`, and their lengths."""
    if rows.dtype.itemsize > 4 and rows.dtype.kind == "f":  # into float32's range, by a power of two, which is exact
        rows = np.ldexp(rows, -np.frexp(np.abs(rows).max(axis=1, keepdims=True))[1])
    rows = np.ascontiguousarray(rows, np.float32).view()
    rows.flags.writeable = False  # so that memory-mapped files do not need a second compilation
    codes, lengths = empty_codes(*rows.shape), np.empty(len(rows))
    _write_codes(rows, codes, lengths)
    return codes, lengths


def _checked_codes(rows: np.ndarray, numbers: range) -> np.ndarray:
    codes, lengths = directions(rows)
    for row in np.flatnonzero(~np.isfinite(lengths) | (lengths == 0))[:1]:
        fault = "is all zeros" if lengths[row] == 0 else "holds NaN or infinity"
        raise InputError(f"row {numbers[row]} (counting from 0) {fault}. Remove that face, or embed it again.")
    return codes


def as_matrix(embeddings: np.ndarray) -> np.ndarray:
    """`embeddings` as an array of one face a row, without reading the rows."""
    matrix = np.asarray(embeddings)
    if matrix.ndim != 2 or 0 in matrix.shape:
        raise InputError(f"the embeddings have shape {matrix.shape}. Give a matrix with one face a row.")
    if matrix.dtype.kind not in "fiub":
        raise InputError(f"the embeddings hold {matrix.dtype} values. Give real numbers.")
    if len(matrix) > MAX_FACES or matrix.shape[1] > MAX_DIM:
        raise InputError(
            f"the embeddings have shape {matrix.shape}, beyond the limit of {MAX_FACES:,} faces of {MAX_DIM:,}"
            " dimensions. Check that each row is one face."
        )
    return matrix


def row_blocks(matrix: np.ndarray) -> list[slice]:
    """Blocks of rows that fit a processor's cache."""
    return spans(len(matrix), max(2**19 // matrix.shape[1], 1))


def encode(embeddings: np.ndarray, pool: Pool) -> np.ndarray:
    """The codes of a user's embeddings, which are read block by block and checked on the way."""
    matrix = as_matrix(embeddings)
    out = empty_codes(*matrix.shape)
    return pool.here.fill(out, _checked_codes, (), row_blocks(matrix), "Reading", matrix, range(len(matrix)))


def check_embeddings(embeddings: np.ndarray) -> None:
    """Raise an `InputError` that names the first row without a direction."""
    matrix = as_matrix(embeddings)
    for block in row_blocks(matrix):
        _checked_codes(matrix[block], range(len(matrix))[block])


def are_copies(codes: np.ndarray, left: np.ndarray, right: np.ndarray, similarities: np.ndarray) -> np.ndarray:
    """Whether rows `left` and `right` are equal. Rounding can leave the similarity of equal rows a little below 1."""
    equal = similarities > 0.99
    suspects = np.flatnonzero(equal)
    for part in spans(len(suspects), 2**12):
        equal[suspects[part]] = (codes[left[suspects[part]]] == codes[right[suspects[part]]]).all(axis=1)
    return equal


def decode(codes: np.ndarray) -> np.ndarray:
    """Unit rows as float32, padding included."""
    return np.multiply(codes, 1 / SCALE, dtype=np.float32)
