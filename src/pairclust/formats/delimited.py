"""CSV and TSV files, and the tables that database clients print."""

import codecs
import os
import weakref
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from threading import Event

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from pairclust.errors import InputError
from pairclust.formats.columns import SAMPLE_ROWS, Batches, Table, text_array, to_arrow, to_numbers
from pairclust.formats.files import decode
from pairclust.formats.layout import DECORATION, NO_SEPARATOR, Layout, find_layout, is_number, is_padded

_BLOCK = 2**22  # bytes, and so the longest row
_PATIENCE = 2  # seconds
_FEWEST_NUMBERS = 4  # in a header of numbers, for a row that equals it not to be a face


def open_delimited(path: Path) -> Table:
    with path.open("rb") as file:
        head = file.read(_BLOCK)
    if len(head) == _BLOCK:
        head = head[: max(head.rfind(b"\n"), head.rfind(b"\r")) + 1]
        if not head:
            raise InputError(f"line 1 is longer than the limit of {_BLOCK:,} bytes. Write one face a line.")
    text = decode(head)
    layout = find_layout(text, SAMPLE_ROWS)
    first = layout.header or next(iter(layout.rows), None)
    if first is None:
        raise InputError("the file holds no rows. Export it again.")
    width = len(first.cells)
    names = [cell.strip() or f"Unnamed: {place}" for place, cell in enumerate(first.cells)]
    rows = [row.cells for row in layout.rows if len(row.cells) == width]
    if layout.rows and not rows:
        raise _ragged(layout, 1, len(layout.rows[0].cells), width)
    start = len(text[: layout.rows[0].start if layout.rows else None].encode()) + 3 * head.startswith(codecs.BOM_UTF8)
    start -= _empty_rows_before(head, start, layout)
    return Table(
        names if layout.header else [str(place + 1) for place in range(width)],
        [text_array([cells[place] for cells in rows]) for place in range(width)],
        partial(_batches, path, layout, start, width, is_padded(text, first, layout.separator)),
        partial(_count_lines, path),
        headed=layout.header is not None,
        delimited=True,
    )


def _empty_rows_before(head: bytes, start: int, layout: Layout) -> int:
    """The bytes of the rows of empty cells just above the first filled one: each may be a face with no embedding."""
    above = head[:start]
    kept = above.rstrip(b'"\r\n' + layout.separator.encode())
    if not kept.removeprefix(codecs.BOM_UTF8):
        return start - len(kept)
    lines = above[len(kept) :].splitlines(keepends=True)
    return sum(map(len, lines[1:])) if layout.header else 0


def _count_lines(path: Path) -> int:
    with path.open("rb") as file:
        return 1 + sum(block.count(b"\n") or block.count(b"\r") for block in iter(partial(file.read, 2**20), b""))


def _batches(path: Path, layout: Layout, start: int, width: int, padded: bool, places: Sequence[int]) -> Batches:
    names = [layout.header.cells[at].strip() for at in places] if layout.header else None
    with closing((_spaced if layout.separator == " " else _separated)(path, layout, start, width, places)) as batches:
        for batch in batches:
            columns = [pc.ascii_trim(column, " ") for column in batch] if padded else batch
            yield _without_header(columns, names) if names else columns


def _without_header(columns: list[pa.Array], names: Sequence[str]) -> list[pa.Array]:
    """Files that were joined repeat their header, and `0,1,2` would pass for a face."""
    if len(names) < _FEWEST_NUMBERS and all(map(is_number, names)):
        return columns
    same = np.ones(len(columns[0]), bool)
    for column, name in zip(columns, names, strict=True):
        same &= to_numbers(pc.equal(column, text_array([name])[0]).cast(pa.uint8())) > 0
        if not same.any():
            return columns
    return [column.take(to_arrow(np.flatnonzero(~same))) for column in columns]


def _spaced(path: Path, layout: Layout, start: int, width: int, places: Sequence[int]) -> Batches:
    """Any run of spaces separates two cells, which Arrow's parser cannot be told."""
    done = 0
    with closing(_separated(path, layout._replace(separator=NO_SEPARATOR), start, 1, [0])) as batches:
        for (lines,) in batches:
            trimmed = pc.ascii_trim_whitespace(lines)
            rows = pc.ascii_split_whitespace(trimmed)
            counts = to_numbers(pc.list_value_length(rows))
            filled = to_numbers(pc.binary_length(trimmed)) > 0
            for row in np.flatnonzero(filled & (counts != width))[:1]:
                raise _ragged(layout, done + row + 1, counts[row], width)
            cells, starts = rows.flatten(), (np.cumsum(counts) - counts)[filled]
            done += len(lines)
            yield [cells.take(to_arrow(starts + place)) for place in places]


def _separated(path: Path, layout: Layout, start: int, width: int, places: Sequence[int]) -> Batches:
    """Every cell comes as text, so that `007` stays as it is and a bad number can be traced to its row."""
    if start == path.stat().st_size:
        return
    ragged: list[csv.InvalidRow] = []
    wanted, released = [str(place) for place in places], Event()
    file = pa.OSFile(os.fsencode(path))
    file.seek(start)
    try:
        for batch in csv.open_csv(
            file,
            csv.ReadOptions(column_names=list(map(str, range(width))), block_size=_BLOCK, use_threads=False),
            _parsing(layout.separator, ragged, released),
            csv.ConvertOptions(include_columns=wanted, column_types=dict.fromkeys(wanted, pa.string())),
        ):
            yield batch.columns if width > 1 else [_without_footer(batch.column(0))]
    except pa.ArrowInvalid:
        if ragged:
            raise _ragged(layout, ragged[0].number, ragged[0].actual_columns, width) from None
        with path.open("rb") as lines:
            for number, line in enumerate(lines, 1):
                decode(line, number)
        raise
    finally:
        # Arrow reads ahead in a thread, which aborts the process if it lets go of our handler while Python exits.
        released.wait(_PATIENCE)


def _parsing(separator: str, ragged: list[csv.InvalidRow], released: Event) -> csv.ParseOptions:
    """Skip rules, footers and short empty rows, and stop at any other row of the wrong width."""

    def handle(row: csv.InvalidRow) -> str:
        if not row.text.replace(separator, "").strip() or DECORATION.fullmatch(row.text):
            return "skip"
        ragged.append(row)
        return "error"

    weakref.finalize(handle, released.set)
    return csv.ParseOptions(delimiter=separator, newlines_in_values=True, invalid_row_handler=handle)


def _without_footer(column: pa.Array) -> pa.Array:
    """In a table of one column, a footer has the width of a row."""
    return column.filter(pc.invert(pc.match_substring_regex(column, f"^(?:{DECORATION.pattern})$")))


def _ragged(layout: Layout, row: int, cells: int, width: int) -> InputError:
    where = f" below the header (line {layout.header.line})" if layout.header else ""
    return InputError(
        f"row {row:,}{where} has {cells:,} cells, not {width:,}. Remove it if it is a note, export again if it is "
        f"cut short, and quote any text or vector that holds {layout.separator!r}."
    )
