"""JSON, whole or a line a face, and Python's own lists, dicts and DataFrames, as tables."""

import codecs
import io
import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.json

from pairclust.errors import InputError
from pairclust.formats.codes import as_array
from pairclust.formats.columns import Table, text_array
from pairclust.formats.files import Source, decode
from pairclust.formats.roles import KNOWN, VECTOR_NAMES, is_index, plain

_BLOCK = 2**20  # bytes; a longer line goes the slower way
_FILE_NAME = re.compile(r".+\.[a-zA-Z]\w{2,3}")
type Columns = dict[str, Sequence[Any]] | list[Sequence[Any]]  # with or without names


def open_json(source: Source) -> Table:
    with io.BufferedReader(source()) as file:
        head = b"".join(file.readlines(2**18)) + file.readline()
        first, _, rest = decode(head).lstrip().partition("\n")
        if not rest.strip() or not _is_json(first):
            return table_of(_parsed(decode(head + file.read())))
        with suppress(pa.ArrowException):  # Arrow is quicker, but takes only objects with the same keys and types
            return Table.of(_regular_lines(source, head))
        lines = enumerate(decode(head + file.read()).split("\n"), 1)
    return table_of([_parsed(line, number) for number, line in lines if line.strip()])


def _is_json(text: str) -> bool:
    with suppress(InputError):
        _parsed(text)
        return True
    return False


def _parsed(text: str, line: int | None = None) -> Any:
    try:
        return json.loads(text, strict=False, object_pairs_hook=_distinct)
    except json.JSONDecodeError as error:
        raise InputError(f"line {line or error.lineno:,} is not valid JSON ({error.msg}). Export it again.") from None
    except RecursionError:
        raise InputError("the JSON is nested too deeply. Write a list with one object a face.") from None


