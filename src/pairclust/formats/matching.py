"""Which row of one file is which face of another: by id when both have ids, and otherwise by order."""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pairclust.errors import InputError
from pairclust.formats.files import about

if TYPE_CHECKING:
    import pyarrow as pa

TABLE_SUFFIXES = (".csv", ".tsv", ".parquet")


class Rows(NamedTuple):
    path: Path
    length: int
    ids: np.ndarray | None


def match(codes: np.ndarray, source: Rows, target: Rows) -> np.ndarray:
    """`codes`, which follow the rows of `source`, for the rows of `target`. A face that `source` omits gets -1."""
    if source.ids is None or target.ids is None:
        _check_same_order(source, target)
        return codes
    import pyarrow.compute as pc

    ids = _distinct_ids(source)
    places = pc.index_in(ids, _distinct_ids(target))
    if places.null_count:
        with about(source.path):
            raise InputError(
                f"{places.null_count:,} of its ids are not in {target.path}, such as "
                f"{ids.filter(places.is_null())[0].as_py()!r}. Use the same ids in both files, or remove those rows."
            )
    matched = np.full(target.length, -1, codes.dtype)
    matched[places.to_numpy()] = codes
    return matched


def _distinct_ids(rows: Rows) -> "pa.Array":
    import pyarrow as pa
    import pyarrow.compute as pc

    from pairclust.formats.columns import to_arrow

    ids = pc.utf8_trim_whitespace(to_arrow(np.asarray(rows.ids)).cast(pa.large_string()))
    names, counts = ids.value_counts().flatten()
    if len(names) < len(ids):
        with about(rows.path):
            repeated = names[int(counts.to_numpy().argmax())].as_py()
            raise InputError(f"the id {repeated!r} stands in more than one row. Give each face its own id.")
    return ids


def _check_same_order(source: Rows, target: Rows) -> None:
    if source.length != target.length:
        with about(source.path):
            raise InputError(
                f"there are {source.length:,} labels for the {target.length:,} faces in {target.path}. Give one a "
                "face, with -1 for none. Blank lines do not count, and a title in a plain list counts as a label."
            )
    for rows, other in ((source, target), (target, source)):
        if rows.ids is not None and rows.path.suffix.lower() in TABLE_SUFFIXES and _shuffled_row_numbers(rows.ids):
            with about(rows.path):
                raise InputError(
                    f"its ids are row numbers out of order, and {other.path} has no ids, so the rows could be "
                    "matched in two ways. Sort the table by id, or give both files ids."
                )


def _shuffled_row_numbers(ids: np.ndarray) -> bool:
    try:
        numbers = ids.astype(np.int64)
    except (ValueError, OverflowError):
        return False
    in_order = np.arange(len(ids))
    return not np.array_equal(numbers, in_order) and np.array_equal(np.sort(numbers), in_order)
