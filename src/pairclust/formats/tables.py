"""A table of any format as embeddings and columns. No column is ever taken for a dimension on a guess."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa

from pairclust.errors import InputError
from pairclust.formats import columns as cells
from pairclust.formats.codes import MISSING, as_texts
from pairclust.formats.columns import Batches, Table, is_list, is_number, is_quantity, is_text, is_vector, to_texts
from pairclust.formats.contents import Contents
from pairclust.formats.files import JSON_SUFFIXES, format_of, source_of
from pairclust.formats.roles import VECTOR_NAMES, choose_vectors, declined, find_roles, is_index, listed, named, plain
from pairclust.formats.vectors import BadCell, Stack, is_packed, read_matrix
from pairclust.settings import Reading

EMBEDDER_KEY = b"pairclust.embedder"
_SUMMARIES = "total", "grandtotal", "sum", "mean", "average"
_LONGEST = 4096  # characters in an id, a label or a path
_NUMERIC = "left", "top", "width", "height", "score", "confidence"


@contextmanager
def table_faults() -> Iterator[None]:
    try:
        yield
    except BadCell as bad:
        raise InputError(f"row {bad.row:,} (counting from 0) {bad}") from None
    except (pa.ArrowException, UnicodeError) as error:
        raise InputError(f"the table cannot be read ({' '.join(str(error).split())[:200]}). Export it again.") from None


def open_table(path: Path) -> Table:
    from pairclust.formats import delimited, documents

    if format_of(path) == ".parquet":
        return _open_parquet(path)
    return (documents.open_json if format_of(path) in JSON_SUFFIXES else delimited.open_delimited)(source_of(path))


def _open_parquet(path: Path) -> Table:
    from pyarrow import parquet

    # Buffered, so that a row group of gigabytes is never in memory whole.
    file = parquet.ParquetFile(pa.OSFile(os.fsencode(path)), buffer_size=2**16, pre_buffer=False)
    schema, count = file.schema_arrow, file.metadata.num_rows
    head = pa.Table.from_batches([first] if (first := next(file.iter_batches(cells.SAMPLE_ROWS), None)) else [], schema)
    # pandas stores an index of evenly spaced numbers as a note, not as a column, even if it holds the ids.
    ranges = {
        str(index["name"]): cells.to_arrow(np.arange(index["start"], index["stop"], index["step"]))
        for index in (schema.pandas_metadata or {}).get("index_columns", ())
        if isinstance(index, dict) and index.get("kind") == "range" and index["name"] not in (None, *schema.names)
        if len(range(index["start"], index["stop"], index["step"])) == count
    }
    table = Table.of(
        pa.table([*head.columns, *(ids[: len(head)] for ids in ranges.values())], [*schema.names, *ranges])
    )

    def batches(places: Sequence[int]) -> Batches:
        wanted, row = [table.names[place] for place in places], 0
        # Lists are quickest in batches that fit the cache, and each of many columns has a cost for each batch.
        size = 10_000_000 // len(wanted) if len(wanted) > 16 else 2_000
        for batch in file.iter_batches(
            size, columns=[name for name in wanted if name not in ranges], use_threads=False
        ):
            flat = pa.Table.from_batches([batch]).flatten()
            found = {name: column.chunk(0) for name, column in zip(flat.column_names, flat.columns, strict=True)}
            found |= {name: ids[row : row + len(batch)] for name, ids in ranges.items()}
            row += len(batch)
            yield [cells.simplified(found[name]) for name in wanted]

    embedder = (schema.metadata or {}).get(EMBEDDER_KEY, b"").decode(errors="surrogateescape") or None
    return table._replace(batches=batches, most_rows=lambda: count, embedder=embedder)


def read_table(table: Table, reading: Reading, label_columns: Sequence[str], vectors: bool, keep: bool) -> Contents:
    """The columns that have a role or could be a key, or with `keep` all. Without `vectors`, those are not parsed."""
    sample = dict(zip(table.names, table.sample, strict=True))
    roles = _roles(table, reading, label_columns)
    taken = [name for role, name in roles.items() if role != "key"]
    dimensions = _find_dimensions(table, reading, taken) if vectors else []
    roles = {role: name for role, name in roles.items() if name not in dimensions}
    others = [name for name in sample if name not in dimensions]
    names = [name for name in others if keep or name in roles.values() or _could_be_key(sample[name], len(others))]
    for name in {*dimensions, *roles.values()}.intersection(table.names if len(sample) < len(table.names) else ()):
        if table.names.count(name) > 1:
            raise InputError(f"two columns are called {name[:40]}. Rename one.")
    stack = Stack(table.most_rows(), reading.dtype) if vectors else None
    numeric = [roles[role] for role in _NUMERIC if role in roles]
    columns = {
        name: _values(table, name, column, name in numeric, name in roles.values())
        for name, column in _gather(table, names, dimensions, stack).items()
    }
    embeddings, filled = stack.finish() if stack else (np.empty((0, 0)), None)
    if table.delimited and columns:
        kept = _rows_of_faces(columns, filled, roles)
        columns, filled = (
            {name: values[kept] for name, values in columns.items()},
            None if filled is None else filled[kept],
        )
    if (key := roles.pop("key", None)) and not reading.id_column and _holds_ids(columns[key], table.headed):
        roles["ids"] = key
    return Contents(columns, roles, embeddings, filled, tuple(dimensions) * (len(dimensions) > 1), table.embedder)


def _rows_of_faces(columns: dict[str, np.ndarray], filled: np.ndarray | None, roles: dict[str, str]) -> np.ndarray:
    """Where a row has more than its position to identify it, one that is empty is only a spreadsheet's spacing."""
    empty = np.ones(len(next(iter(columns.values()))), bool) if filled is None else ~filled
    for values in columns.values():
        empty[empty] = [not text for text in as_texts(values[empty])]
    keys = [values[~empty] for name, values in columns.items() if name != roles.get("labels")]
    for last in (cell for values in keys for cell in as_texts(values[-1:]) if plain(cell) in _SUMMARIES):
        raise InputError(f"the last row is called {last!r}, and looks like a summary. Remove it, or rename it.")
    keyed = "ids" in roles or "key" in roles or (empty.any() and any(len(set(key)) == len(key) for key in keys))
    return ~empty if keyed else np.ones(len(empty), bool)