def _distinct(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        repeated = next(key for (key, _), kept in zip(pairs, [*found, None], strict=False) if key != kept)
        raise InputError(f"the key {repeated[:40]!r} stands twice in one object, which would lose a value. Rename one.")
    return found


def _regular_lines(source: Source, head: bytes) -> pa.Table:
    def settled(kind: pa.DataType) -> pa.DataType:
        text = pa.types.is_timestamp(kind) or pa.types.is_null(kind)  # an id may look like a date
        return pa.string() if text else pa.list_(pa.float32()) if kind == pa.list_(pa.float64()) else kind

    options, file = pa.json.ReadOptions(use_threads=False, block_size=_BLOCK), source()
    sample = pa.json.read_json(pa.BufferReader(head.removeprefix(codecs.BOM_UTF8)), options)
    schema = pa.schema({field.name: settled(field.type) for field in sample.schema})
    file.seek(3 * head.startswith(codecs.BOM_UTF8))
    return pa.json.read_json(file, options, pa.json.ParseOptions(schema, unexpected_field_behavior="error"))


def table_of(document: Any) -> Table:
    """A DataFrame, an Arrow table, or lists and dicts in any of the layouts that JSON documents have."""
    if hasattr(document, "iloc"):
        frame = document.to_frame() if document.ndim == 1 else document
        levels = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
        pairs = [*((level.name or "index", level) for level in levels if level.name not in frame), *frame.items()]
        return Table.of(pa.table([_column(cells) for _, cells in pairs], [str(name) for name, _ in pairs]))
    if hasattr(document, "__arrow_c_stream__"):
        return Table.of(pa.table(document))
    columns = _of_mapping(document) if isinstance(document, Mapping) else _of_rows(document)
    names = list(map(str, columns if isinstance(columns, dict) else range(1, len(columns) + 1)))
    cells = [_column(column) for column in (columns.values() if isinstance(columns, dict) else columns)]
    if len(set(map(len, cells))) != 1:
        raise InputError("it holds no rows, or lists of different lengths. Write a list with one object a face.")
    return Table.of(pa.table(cells, names), headed=isinstance(columns, dict))


def _column(cells: Any) -> pa.Array:
    """Cells of several types become text, as they would in a CSV file."""
    with suppress(pa.ArrowException, OverflowError, UnicodeError, TypeError):
        return pa.chunked_array(pa.array(cells, from_pandas=True))
    cells = [as_array(cell).squeeze().tolist() if hasattr(cell, "shape") else cell for cell in cells]
    with suppress(pa.ArrowException, OverflowError, UnicodeError):
        return pa.array(cells, from_pandas=True)
    return text_array(["" if cell is None else str(cell) for cell in cells], exact=True)


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0


def _first(values: Any) -> Any:
    """The first of a list's values that is not empty."""
    return next((value for value in values if value is not None and not (_is_list(value) and not len(value))), None)


def _of_rows(rows: Any) -> Columns:
    if not _is_list(rows):
        raise InputError(f"the embeddings are one {type(rows).__name__}. Give a matrix, or a table with a row a face.")
    first = _first(rows)
    if isinstance(first, Mapping):
        return _of_records(rows)
    if not isinstance(first, list | tuple):
        return {"embedding": rows} if _is_list(first) else [rows]
    if isinstance(first[0], Mapping) and all(map(_is_list, rows)):  # DeepFace gives a list for each photo
        return _of_groups(dict(enumerate(rows)))
    mixed = any(isinstance(cell, str) for cell in first) or len(set(map(_is_list, first))) > 1
    if mixed and all(_is_list(row) and len(row) == len(first) for row in rows):
        return list(zip(*rows, strict=True))
    return {"embedding": rows}


def _of_records(rows: Sequence[Any]) -> dict[str, Sequence[Any]]:
    if not all(isinstance(row, Mapping | None) for row in rows):
        raise InputError("some rows are objects, and some are not. Write a list with one object a face.")
    names = {name: None for row in rows for name in row or ()}
    return {name: [row.get(name) if row else None for row in rows] for name in names}


def _of_groups(groups: Mapping[Any, Any]) -> Columns:
    """Each person, or each photo, has a list of faces."""
    keys, columns = [key for key, faces in groups.items() for _ in faces or ()], {}
    if isinstance(found := _of_rows([face for faces in groups.values() for face in faces or ()]), dict):
        columns = found
    role = "label" if all(isinstance(key, str) and not _FILE_NAME.fullmatch(key) for key in keys) else "photo"
    return {role: keys} | columns if isinstance(keys[0], str) else columns


def _of_mapping(document: Mapping[Any, Any]) -> Columns:
    if {"columns", "data"} <= document.keys() and _is_list(document["columns"]):  # pandas' "split"
        rows = [dict(zip(document["columns"], row, strict=False)) for row in document["data"]]
        return ({"index": document["index"]} if "index" in document else {}) | _of_records(rows)
    nested = {key: value for key, value in document.items() if _is_list(value) or isinstance(value, Mapping)}
    firsts = {key: _first(value.values() if isinstance(value, Mapping) else value) for key, value in nested.items()}
    known = {plain(str(key)): key for key in document if plain(str(key)) in KNOWN}
    numbers = {key for key, first in firsts.items() if _is_list(nested[key]) and isinstance(first, float | int)}
    if any(known.get(name) in numbers for name in VECTOR_NAMES) or (known and not nested):
        return _of_rows([document])  # a single face
    forms = {(_is_list(nested[key]), _form(first)) for key, first in firsts.items() if first is not None}
    alike = not known and all(key in nested or value is None for key, value in document.items())
    if not nested or (alike and forms == {(True, "number")}):
        counted = all(key == str(row) for row, key in enumerate(document))
        return {
            "index" if counted else "id": list(document),
            "embedding" if nested else "label": list(document.values()),
        }
    if alike and len(document) > 1 and len(forms) == 1 and forms.isdisjoint([(True, "text")]) and min(forms)[0]:
        return _of_groups(document)
    main = max(nested, key=lambda key: len(nested[key]) * (len(firsts[key]) if hasattr(firsts[key], "__len__") else 1))
    if not _is_list(nested[main]):
        return _of_objects(nested, nested[main])
    # Lists of another length describe the file and not its faces, unless their names say otherwise.
    lists = {key: cells for key, cells in nested.items() if _is_list(cells)}
    lists = {key: cells for key, cells in lists.items() if len(cells) == len(nested[main]) or _is_role(key)}
    return _of_rows(nested[main]) if len(lists) == 1 else lists


def _form(value: Any) -> str:
    if _is_list(value):
        return f"list of {len(value)}"
    return "object" if isinstance(value, Mapping) else "text" if isinstance(value, str) else "number"


def _is_role(key: Any) -> bool:
    return plain(str(key)) in KNOWN or is_index(str(key))


def _of_objects(objects: Mapping[Any, Any], main: Mapping[Any, Any]) -> Columns:
    """An object a face under its id, an object a column as pandas writes by default, or one wrapped document."""
    peers = {key: value for key, value in objects.items() if isinstance(value, Mapping) and value.keys() & main.keys()}
    mixed = len({_is_list(value) for value in main.values() if value is not None}) > 1
    if len(peers) == 1:
        return _of_mapping(main)
    if any(map(_is_role, main)) or (not any(map(_is_role, peers)) and (mixed or len(main) == 1)):
        return {"index": list(peers)} | _of_records(list(peers.values()))
    rows = list({row: None for column in peers.values() for row in column})
    return {"index": rows} | {key: [column.get(row) for row in rows] for key, column in peers.items()}
