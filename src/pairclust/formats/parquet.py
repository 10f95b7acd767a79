"""Parquet tables."""

import os
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import pyarrow as pa
from pyarrow import parquet

from pairclust.errors import InputError
from pairclust.formats.columns import SAMPLE_ROWS, Table

EMBEDDER_KEY = b"pairclust.embedder"
# Rows a batch. Lists are quickest in batches that fit the cache, and each of many columns has a cost for each batch.
_LIST_BATCH, _WIDE_BATCH = 2_000, 20_000


def open_parquet(path: Path) -> Table:
    with _open(path) as file:
        schema, count = file.schema_arrow, file.metadata.num_rows
        first = next(file.iter_batches(SAMPLE_ROWS), None)
    if len(set(schema.names)) < len(schema.names):
        raise InputError(f"two columns are called {max(schema.names, key=schema.names.count)}. Rename one.")
    sample = [_plain(column) for column in first.columns] if first else [pa.nulls(0) for _ in schema.names]
    embedder = (schema.metadata or {}).get(EMBEDDER_KEY, b"").decode(errors="surrogateescape") or None
    return Table(schema.names, sample, partial(_batches, path, schema.names), lambda: count, embedder=embedder)


def _open(path: Path) -> parquet.ParquetFile:
    # Buffered, so that a row group of gigabytes is never in memory whole.
    return parquet.ParquetFile(pa.OSFile(os.fsencode(path)), buffer_size=2**16, pre_buffer=False)


def _batches(path: Path, names: Sequence[str], places: Sequence[int]) -> Iterator[list[pa.Array]]:
    wanted = [names[place] for place in places]
    with _open(path) as file:
        for batch in file.iter_batches(
            _WIDE_BATCH if len(wanted) > 16 else _LIST_BATCH, columns=wanted, use_threads=False
        ):
            yield [_plain(column) for column in batch.select(wanted).columns]


def _plain(column: pa.Array) -> pa.Array:
    """Categories as their values, and tensors as lists."""
    if isinstance(column, pa.ExtensionArray) and pa.types.is_nested(column.storage.type):
        return column.storage
    if pa.types.is_string_view(column.type):
        return column.cast(pa.large_string())
    return column.dictionary_decode() if pa.types.is_dictionary(column.type) else column