def _roles(table: Table, reading: Reading, label_columns: Sequence[str]) -> dict[str, str]:
    """With `key`: pandas' index, or the first column of a table with no header, which may turn out to hold ids."""
    flat = [name for name, cell in zip(table.names, table.sample, strict=True) if not pa.types.is_nested(cell.type)]
    roles, sample = find_roles(flat, reading, label_columns), dict(zip(table.names, table.sample, strict=True))
    for role in roles.keys() & _NUMERIC:
        if not all(map(is_number, _filled_cells(sample[roles[role]]))):
            del roles[role]
    keys = filter(is_index, flat) if table.headed else {"1"}.intersection(flat)
    for key in [key for key in keys if key not in roles.values() and _could_be_key(sample[key], 1)][:1]:
        roles |= {} if "ids" in roles and not declined(reading.id_column) else {"key": key}
    return roles


def _filled_cells(column: pa.Array) -> list[str]:
    return [cell for cell in to_texts(column) if not MISSING.fullmatch(cell.strip())]


def _could_be_key(column: pa.Array, width: int) -> bool:
    """Short text or whole numbers. Among very many columns, whole numbers are dimensions."""
    if not is_text(column) and not pa.types.is_integer(column.type):
        return False
    for cell in _filled_cells(column[:20]):
        if len(cell) > 300 or is_vector(cell) or (is_number(cell) and (width > 64 or not cell.strip(" -").isdigit())):
            return False
    return True


def _holds_ids(values: np.ndarray, headed: bool) -> bool:
    """They are distinct, and neither the whole numbers of an index nor a count of the rows."""
    if headed and values.dtype.kind in "iu":
        return False
    texts = as_texts(values)
    if headed and all(re.fullmatch(r"0|-?[1-9]\d*|", text) for text in texts):
        return False
    counts = all(text == str(row) for row, text in enumerate(texts))
    return len(set(texts)) == len(texts) and not counts and not any(map(MISSING.fullmatch, texts))


def _find_dimensions(table: Table, reading: Reading, taken: Collection[str]) -> list[str]:
    """The name of a column of vectors, or those of one column a dimension."""
    sample = {name: column for name, column in zip(table.names, table.sample, strict=True) if name not in taken}
    if (asked := reading.embedding_columns) and (asked in table.names or asked.count(":") != 1):
        return [named(table.names, asked)]
    if asked:
        first, last = (table.names.index(named(table.names, name)) for name in asked.split(":"))
        if len(names := [name for name in table.names[first : last + 1] if name in sample]) < 2:
            raise InputError(f"--embedding-columns {asked} covers under two columns. Give the first, then the last.")
        return names
    sizes = {name: size for name, column in sample.items() if (size := _vector_size(name, column, reading.dtype))}
    free = [name for name in table.names if name in sample and name not in sizes]
    runs = _numbered_runs(free) if table.headed else [] if sizes else _between_text(sample)
    spans = {f"{run[0]}:{run[-1]}": run for run in runs if len(run) > 1}
    if chosen := choose_vectors(sizes | {span: len(run) for span, run in spans.items()}):
        return spans.get(chosen, [chosen])
    raise InputError(
        "no column holds vectors, and no columns are numbered as dimensions are. Name the embeddings with "
        f"--embedding-columns NAME or FIRST:LAST. The columns are {listed(table.names)}."
    )


