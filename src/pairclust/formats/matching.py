"""Which row of one file is which face of another: by id when both have ids, and otherwise by order."""

import logging
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pairclust.errors import InputError
from pairclust.formats.files import TABLE_SUFFIXES, about

_log = logging.getLogger(__name__)


class Rows(NamedTuple):
    path: Path
    length: int
    ids: np.ndarray | None
    partial: bool = False  # like a library, it may lack faces that its inputs had
    others: Mapping[str, list[str]] = {}  # the first cells of a table's other columns


def match(codes: np.ndarray, source: Rows, target: Rows) -> np.ndarray:
    """`codes`, which follow the rows of `source`, for the rows of `target`. A face that `source` omits gets -1."""
    return pick(codes, find_rows(source, target), -1)


def pick(values: np.ndarray, rows: np.ndarray, filler: object) -> np.ndarray:
    """`values[rows]`, with `filler` for row -1."""
    picked = values[rows]
    picked[rows < 0] = filler
    return picked


def find_rows(source: Rows, target: Rows) -> np.ndarray:
    """For each row of `target`, its row in `source`, or -1."""
    if source.ids is None or target.ids is None:
        _refuse_unnamed_ids(source, target)
        _check_same_order(source, target)
        return np.arange(target.length)
    with about(target.path):
        wanted = distinct_ids(target.ids)
    with about(source.path):
        ids = distinct_ids(source.ids)
        if ids == wanted:
            return np.arange(target.length)
        row_of = dict(zip(ids, range(len(ids)), strict=True))
        rows = np.fromiter((row_of.pop(name, -1) for name in wanted), np.int64, len(wanted))
        if row_of and target.partial and len(row_of) < len(ids):
            _log.warning(
                "%s: %s of its ids are not in %s, and are ignored.", source.path, f"{len(row_of):,}", target.path
            )
        elif row_of:
            raise InputError(
                f"{len(row_of):,} of its ids are not in {target.path}, such as {next(iter(row_of))!r}. "
                "Use the same ids in both files, or remove those rows."
            )
    return rows


def distinct_ids(ids: np.ndarray, remedy: str = "") -> list[str]:
    """The ids as they are compared: as text, without the space around them."""
    whole = ids.dtype.kind == "f" and np.isfinite(ids).all() and (ids == ids.round()).all()
    texts = [str(int(name) if whole else name).strip() for name in ids.tolist()]
    if len(set(texts)) < len(texts):
        repeated = next(name for name, count in Counter(texts).items() if count > 1)
        first = texts.index(repeated)
        raise InputError(
            f"the id {repeated!r} stands in more than one row ({first:,} and {texts.index(repeated, first + 1):,}, "
            f"counting from 0). Give each face its own id{remedy}."
        )
    return texts


def _refuse_unnamed_ids(source: Rows, target: Rows) -> None:
    """Matching by order would be wrong if a column of another name holds the ids, in another order."""
    if target.ids is None or not source.others:
        return
    ids = [str(name).strip() for name in target.ids.tolist()]
    known = set(ids)
    for name, column in source.others.items():
        cells = [cell.strip() for cell in column]
        if len(known.intersection(cells)) == len(cells) > 5 and cells != ids[: len(cells)]:
            with about(source.path):
                raise InputError(
                    f"the column {name} seems to hold the ids of {target.path}, in another order. Call it id, or name"
                    f" it with --id-column {name}."
                )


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
    except ValueError, OverflowError:
        return False
    in_order = np.arange(len(ids))
    return not np.array_equal(numbers, in_order) and np.array_equal(np.sort(numbers), in_order)
