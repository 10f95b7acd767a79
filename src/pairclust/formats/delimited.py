"""CSV and TSV files, and the tables that database clients print. Their first rows give the layout, and Arrow parses."""

import codecs
import csv
import io
import re
import weakref
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from itertools import pairwise
from threading import Event
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from pairclust.errors import InputError
from pairclust.formats import columns
from pairclust.formats.codes import MISSING
from pairclust.formats.columns import NUMBER, Batches, Table, is_number, is_vector, text_array, to_arrow, to_numbers
from pairclust.formats.files import Source, decode
from pairclust.formats.roles import KNOWN, plain

_BLOCK = 2**22  # bytes, and so the longest row
_GLANCE = 2**18  # bytes, that show the separator
_HEADER_WITHIN = 30  # rows
_FEWEST_NUMBERS = 4  # in a header of numbers, for it not to be a row of whole numbers
_SEPARATORS = "\t;|,"  # commas come last, since they are also decimal marks, and stand inside vectors
_NO_SEPARATOR = "\x1f"
# A line of numbers with spaces between them, as numpy.savetxt writes it, perhaps after an id and a label.
_SPACED = re.compile(rf"(?:^|\r) *(?:[^\s\"(\[{{]+ +){{0,2}}(?:{NUMBER} +){{4}}\S", re.MULTILINE)
# Quoted text, which is passed over, or else a vector in brackets, as `print` and f-strings write it.
_BARE_VECTOR = re.compile(
    rb'"[^"]*"|:? *((?:array\(|tensor\()?[\[{]+\s*(?:np\.|[-+.\d])[^\[\]{}"]*[\]}]+(?:(?:,\s*dtype=[\w.]+)?\))?)'
)
# What psql, MySQL and Markdown print around the rows.
_DECORATION = re.compile(
    r"[-+=|:\s]*---[-+=|:\s]*|```\w*|\s*\(\d+ rows?\)\s*|\d+ rows? in set.*|COPY \d+|\\\.|Time: .* ms.*"
)


class Row(NamedTuple):
    cells: list[str]
    line: int  # the last one that it takes up, from 1
    start: int  # in the text


class Layout(NamedTuple):
    separator: str
    header: Row | None
    width: int
    start: int  # the first byte below the header
    padded: bool  # the spaces around the cells are only there to line them up, or follow every separator


def open_delimited(source: Source, separator: str | None = None) -> Table:
    with source() as file:
        head = file.read(_BLOCK)
    if len(head) == _BLOCK and not (head := head[: max(head.rfind(b"\n"), head.rfind(b"\r")) + 1]):
        raise InputError(f"line 1 is longer than the limit of {_BLOCK:,} bytes. Write one face a line.")
    text = decode(head)
    if separator is None:
        top = head[: head.find(b"\n", _GLANCE) + 1 or None]
        bracketed = b"[" in top or b"{" in top
        separator = _find_separator(
            decode(_BARE_VECTOR.sub(lambda at: b"[0]" if at[1] else at[0], top) if bracketed else top)
        )
        if bracketed and _has_bare_vectors(top, separator):
            return open_delimited(*_with_quoted_vectors(source, separator))
    header, rows = _find_header(_split(text, separator, columns.SAMPLE_ROWS))
    if (first := header or next(iter(rows), None)) is None:
        raise InputError("the file holds no rows. Export it again.")
    start = len(text[: rows[0].start if rows else None].encode()) + 3 * head.startswith(codecs.BOM_UTF8)
    start -= _empty_rows_before(head[:start], separator, header is not None)
    line = re.split(r"[\r\n]", text[first.start :], maxsplit=1)[0]
    padded = separator == "|" or line.count(f"{separator} ") == line.count(separator) > 0
    layout = Layout(separator, header, len(first.cells), start, padded)
    whole = [row.cells for row in rows if len(row.cells) == layout.width]
    if rows and not whole:
        raise _ragged(layout, 1, len(rows[0].cells))
    return Table(
        [cell.strip() or f"Unnamed: {at}" if header else str(at + 1) for at, cell in enumerate(first.cells)],
        [text_array([cells[at] for cells in whole]) for at in range(layout.width)],
        partial(_batches, source, layout),
        partial(_count_lines, source),
        headed=header is not None,
        delimited=True,
    )


def _has_bare_vectors(head: bytes, separator: str) -> bool:
    """Whether a vector would fall apart into cells or lines, or has only a space between it and its id."""
    for at in _BARE_VECTOR.finditer(head):
        if at[1] and len(at[1]) > 8 * (separator == _NO_SEPARATOR):
            after_id = separator == _NO_SEPARATOR and head[at.start() - 1 : at.start()].strip(b"\r\n\xbf")
            if after_id or b"\n" in at[1] or separator.encode() in at[1]:
                return True
    return False