def _vector_size(name: str, column: pa.Array, dtype: str | None) -> int:
    """About how many numbers each cell holds, or 0 if the cells are not vectors."""
    if is_list(column):
        size = len(column)
        while is_list(column):
            column = column.flatten()
        numeric = pa.types.is_floating(column.type) or pa.types.is_integer(column.type) or pa.types.is_null(column.type)
        return max(len(column) // max(size, 1), 1) if numeric or plain(name) in VECTOR_NAMES else 0
    known = plain(name) in VECTOR_NAMES
    if not known and (not is_text(column) or all(map(is_number, _filled_cells(column[:2]) or [""]))):
        return 0
    texts = _filled_cells(column)
    sizes = [len(re.findall(r"\d[\d.e+-]*", cell)) for cell in filter(is_vector, texts[:8])]
    packed = [cell for cell in column.to_pylist() if cell] if cells.is_bytes(column) else list(filter(is_packed, texts))
    if (
        not sizes and packed and len(packed) == len(texts) and len(packed[0]) >= (32 if dtype else 128)
    ):  # pictures, unlike vectors, vary in length
        sizes = [len(packed[0]) // 8] * (len(set(map(len, packed))) == 1 or texts[0].startswith(("b'", 'b"')))
    return max(sizes, default=known and not any(is_number(text) and len(text) < 32 for text in texts))


def _numbered_runs(names: Sequence[str]) -> list[list[str]]:
    """Columns named like 0, 1, 2 or dim_1, dim_2, in the order of their numbers. A box's x1 and x2 are no run."""
    runs = defaultdict(list)
    for name in names:
        if (found := re.fullmatch(r"(\D*?)(\d+)", plain(name))) and not is_index(name):
            runs[found[1]].append((int(found[2]), name))
    for stem, run in runs.items():
        if len(dict(run)) < len(run):  # as when pandas has joined two frames that both count from 0
            raise InputError(f"several columns are called {stem}{min(run)[0]} or the like. Rename the extra ones.")
    return [[name for _, name in sorted(run)] for stem, run in runs.items() if len(run) > 2 or stem not in ("x", "y")]


def _between_text(sample: dict[str, pa.Array]) -> list[list[str]]:
    """In a table with no header, the columns from the first to the last one of numbers, less one that counts rows."""

    def numeric(name: str) -> bool:
        texts = _filled_cells(sample[name])
        return 2 * sum(map(is_quantity, texts)) > len(texts)

    names = list(sample)
    first, last = (next(filter(numeric, order), None) for order in (names, reversed(names)))
    run = names[names.index(first) : names.index(last) + 1] if first and last else []
    if len(run) > 2 and len(values := read_matrix([sample[run[0]]])[:, 0]) > 2:
        return [run[1:] if values[0] in (0, 1) and (np.diff(values) == 1).all() else run]
    return [run]


def _gather(table: Table, names: list[str], dimensions: list[str], stack: Stack | None) -> dict[str, pa.Array]:
    """One pass over the table, which gives the columns `names` and puts the embeddings on `stack`."""
    place_of = {name: place for place, name in enumerate(table.names)}
    pieces = {name: [table.sample[place_of[name]][:0]] for name in names}
    places = [place_of[name] for name in (*names, *dimensions)] or [0]
    # The next batch is read while this one is turned into numbers.
    with closing(table.batches(places)) as batches, ThreadPoolExecutor(1) as reader:
        coming = reader.submit(next, batches, None)
        while batch := coming.result():
            coming = reader.submit(next, batches, None)
            for column, piece in zip(pieces.values(), batch, strict=False):
                column.append(piece)
            if stack:
                stack.add(batch[len(names) :])
    return {name: pa.concat_arrays(column[1:] or column) for name, column in pieces.items()}


def _values(table: Table, name: str, column: pa.Array, numeric: bool, limited: bool) -> np.ndarray:
    if numeric:
        try:
            return read_matrix([column])[:, 0]
        except BadCell as bad:
            raise BadCell(bad.row, f"has no number in the column {name}. Correct it, or leave it empty.") from None
    if not column.null_count and (pa.types.is_integer(column.type) or (pa.types.is_floating(column.type) > limited)):
        return cells.to_numbers(column)
    texts = to_texts(cells.unescape_formulas(column) if table.delimited else column)
    if limited and len(longest := max(texts, key=len, default="")) > _LONGEST:
        raise BadCell(
            texts.index(longest), f"has {len(longest):,} characters in {name}, and the limit is {_LONGEST:,}."
        )
    return np.array(texts, object)
