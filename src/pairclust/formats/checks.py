"""The one check that every array of embeddings passes, from any file and from Python.

Its tests are of how rows and columns compare with each other, so no shared scale or offset fails them.
"""

from collections.abc import Callable

import numpy as np

from pairclust.errors import InputError

Remedy = Callable[[int, int], str]  # how the user would choose the columns [start, stop)

USUAL_DIMENSIONS = 128, 192, 256, 384, 512, 768, 1024, 2048, 4096
UNIT_TOLERANCE = 2e-3  # of a squared length; enough for half precision
_SAMPLE = 1000  # rows, from all over the array, since one that is sorted by person begins with one label
_FEWEST_ROWS, _FEWEST_COLUMNS = 5, 8  # for a comparison to mean anything
_EDGE = 6  # columns: a box, a score and an id
_JUMP = 5  # from the largest dimension to the smallest column that is none


def as_rows(array: np.ndarray) -> np.ndarray:
    """N x D real numbers, without the axes of length one that batches leave. Nothing is copied."""
    matrix = array if array.ndim <= 2 else array.squeeze()
    matrix = matrix[None] if array.ndim > 2 and matrix.ndim == 1 else matrix
    if matrix.ndim == 2 and len(matrix) and not matrix.size:  # this and the complex case are in scikit-learn's words
        raise InputError(f"there are 0 feature(s) (shape={matrix.shape}) while a minimum of 1 is required.")
    if matrix.dtype.kind == "c":
        raise InputError("Complex data not supported. Give real numbers.")
    if matrix.ndim != 2 or not matrix.size:
        raise InputError(f"the embeddings have shape {array.shape}. Reshape your data to N x D, one row a face.")
    if matrix.dtype.kind not in "fiub":
        raise InputError(f"the embeddings hold {matrix.dtype} values. Give real numbers.")
    return matrix


def missing_rows(matrix: np.ndarray) -> np.ndarray:
    """Which rows hold nothing but NaN, and so stand for a face that has no embedding."""
    missing = np.isnan(matrix[:, 0]) if matrix.dtype.kind == "f" else np.zeros(len(matrix), bool)
    missing[missing] = np.isnan(matrix[missing]).all(axis=1)
    return missing


def check_rows(matrix: np.ndarray, numbers: np.ndarray) -> None:
    """Name a row that is partly NaN, infinite or all zeros by its number in the input, which counts missing rows."""
    largest = np.abs([matrix.max(axis=1), matrix.min(axis=1)], dtype=np.float64).max(axis=0)
    for face in np.flatnonzero(~np.isfinite(largest) | (largest == 0))[:1]:
        fault = "is all zeros" if largest[face] == 0 else "holds NaN or infinity"
        raise InputError(f"row {numbers[face]} (counting from 0) {fault}. Make it all NaN, or embed that face again.")