def _with_quoted_vectors(source: Source, separator: str) -> tuple[Source, str]:
    with source() as file, pa.BufferOutputStream() as quoted:
        text = _BARE_VECTOR.sub(lambda at: b'\0"%s"' % at[1] if at[1] else at[0], file.read())
        text = re.sub(rb'(?<=[^\r\n\xbf])\0(?=")', b"\t" if separator == _NO_SEPARATOR else b"", text)
        quoted.write(text.replace(b'\0"', b'"'))
        return partial(pa.BufferReader, quoted.getvalue()), separator.replace(_NO_SEPARATOR, "\t")


def _find_separator(text: str) -> str:
    """The one that gives the most known column names, and then the most rows of one width."""

    def merit(separator: str) -> tuple[int, int]:
        rows = _split(text, separator, 2 * _HEADER_WITHIN)
        width, count = _usual_width(rows)
        names = max((_known_names(row) for row in rows[:_HEADER_WITHIN] if len(row.cells) > 1), default=0)
        return names, count if width > 1 else 0

    merits = {separator: merit(separator) for separator in _SEPARATORS if separator in text}
    best = max(merits, key=merits.__getitem__, default=_NO_SEPARATOR)
    return best if any(merits.get(best, ())) else " " if _SPACED.search(text) else _NO_SEPARATOR


def _split(text: str, separator: str, most_rows: int) -> list[Row]:
    """The first rows that hold anything."""
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    lines, rows, start = io.StringIO(text, newline=""), list[Row](), 0
    reader = csv.reader(iter(lines.readline, ""), delimiter=separator, skipinitialspace=True)
    while len(rows) < most_rows and (cells := next(reader, None)) is not None:
        cells = [cell for cell in cells if cell or separator != " "]
        if _filled(cells) and not _DECORATION.fullmatch(separator.join(cells)):
            rows.append(Row(cells, reader.line_num, start))
        start = lines.tell()
    return rows


def _find_header(rows: list[Row]) -> tuple[Row | None, list[Row]]:
    """The header if there is one, and the rows below it. Any above it are titles."""
    width, top = _usual_width(rows)[0], rows[:_HEADER_WITHIN]
    named = [row for row in top if _could_be_header(row.cells) and (width == 1 or not _is_title(row.cells))]
    header = max(named, key=_known_names, default=None)
    if rows and (header is None or not _known_names(header)):
        first = next((at for at, row in enumerate(top) if _starts_table(row.cells, width)), 0)
        if not _is_header(rows[first].cells, [row.cells for row in rows[first + 1 :] if len(row.cells) == width]):
            # A row with an id and no embedding looks like a title, except that an id is one word.
            while first and len(above := rows[first - 1].cells) == width and re.fullmatch(r"\S*\d\S*", above[0]):
                first -= 1
            return None, rows[first:]
        header = rows[first]
    return header, rows[rows.index(header) + 1 :] if header else []


def _usual_width(rows: list[Row]) -> tuple[int, int]:
    """The commonest number of cells, and how many rows have it. Titles may outnumber the rows of a short table."""
    counts = Counter(len(row.cells) for row in rows)
    return max(counts.items(), key=lambda item: (item[1] > 1 and item[0] > 1, item[1], item[0]), default=(0, 0))


def _known_names(row: Row) -> int:
    return len(KNOWN.intersection(plain(cell) for cell in row.cells if len(cell) < 40 and not is_number(cell)))


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _is_title(cells: list[str]) -> bool:
    """A spreadsheet pads a title with empty cells."""
    return not _filled(cells[1:]) or 4 * _filled(cells) < len(cells)


def _could_be_header(cells: list[str]) -> bool:
    """The only numbers in a header are those that pandas gives to columns: 0, 1, 2 and so on."""
    numbers = [cell.strip() for cell in cells if is_number(cell)]
    counted = all(map(str.isdecimal, numbers)) and all(int(b) - int(a) == 1 for a, b in pairwise(numbers))
    return counted and not any(map(is_vector, cells))


def _starts_table(cells: list[str], width: int) -> bool:
    if any(map(is_vector, cells)) or 2 * sum(map(is_number, cells)) > max(len(cells), 3):
        return True  # even if it is too short, so that a damaged first row is refused and not taken for a title
    return len(cells) == width and (width == 1 or not _is_title(cells))


def _is_header(cells: list[str], below: list[list[str]]) -> bool:
    """A first row with no known name is a header if it names every column in use but an index, and is unlike them."""
    others = list(zip(*(row for row in below if row != cells), strict=True))
    used = [at for at, column in enumerate(others[: len(cells)]) if any(column)]
    unnamed = [at for at in used if MISSING.fullmatch(cells[at].strip())]
    names_any = unnamed != (used or None) or _filled(cells) > 1  # the first rows may have only an index
    numbered = sum(map(is_number, cells)) >= _FEWEST_NUMBERS or bool(unnamed)
    like = not numbered and any(_form(cells[at]) in map(_form, others[at]) for at in used)
    return _could_be_header(cells) and unnamed == used[: len(unnamed)] and names_any and not like


