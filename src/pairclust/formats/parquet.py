"""Parquet tables."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from pairclust.errors import InputError
from pairclust.formats.columns import SAMPLE_ROWS, Batches, Table, to_arrow

EMBEDDER_KEY = b"pairclust.embedder"
# Lists are quickest in batches that fit the cache, and each of many columns has a cost for each batch.
_LIST_BATCH = 2_000  # rows
_WIDE_BATCH = 10_000_000  # cells


def open_parquet(path: Path) -> Table:
    with _open(path) as file:
        schema, count = file.schema_arrow, file.metadata.num_rows
        first = next(file.iter_batches(SAMPLE_ROWS), None)
    if len(set(schema.names)) < len(schema.names):
        raise InputError(f"two columns are called {max(schema.names, key=schema.names.count)}. Rename one.")
    sample = [_plain(column) for column in first.columns] if first else [pa.nulls(0) for _ in schema.names]
    embedder = (schema.metadata or {}).get(EMBEDDER_KEY, b"").decode(errors="surrogateescape") or None
    ranges = _named_ranges(schema, count)
    sample += [to_arrow(values[:SAMPLE_ROWS]) for values in ranges.values()]
    names = [*schema.names, *ranges]
    return Table(names, sample, partial(_batches, path, names, ranges), lambda: count, embedder=embedder)


def _named_ranges(schema: pa.Schema, count: int) -> dict[str, np.ndarray]:
    """pandas stores an index of evenly spaced numbers as a note, not as a column, even if it holds the ids."""
    ranges = {
        str(index["name"]): range(index["start"], index["stop"], index["step"])
        for index in (schema.pandas_metadata or {}).get("index_columns", ())
        if isinstance(index, dict) and index.get("kind") == "range" and index["name"] not in (None, *schema.names)
    }
    return {name: np.arange(r.start, r.stop, r.step) for name, r in ranges.items() if len(r) == count}


def _open(path: Path) -> parquet.ParquetFile:
    # Buffered, so that a row group of gigabytes is never in memory whole.
    return parquet.ParquetFile(pa.OSFile(os.fsencode(path)), buffer_size=2**16, pre_buffer=False)


def _batches(path: Path, names: Sequence[str], ranges: Mapping[str, np.ndarray], places: Sequence[int]) -> Batches:
    wanted, row = [names[place] for place in places], 0
    stored = [name for name in wanted if name not in ranges]
    size = _WIDE_BATCH // len(stored) if len(stored) > 16 else _LIST_BATCH
    with _open(path) as file:
        for batch in file.iter_batches(size, columns=stored, use_threads=False):
            columns = dict(zip(batch.schema.names, map(_plain, batch.columns), strict=True))
            columns |= {name: to_arrow(values[row : row + len(batch)]) for name, values in ranges.items()}
            row += len(batch)
            yield [columns[name] for name in wanted]


def _plain(column: pa.Array) -> pa.Array:
    """Categories as their values, and tensors as lists."""
    if isinstance(column, pa.ExtensionArray) and pa.types.is_nested(column.storage.type):
        return column.storage
    if pa.types.is_string_view(column.type):
        return column.cast(pa.large_string())
    return column.dictionary_decode() if pa.types.is_dictionary(column.type) else column
