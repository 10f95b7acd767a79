"""JSON Lines: an object, or a bare vector, on each line."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from pairclust.errors import InputError
from pairclust.formats.columns import SAMPLE_ROWS, Batches, Table, text_array
from pairclust.formats.files import decode

_BLOCK = 2**22  # bytes
_KEY = re.compile(r'"([^"]*)"\s*:')
_ARRAY = re.compile(r'":\s*(\[[^"]*\])\s*(?=,\s*"|\}\s*$)')
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str, strict=False)
_REMEDY = "Write one object a line, as pandas does with to_json(orient='records', lines=True)."


def open_json_lines(path: Path) -> Table:
    names, count = _survey(path)
    sample = _columns([_parse(*line) for line in islice(_lines(path), SAMPLE_ROWS)], names)
    return Table(names, sample, partial(_batches, path, names), lambda: count)


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    with path.open("rb", buffering=2**20) as file:
        for number, line in enumerate(file, 1):
            if text := decode(line, number).strip():
                yield number, text


def _survey(path: Path) -> tuple[list[str], int]:
    """Every key, since the first label may come on any line, and the number of rows."""
    names: dict[str, None] = {}
    seen, count = set(), 0
    for number, line in _lines(path):
        count += 1
        if (keys := tuple(_KEY.findall(line))) not in seen:
            seen.add(keys)
            names |= dict.fromkeys(_parse(number, line))
    if not names:
        raise InputError(f"the file holds no rows. {_REMEDY}")
    return list(names), count


def _parse(number: int, line: str) -> dict[str, Any]:
    """The line's values as text. Vectors are not parsed here, because Arrow does that several times as fast."""
    if line == "null" or (line.startswith("[") and line.endswith("]") and '"' not in line):
        return {"embedding": line}
    parts = _ARRAY.split(line)
    parts[1::2] = [f'":"{vector}"' for vector in parts[1::2]]
    for text in ("".join(parts), line):
        try:
            row = _DECODER.decode(text)
        except ValueError, RecursionError:
            continue
        if isinstance(row, dict) and not (row and all(isinstance(value, dict) for value in row.values())):
            return row
    raise InputError(f"line {number:,} is not one face as a JSON object. {_REMEDY}")


def _columns(rows: list[dict[str, Any]], names: Sequence[str]) -> list[pa.Array]:
    return [text_array(["" if (cell := row.get(name)) is None else str(cell) for row in rows]) for name in names]


def _batches(path: Path, names: Sequence[str], places: Sequence[int]) -> Batches:
    wanted, rows, size = [names[place] for place in places], [], 0
    for number, line in _lines(path):
        rows.append(_parse(number, line))
        size += len(line)
        if size > _BLOCK:
            yield _columns(rows, wanted)
            rows, size = [], 0
    yield _columns(rows, wanted)