def _form(cell: str) -> str:
    """What the cells of one column share: the ending of a file's name, or the text around the digits."""
    return re.sub(r".*(?=\.[a-z]\w{2,3}$)|\d+", "0", cell[:200].strip().lower())


def _empty_rows_before(above: bytes, separator: str, headed: bool) -> int:
    """The bytes of the rows of empty cells just above the first filled one: each may be a face with no embedding."""
    kept = above.rstrip(b'"\r\n' + separator.encode())
    if not kept.removeprefix(codecs.BOM_UTF8):
        return len(above) - len(kept)
    return sum(map(len, above[len(kept) :].splitlines(keepends=True)[1:])) if headed else 0


def _count_lines(source: Source) -> int:
    with source() as file:
        return 1 + sum(block.count(b"\n") or block.count(b"\r") for block in iter(partial(file.read, 2**20), b""))


def _batches(source: Source, layout: Layout, places: Sequence[int]) -> Batches:
    names = [layout.header.cells[at].strip() for at in places] if layout.header else None
    with closing((_spaced if layout.separator == " " else _separated)(source, layout, places)) as batches:
        for batch in batches:
            cells = [pc.ascii_trim(column, " ") for column in batch] if layout.padded else batch
            yield _without_header(cells, names) if names else cells


def _without_header(batch: list[pa.Array], names: Sequence[str]) -> list[pa.Array]:
    """Files that were joined repeat their header, and `0,1,2` would pass for a face."""
    same = np.full(len(batch[0]), len(names) >= _FEWEST_NUMBERS or not all(map(is_number, names)))
    for column, name in zip(batch, names, strict=True):
        same &= to_numbers(pc.equal(column, text_array([name])[0]))
        if not same.any():
            return batch
    return [column.take(to_arrow(np.flatnonzero(~same))) for column in batch]


def _spaced(source: Source, layout: Layout, places: Sequence[int]) -> Batches:
    """Any run of spaces separates two cells, which Arrow's parser cannot be told."""
    done = 0
    with closing(_separated(source, layout._replace(separator=_NO_SEPARATOR, width=1), [0])) as batches:
        for (lines,) in batches:
            trimmed = pc.ascii_trim_whitespace(lines)
            rows = pc.ascii_split_whitespace(trimmed)
            counts, filled = to_numbers(pc.list_value_length(rows)), to_numbers(pc.binary_length(trimmed)) > 0
            for row in np.flatnonzero(filled & (counts != layout.width))[:1]:
                raise _ragged(layout, done + row + 1, counts[row])
            cells, starts = rows.flatten(), (np.cumsum(counts) - counts)[filled]
            done += len(lines)
            yield [cells.take(to_arrow(starts + place)) for place in places]


def _separated(source: Source, layout: Layout, places: Sequence[int]) -> Batches:
    """Every cell comes as text, so that `007` stays as it is and a bad number can be traced to its row."""
    ragged: list[pa.csv.InvalidRow] = []
    names, wanted, released, file = list(map(str, range(layout.width))), list(map(str, places)), Event(), source()
    if file.seek(layout.start) == file.size():
        return
    try:
        for batch in pa.csv.open_csv(
            file,
            pa.csv.ReadOptions(column_names=names, block_size=_BLOCK, use_threads=False),
            _parsing(layout.separator, ragged, released),
            pa.csv.ConvertOptions(include_columns=wanted, column_types=dict.fromkeys(wanted, pa.string())),
        ):
            if layout.width == 1:  # where a footer has the width of a row
                batch = batch.filter(pc.invert(pc.match_substring_regex(batch[0], f"^(?:{_DECORATION.pattern})$")))
            yield batch.columns
    except pa.ArrowInvalid:
        if ragged:
            raise _ragged(layout, ragged[0].number, ragged[0].actual_columns) from None
        for number, line in enumerate(io.BufferedReader(source()), 1):
            decode(line, number)
        raise
    finally:
        # Arrow reads ahead in a thread, which aborts the process if it lets go of our handler while Python exits.
        released.wait(timeout=2)


def _parsing(separator: str, ragged: list[pa.csv.InvalidRow], released: Event) -> pa.csv.ParseOptions:
    """Skip rules, footers and short empty rows, and stop at any other row of the wrong width."""

    def handle(row: pa.csv.InvalidRow) -> str:
        if not row.text.replace(separator, "").strip() or _DECORATION.fullmatch(row.text):
            return "skip"
        ragged.append(row)
        return "error"

    weakref.finalize(handle, released.set)
    return pa.csv.ParseOptions(delimiter=separator, newlines_in_values=True, invalid_row_handler=handle)


def _ragged(layout: Layout, row: int, cells: int) -> InputError:
    where = f" below the header (line {layout.header.line})" if layout.header else ""
    return InputError(
        f"row {row:,}{where} has {cells:,} cells, not {layout.width:,}. Remove it if it is a note, export again if it "
        f"is cut short, and quote any text or vector that holds {layout.separator!r}."
    )
