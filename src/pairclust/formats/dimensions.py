"""Which columns of a table hold the embedding. No other column is ever taken for a dimension on a guess."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence

import numpy as np
import pyarrow as pa

from pairclust.errors import InputError
from pairclust.formats.codes import MISSING
from pairclust.formats.columns import Table, is_list, is_text, to_texts
from pairclust.formats.headers import VECTOR_COLUMNS, is_index, plain
from pairclust.formats.layout import is_number, is_quantity, is_vector
from pairclust.formats.roles import listed, named
from pairclust.formats.vectors import read_matrix

_NUMBERED = re.compile(r"(\D*?)(\d+)")
_NOT_EMBEDDINGS = re.compile(r"box|landmark|kps|keypoint|point|pose|rect|location|area|score|^lmk?$")
_VECTOR_NAMES = frozenset(map(plain, VECTOR_COLUMNS))
_FEWEST = 16  # dimensions, to be preferred to another candidate


def find_dimensions(table: Table, asked: str | None, taken: Collection[int]) -> list[int]:
    """The place of a column of vectors, or those of one column a dimension. `taken` columns have other roles."""
    if asked:
        return _as_asked(table, asked, taken)
    free = [place for place in range(len(table.names)) if place not in taken]
    candidates = {table.names[place]: [place] for place in free if _holds_vectors(table, place)}
    if table.headed:
        candidates |= _numbered_runs(table, free)
    elif not candidates:
        candidates = {"": _between_text(table, free)}
    places = _best(table, candidates)
    return places[1:] if not table.headed and len(places) > 2 and _counts_rows(table.sample[places[0]]) else places


def _as_asked(table: Table, asked: str, taken: Collection[int]) -> list[int]:
    if asked in table.names or asked.count(":") != 1:
        return [named(table, asked)]
    first, last = (named(table, name) for name in asked.split(":"))
    places = [place for place in range(first, last + 1) if place not in taken]
    if len(places) < 2:
        raise InputError(f"--embedding-columns {asked} covers fewer than two columns. Give the first, then the last.")
    return places


def _filled_cells(column: pa.Array) -> list[str]:
    return [cell for cell in to_texts(column) if not MISSING.fullmatch(cell.strip())]


def _holds_vectors(table: Table, place: int) -> bool:
    column = table.sample[place]
    if is_list(column):
        while is_list(column):
            column = column.flatten()
        return not is_text(column) and not pa.types.is_nested(column.type) and not pa.types.is_boolean(column.type)
    if _is_known(table.names[place]):  # its first rows may all be empty
        return not any(map(is_number, _filled_cells(column)))
    return is_text(column) and any(map(is_vector, to_texts(column[:8] if len(table.names) > 64 else column)))


def _is_known(name: str) -> bool:
    return plain(name) in _VECTOR_NAMES


def _numbered_runs(table: Table, free: Sequence[int]) -> dict[str, list[int]]:
    """Columns named like 0, 1, 2 or dim_1, dim_2, by the stem that they share, in the order of their numbers."""
    runs = defaultdict(list)
    for place in free:
        name = table.names[place]
        if (found := _NUMBERED.fullmatch(plain(name))) and not is_index(name) and not _holds_vectors(table, place):
            runs[found[1]].append((int(found[2]), place))
    for stem, run in runs.items():
        if len(dict(run)) < len(run):  # as when pandas has joined two frames that both count from 0
            raise _unsure(table, f"several columns are called {stem}{min(run)[0]} or the like")
    return {stem: [place for _, place in sorted(run)] for stem, run in runs.items() if not _is_corners(stem, len(run))}


def _is_corners(stem: str, count: int) -> bool:
    """Whether these are too few for an embedding: a lone `top1`, or a box's `x1` and `x2`."""
    return count <= (2 if stem in ("x", "y") else 1)


def _between_text(table: Table, free: Sequence[int]) -> list[int]:
    """In a table with no header, the columns from the first to the last one of numbers."""

    def numeric(place: int) -> bool:
        cells = _filled_cells(table.sample[place])
        return 2 * sum(map(is_quantity, cells)) > len(cells)

    first, last = (next(filter(numeric, places), None) for places in (free, reversed(free)))
    return [] if first is None or last in (None, first) else [place for place in free if first <= place <= last]


def _best(table: Table, candidates: dict[str, list[int]]) -> list[int]:
    likely = {name: places for name, places in candidates.items() if places and not _NOT_EMBEDDINGS.search(plain(name))}
    if not likely:
        raise _unsure(table, "no column holds vectors, and no columns are numbered as dimensions are")
    known = [places for name, places in likely.items() if _is_known(name)]
    large = [places for places in likely.values() if _size(table, places) >= _FEWEST]
    for chosen in (list(likely.values()), known, large):
        if len(chosen) == 1:
            return chosen[0]
    choices = " or ".join(as_option(table, places) for places in likely.values())
    raise InputError(f"the embeddings could be {choices}. Choose with --embedding-columns.")


def _size(table: Table, places: Sequence[int]) -> int:
    if len(places) > 1:
        return len(places)
    return max((len(re.findall(r"\d[\d.e+-]*", cell)) for cell in to_texts(table.sample[places[0]])), default=0)


def _counts_rows(column: pa.Array) -> bool:
    values = read_matrix([column])[:, 0]
    return len(values) > 2 and values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def as_option(table: Table, places: Sequence[int]) -> str:
    """The value of --embedding-columns that chooses these columns."""
    return ":".join(table.names[place] for place in sorted({min(places), max(places)}))


def _unsure(table: Table, reason: str) -> InputError:
    columns = listed(table.names) if table.headed else f"1 to {len(table.names):,}, with no header"
    return InputError(
        f"{reason}. Name the embeddings with --embedding-columns NAME or FIRST:LAST. The columns are {columns}."
    )