def check_layout(matrix: np.ndarray, remedy: Remedy) -> None:
    """Refuse a matrix whose columns are the faces, or that holds something else beside the embeddings."""
    count, width = matrix.shape
    if count < _FEWEST_ROWS or width < _FEWEST_COLUMNS:
        return
    if 64 <= count <= USUAL_DIMENSIONS[-1] and _is_transposed(matrix):
        raise InputError(
            f"the shape is {count:,} x {width:,}, and the faces seem to be the columns. Transpose the array (.T), or "
            f"use {remedy(0, width)} if they are the rows."
        )
    rows = _usable(matrix[:: -(-count // _SAMPLE)])
    start, stop = _dimensions(rows) if len(rows) >= _FEWEST_ROWS else (0, width)
    if stop - start < width:
        raise InputError(
            f"only {stop - start:,} adjacent columns of the {width:,} are alike, and the others may hold ids, labels, "
            f"scores, boxes or landmarks. Use {remedy(start, stop)} to leave out such columns, or "
            f"{remedy(0, width)} to keep all."
        )


def _usable(rows: np.ndarray) -> np.ndarray:
    """Bad rows get their own message."""
    rows = np.asarray(rows, np.float64)
    return rows[(np.abs(rows) < 1e100).all(axis=1) & rows.any(axis=1)]


def _have_one_length(rows: np.ndarray) -> bool:
    squares = np.vecdot(rows, rows)
    return len(rows) >= _FEWEST_ROWS and np.ptp(squares) < 2 * UNIT_TOLERANCE * squares.mean()


def _is_transposed(matrix: np.ndarray) -> bool:
    """Embeddings are often normalised, and their dimensions differ in their means far more than their faces do."""
    count, width = matrix.shape
    rows, columns = _usable(matrix[:: count // 32]), _usable(matrix[:, :: -(-width // _SAMPLE)].T)
    if _have_one_length(rows) or len(columns) < _FEWEST_COLUMNS:
        return False
    if _have_one_length(columns):  # as they also do after standardising, when their length depends on the count
        return count in USUAL_DIMENSIONS or bool(np.isclose(columns[0] @ columns[0], 1, atol=0.01))
    if count not in USUAL_DIMENSIONS:
        return False
    # Each variance is scaled so that chance gives that of a single number.
    between_rows, between_columns = (columns.mean(axis).var() * columns.shape[axis] for axis in (0, 1))
    return between_rows > 4 * max(between_columns, columns.var()) or width > USUAL_DIMENSIONS[-1] > 8 * count - 1


def _dimensions(rows: np.ndarray) -> tuple[int, int]:
    """The start and the stop of the run of columns that holds the embeddings."""
    width = rows.shape[1]
    if not _have_one_length(rows) and (run := _normalised_run(rows)):
        return run
    size, spread = np.sqrt((rows**2).mean(axis=0)), rows.std(axis=0)
    whole = (rows == rows.round()).all(axis=0) & (size > 0)
    lean = np.abs(rows.mean(axis=0)) / (spread + 0.1 * np.median(size) + 1e-300)
    edge = np.minimum(np.arange(width), np.arange(width)[::-1]) < min(_EDGE, width // 4)
    # Principal components may be large as well, but unlike places in a picture they are centred.
    extra = _at_ends((_outsized(size) | _outsized(spread)) & (edge | (lean > 0.5)), edge)
    # A column that is like the others in many rows is no box or id. Toy data give each person an axis.
    low = np.quantile(np.abs(rows), 0.25, axis=0)
    extra &= extra.any() and np.median(low[extra]) > _JUMP / 2 * np.median(low[~extra])
    fractional = ~whole & (size > 0) & ~extra
    extra |= whole if fractional.sum() >= width / 4 else fractional  # quantised embeddings are whole numbers
    if len(rows) >= 4 * _FEWEST_ROWS and width >= 64:
        # A score, or a box in shares of the picture.
        share = (rows.min(axis=0) >= 0) & (rows.max(axis=0) <= 1) & (size > 0) & (rows.min() < 0)
        extra |= edge & ((lean > _JUMP * max(lean[~edge].max(), 0.2)) | (share & (2 * spread < spread[~edge].min())))
    if len(rows) >= 4 * _FEWEST_ROWS:
        extra |= edge & whole & (np.diff(rows, axis=0) >= 0).all(axis=0) & (spread > 0) & (size > 1)
    bounds = np.flatnonzero(np.r_[True, extra, True])
    longest = np.diff(bounds).argmax()
    start, stop = int(bounds[longest]), int(bounds[longest + 1]) - 1
    return (start, stop) if stop - start >= max(_FEWEST_COLUMNS, width / 4) else (0, width)


def _normalised_run(rows: np.ndarray) -> tuple[int, int] | None:
    """The columns within which the rows have unit length."""
    sums = np.cumsum(np.pad(rows[:: -(-len(rows) // 50)] ** 2, ((0, 0), (1, 0))), axis=1)
    starts = np.arange(sums.shape[1] - 1)
    stops = np.abs(np.interp(sums[0, :-1] + 1, sums[0], np.arange(sums.shape[1]))).round().astype(int)
    errors = np.abs(sums[:, stops] - sums[:, starts] - 1).max(axis=0)
    start, stop = int(errors.argmin()), int(stops[errors.argmin()])
    return (start, stop) if errors[start] < UNIT_TOLERANCE and stop - start >= len(starts) / 4 else None


def _outsized(sizes: np.ndarray) -> np.ndarray:
    """The columns above the first wide gap in the sorted sizes that has a quarter of the columns below it."""
    rising = np.sort(sizes[sizes > 0])[len(sizes) // 4 :]
    return sizes > rising[:-1][rising[1:] > _JUMP * rising[:-1]].min(initial=np.inf)


def _at_ends(large: np.ndarray, edge: np.ndarray) -> np.ndarray:
    """Transformers have a few outsized dimensions anywhere, but extra columns come in one block at either end."""
    ends = large & edge
    for step in 1, -1:
        first = ends[::step][:_EDGE].argmax()
        ends[::step][first:] |= np.logical_and.accumulate(large[::step][first:])
    return ends if (ends == large).all() else np.zeros_like(large)
