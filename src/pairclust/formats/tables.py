"""The label column and the id column of a CSV, TSV or Parquet table."""

import csv
import io
import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv
from pyarrow import parquet

from pairclust.errors import InputError
from pairclust.formats.columns import unescape_formulas
from pairclust.formats.files import read_text

ID_COLUMNS = ("id", "ids", "face_id")
_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 30  # lines
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n|$)")


class _Header(NamedTuple):
    line: int
    end: int  # where the rows start in the text
    separator: str
    cells: list[str]


def read_table(path: Path, label_columns: Sequence[str]) -> tuple[np.ndarray, np.ndarray | None]:
    """The labels and, if the table has them, the ids, both as text. Rows with neither are left out."""
    read = _read_parquet if path.suffix.lower() == ".parquet" else _read_delimited
    try:
        labels, *ids = (column.cast(pa.large_string()).fill_null("").to_numpy() for column in read(path, label_columns))
    except pa.ArrowException as error:
        raise InputError(f"the table cannot be read ({error}). Export it again.") from None
    if not ids:
        return labels, None
    filled = (labels != "") | (ids[0] != "")
    return labels[filled], ids[0][filled]


def _plain(name: str) -> str:
    return re.sub(r"[\s-]+", "_", name.strip().lower())


def _choose(header: Sequence[str], label_columns: Sequence[str]) -> list[int]:
    """The place of the label column, then that of the id column if there is one."""
    names = [_plain(name) for name in header]
    label, face = (next((name for name in known if name in names), None) for known in (label_columns, ID_COLUMNS))
    if label is None:
        raise InputError(f"no header names the labels. Call their column one of {', '.join(label_columns)}.")
    chosen = [label, face] if face else [label]
    for name in chosen:
        if names.count(name) > 1:
            raise InputError(f"two columns are called {name}. Rename one.")
    return [names.index(name) for name in chosen]


def _read_parquet(path: Path, label_columns: Sequence[str]) -> list[pa.ChunkedArray]:
    with parquet.ParquetFile(path) as file:
        header = file.schema_arrow.names
        names = [header[place] for place in _choose(header, label_columns)]
        return file.read(names).select(names).columns


def _find_header(text: str, known: set[str]) -> _Header:
    """The line and the separator that give the most known column names. Titles may stand above it."""
    candidates = [
        _Header(number, line.end(), separator, next(csv.reader([row], delimiter=separator, skipinitialspace=True)))
        for number, line in enumerate(islice(_LINE.finditer(text), _HEADER_WITHIN), 1)
        for row in [line[0][: csv.field_size_limit()]]
        for separator in _SEPARATORS
    ]
    return max(candidates, key=lambda header: len(known.intersection(map(_plain, header.cells))))


def _read_delimited(path: Path, label_columns: Sequence[str]) -> list[pa.ChunkedArray]:
    text = read_text(path)
    header = _find_header(text, {*label_columns, *ID_COLUMNS})
    wanted = [str(place) for place in _choose(header.cells, label_columns)]
    ragged = []

    def note(row: arrow_csv.InvalidRow) -> str:
        if row.text.replace(header.separator, "").strip():
            ragged.append(row)
        return "skip"

    table = arrow_csv.read_csv(
        io.BytesIO(f"{text[header.end :]}\n".encode()),
        arrow_csv.ReadOptions(column_names=[str(place) for place in range(len(header.cells))], use_threads=False),
        arrow_csv.ParseOptions(delimiter=header.separator, newlines_in_values=True, invalid_row_handler=note),
        arrow_csv.ConvertOptions(include_columns=wanted, column_types=dict.fromkeys(wanted, pa.string())),
    )
    if ragged:
        raise InputError(
            f"row {ragged[0].number:,} below the header (line {header.line}) has {ragged[0].actual_columns} cells, not "
            f"{len(header.cells)}. Remove it if it is a note, and quote any text that holds {header.separator!r}."
        )
    return [unescape_formulas(column) for column in table.columns]
