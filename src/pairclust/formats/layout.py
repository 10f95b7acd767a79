"""The separator, the header and the first row of a delimited file, from its beginning."""

import csv
import io
import re
from collections import Counter
from itertools import islice, pairwise
from typing import NamedTuple

from pairclust.formats.codes import MISSING
from pairclust.formats.headers import KNOWN, plain

# Commas come last, since they are also decimal marks, and stand inside vectors.
_SEPARATORS = "\t;|,"
NO_SEPARATOR = "\x1f"
_HEADER_WITHIN = 30  # rows
_NUMBER = r"[-+\u2212]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d+)?"
_ONE_NUMBER = re.compile(_NUMBER)
_VECTOR = re.compile(
    rf"(?:array\(|tensor\()?[\[{{][\[\s]*(?:np\.\w+\()?['\"]?{_NUMBER}"  # [1, {1, [[1, array([1, [np.float32(1
    rf"|\(\s*{_NUMBER}\s*,"  # a tuple
    rf"|(?:{_NUMBER}[,;\s]+){{4}}\S"  # five bare numbers or more
)
# A line of numbers with spaces between them, as numpy.savetxt writes it, perhaps after an id and a label.
_SPACED = re.compile(rf"(?:^|\r) *(?:[^\s\"(\[{{]+ +){{0,2}}(?:{_NUMBER} +){{4}}\S", re.MULTILINE)
_BRACKETS = re.compile(r"\[[^\[\]\"\n]*\]|\{[^{}\"\n]*\}")
# What psql, MySQL and Markdown print around the rows.
DECORATION = re.compile(
    r"[-+=|:\s]*---[-+=|:\s]*|```\w*|\s*\(\d+ rows?\)\s*|\d+ rows? in set.*|COPY \d+|\\\.|Time: .* ms.*"
)


class Row(NamedTuple):
    cells: list[str]
    line: int  # the last one that it takes up, from 1
    start: int  # in the text


class Layout(NamedTuple):
    separator: str
    header: Row | None
    rows: list[Row]  # the first ones below the header


def is_number(cell: str) -> bool:
    return bool(_ONE_NUMBER.fullmatch(cell.strip()))


def is_quantity(cell: str) -> bool:
    """A number that is not written as a code is, such as `007`."""
    return is_number(cell) and not re.match(r"\s*0\d", cell)


def is_vector(cell: str) -> bool:
    return bool(_VECTOR.match(cell.lstrip()))


def find_layout(text: str, most_rows: int) -> Layout:
    separator = _find_separator(text)
    rows = _split(text, separator, most_rows)
    if not rows:
        return Layout(separator, None, [])
    width = _usual_width(rows)[0]
    top = rows[:_HEADER_WITHIN]
    named = [row for row in top if _could_be_header(row.cells) and (width == 1 or not _is_title(row.cells))]
    header = max(named, key=_known_names, default=None)
    if header is None or not _known_names(header):
        first = next((at for at, row in enumerate(top) if _starts_table(row.cells, width)), 0)
        if not _is_header(rows[first].cells, rows[first + 1 :]):
            while first and _is_bare_id(rows[first - 1].cells, width):
                first -= 1
            return Layout(separator, None, rows[first:])
        header = rows[first]
    return Layout(separator, header, rows[rows.index(header) + 1 :])


def is_padded(text: str, row: Row, separator: str) -> bool:
    """Whether the spaces around the cells are only there to line them up, or follow every separator."""
    line = re.split(r"[\r\n]", text[row.start :], maxsplit=1)[0]
    return separator == "|" or line.count(f"{separator} ") == line.count(separator) > 0


def _split(text: str, separator: str, most_rows: int) -> list[Row]:
    """The first rows that hold anything."""
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    lines, rows, start = io.StringIO(text, newline=""), [], 0
    reader = csv.reader(iter(lines.readline, ""), delimiter=separator, skipinitialspace=True)
    for cells in reader:
        if separator == " ":
            cells = [cell for cell in cells if cell]
        if any(cell.strip() for cell in cells) and not DECORATION.fullmatch(separator.join(cells)):
            rows.append(Row(cells, reader.line_num, start))
        start = lines.tell()
        if len(rows) == most_rows:
            break
    return rows


def _find_separator(text: str) -> str:
    """The one that gives the most known column names, and then the most rows of one width."""
    text = _BRACKETS.sub("[0]", text)

    def merit(separator: str) -> tuple[int, int]:
        rows = _split(text, separator, 2 * _HEADER_WITHIN)
        width, count = _usual_width(rows)
        names = max((_known_names(row) for row in islice(rows, _HEADER_WITHIN) if len(row.cells) > 1), default=0)
        return names, count if width > 1 else 0

    merits = {separator: merit(separator) for separator in _SEPARATORS if separator in text}
    best = max(merits, key=merits.__getitem__, default=NO_SEPARATOR)
    if any(merits.get(best, ())):
        return best
    return " " if _SPACED.search(text) else NO_SEPARATOR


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
    counted = all(map(str.isdigit, numbers)) and all(int(b) - int(a) == 1 for a, b in pairwise(numbers))
    return counted and not any(map(is_vector, cells))


def _starts_table(cells: list[str], width: int) -> bool:
    if any(map(is_vector, cells)) or 2 * sum(map(is_number, cells)) > max(len(cells), 3):
        return True  # even if it is too short, so that a damaged first row is refused and not taken for a title
    return len(cells) == width and (width == 1 or not _is_title(cells))


def _is_header(cells: list[str], below: list[Row]) -> bool:
    """A first row with no known name is a header if it names every column that is in use, but for an index."""
    used = [at for at in range(len(cells)) if any(row.cells[at : at + 1] not in ([], [""]) for row in below)]
    unnamed = [at for at in used if MISSING.fullmatch(cells[at].strip())]
    names_any = unnamed != (used or None) or _filled(cells) > 1  # the first rows may have only an index
    return _could_be_header(cells) and unnamed == used[: len(unnamed)] and names_any


def _is_bare_id(cells: list[str], width: int) -> bool:
    """A row with an id and no embedding looks like a title, except that an id is one word."""
    return len(cells) == width and len(cells[0].split()) == 1 and any(map(str.isdigit, cells[0]))
