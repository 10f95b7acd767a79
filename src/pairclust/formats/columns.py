"""NumPy arrays as Arrow columns, and text as CSV cells that a spreadsheet will not run."""

import numpy as np
import pyarrow as pa

# A spreadsheet takes a cell that starts like this for a formula. Leading apostrophes match too, so that adding one
# more can always be undone.
_FORMULA = r"('*[=+\-@\t\r])"


def to_arrow(values: np.ndarray) -> pa.Array:
    """Numbers stay numbers, and the rest becomes text. Made from buffers, since `pyarrow.array` imports pandas."""
    if values.dtype.kind in "iuf":
        numbers = np.ascontiguousarray(values, values.dtype.newbyteorder("="))
        return pa.Array.from_buffers(pa.from_numpy_dtype(numbers.dtype), len(numbers), [None, pa.py_buffer(numbers)])
    texts = [str(value).encode(errors="backslashreplace") for value in values.tolist()]
    offsets = np.cumsum([0, *map(len, texts)], dtype=np.int64)
    return pa.Array.from_buffers(
        pa.large_string(), len(texts), [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(texts))]
    )


def escape_formulas(column: pa.Array) -> pa.Array:
    return _replace(column, f"^{_FORMULA}", r"'\1") if pa.types.is_large_string(column.type) else column


def unescape_formulas(column: pa.Array) -> pa.Array:
    return _replace(column, f"^'{_FORMULA}", r"\1")


def _replace(column: pa.Array, pattern: str, replacement: str) -> pa.Array:
    import pyarrow.compute as pc

    return pc.replace_substring_regex(column, pattern, replacement)
