"""Faces or labels from a Parquet, CSV, TSV or JSON Lines table."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from pairclust.errors import InputError
from pairclust.formats.codes import MISSING
from pairclust.formats.columns import Table, is_text, to_numbers, to_texts, unescape_formulas
from pairclust.formats.dimensions import find_dimensions
from pairclust.formats.files import JSON_SUFFIXES
from pairclust.formats.gaps import Gaps, face_rows, without_gaps
from pairclust.formats.headers import TRUE_COLUMNS, plain
from pairclust.formats.layout import is_number, is_quantity
from pairclust.formats.places import PLACE_COLUMNS
from pairclust.formats.roles import find_roles
from pairclust.formats.stacking import Stack
from pairclust.formats.strangers import refuse_strangers
from pairclust.formats.vectors import BadCell, read_matrix
from pairclust.settings import Reading

_NUMERIC = (*PLACE_COLUMNS[1:], "confidence")
_SUMMARIES = ("total", "totals", "grandtotal", "sum", "mean", "average")
_GLANCE = 20  # rows, to see whether another column holds the ids
_LONGEST = 4096  # characters in an id, a label or a path


def read_face_table(path: Path, reading: Reading) -> dict[str, Any]:
    """The arrays that an .npz of the same faces would hold."""
    with _opened(path) as table:
        roles = find_roles(table, reading, TRUE_COLUMNS, ("photos", *PLACE_COLUMNS))
        named = {place for role, place in roles.items() if role != "key"}
        dimensions = find_dimensions(table, reading.embedding_columns, named)
        roles = {role: place for role, place in roles.items() if place not in dimensions}
        stack = Stack(table.most_rows())
        parts = _gather(table, roles, dimensions, stack)
    filled = stack.filled()
    kept = filled | _in_use(table, parts, len(filled))
    parts = _settle_ids(table, parts, kept)
    if not filled.any():
        raise InputError("no row holds an embedding. Export the faces again.")
    embeddings = stack.matrix()
    if len(dimensions) > 1 and not reading.embedding_columns:
        refuse_strangers(table, dimensions, embeddings)
    if "ids" in parts:
        _refuse_blanks(parts["ids"])
    empty = np.flatnonzero(~filled[kept])
    gaps = Gaps(empty, parts["ids"][empty] if "ids" in parts else None) if len(empty) else None
    parts = {role: without_gaps(values, gaps) for role, values in parts.items()}
    if gaps:  # later checks would count the rows without the gaps
        _check_rows(embeddings, face_rows(len(embeddings), gaps))
    return {**parts, "embeddings": embeddings, "gaps": gaps, "embedder": table.embedder}


def read_label_table(path: Path, columns: Sequence[str], reading: Reading, extras: Sequence[str]) -> dict[str, Any]:
    """The labels, any ids and `extras`, and the first cells of `others` that hold text. No embedding is parsed."""
    with _opened(path) as table:
        roles = find_roles(table, reading, columns, extras)
        if "labels" not in roles:
            other = "name it with --label-column" if columns == TRUE_COLUMNS else "run `pairclust cluster` first"
            raise InputError(f"no header names the labels. Call their column one of {', '.join(columns)}, or {other}.")
        if "key" in roles and any(is_number(cell) and not cell.isdigit() for cell in to_texts(table.sample[0])):
            del roles["key"]  # the first dimension
        parts = _gather(table, roles)
    glances = {
        name: to_texts(cells[:_GLANCE]) for name, cells in zip(table.names, table.sample, strict=True) if is_text(cells)
    }
    others = {name: cells for name, cells in glances.items() if not (reading.id_column or all(map(is_number, cells)))}
    return _settle_ids(table, parts, _in_use(table, parts, len(parts["labels"]))) | {"others": others}


@contextmanager
def _opened(path: Path) -> Iterator[Table]:
    try:
        yield _open(path)
    except BadCell as bad:
        raise InputError(f"row {bad.row:,} (counting from 0) {bad}") from None
    except (pa.ArrowException, UnicodeError) as error:
        raise InputError(f"the table cannot be read ({' '.join(str(error).split())[:200]}). Export it again.") from None


def _open(path: Path) -> Table:
    suffix = path.suffix.lower()
    if suffix == ".parquet":
        from pairclust.formats.parquet import open_parquet

        return open_parquet(path)
    if suffix in JSON_SUFFIXES:
        from pairclust.formats.json_lines import open_json_lines

        return open_json_lines(path)
    from pairclust.formats.delimited import open_delimited

    return open_delimited(path)


def _gather(
    table: Table, roles: Mapping[str, int], dimensions: Sequence[int] = (), stack: Stack | None = None
) -> dict[str, np.ndarray]:
    """One pass over the table, which gives each role's column and puts the embeddings on `stack`."""
    places = list(dict.fromkeys(roles.values()))
    pieces: list[list[pa.Array]] = [[] for _ in places]
    # The next batch is read while this one is turned into numbers.
    with closing(table.batches([*places, *dimensions])) as batches, ThreadPoolExecutor(1) as reader:
        coming = reader.submit(next, batches, None)
        while batch := coming.result():
            coming = reader.submit(next, batches, None)
            for column, cells in zip(pieces, batch, strict=False):
                column.append(cells)
            if stack:
                stack.add(batch[len(places) :])
    return {role: _column(table, role, pieces[places.index(place)]) for role, place in roles.items()}


def _column(table: Table, role: str, pieces: list[pa.Array]) -> np.ndarray:
    column = pa.concat_arrays(pieces) if pieces else pa.nulls(0)
    if role in _NUMERIC:
        try:
            return read_matrix([column])[:, 0]
        except BadCell as bad:
            raise BadCell(bad.row, f"has no number in the column {role}. Correct it, or leave it empty.") from None
    if pa.types.is_integer(column.type) and not column.null_count:
        return to_numbers(column)
    texts = to_texts(unescape_formulas(column) if table.delimited and pieces else column)
    longest = max(map(len, texts), default=0)
    if longest > _LONGEST:
        row = next(row for row, text in enumerate(texts) if len(text) == longest)
        raise BadCell(row, f"has {longest:,} characters among the {role}, beyond the limit of {_LONGEST:,}.")
    return np.array(texts, f"U{max(longest, 1)}" if role in ("ids", "key") else object)


def _blank(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind in "iuf":
        return np.isnan(values)
    return np.fromiter((not text.strip() for text in values.tolist()), bool, len(values))


def _in_use(table: Table, parts: Mapping[str, np.ndarray], rows: int) -> np.ndarray:
    """Which rows are more than a spreadsheet's spacing. Where only its position identifies a row, each one counts."""
    if not table.delimited or parts.keys().isdisjoint(("ids", "key", "index")):
        return np.ones(rows, bool)
    return ~np.all([_blank(values) for values in parts.values()], axis=0)


def _settle_ids(table: Table, columns: Mapping[str, np.ndarray], kept: np.ndarray) -> dict[str, Any]:
    """The `kept` rows. An unnamed first column holds ids if each row has its own, unless it merely counts the rows."""
    parts = {role: values[kept] for role, values in columns.items() if role != "index"}
    if (key := parts.pop("key", None)) is not None:
        texts = [str(text).strip() for text in key.tolist()]
        counts = all(is_quantity(text) and _value(text) == row for row, text in enumerate(texts))
        if len(set(texts)) == len(texts) and not counts and not any(map(MISSING.fullmatch, texts)):
            parts["ids"] = key
    if table.delimited and "ids" in parts:
        _refuse_summary(parts["ids"])
    return parts


def _value(number: str) -> float:
    return float(number.replace(",", ".").replace("\u2212", "-"))


def _refuse_blanks(ids: np.ndarray) -> None:
    if (blank := _blank(ids)).any():
        raise InputError(f"row {blank.argmax():,} (counting from 0) has no id. Give it one, or use --id-column none.")


def _refuse_summary(ids: np.ndarray) -> None:
    if len(ids) and plain(last := str(ids[-1])) in _SUMMARIES:
        raise InputError(f"the last row is called {last!r}, and looks like a summary. Remove it, or rename the face.")


def _check_rows(embeddings: np.ndarray, rows: np.ndarray) -> None:
    with np.errstate(invalid="ignore"):
        largest = np.maximum(embeddings.max(axis=1), -embeddings.min(axis=1))
    for face in np.flatnonzero(~np.isfinite(largest) | (largest == 0))[:1]:
        fault = "is all zeros" if largest[face] == 0 else "holds NaN or infinity"
        raise InputError(f"row {rows[face]} (counting from 0) {fault}. Empty that row's embedding, or embed it again.")
