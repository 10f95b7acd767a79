"""Which row of one file is which face of another: by a key that both have, or else by an order that nothing denies."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pairclust.errors import InputError
from pairclust.formats.codes import as_texts
from pairclust.formats.files import about
from pairclust.formats.reading import natural_order
from pairclust.formats.roles import is_index, plain

Likeness = Callable[[np.ndarray, np.ndarray], np.ndarray]  # of the faces in two lists of rows
Key = tuple[list[str], list[str]]  # in the rows of two files
Texts = dict[str, list[str]]

_LOOSER = r"\.[a-zA-Z]\w{1,4}$", r".*[/\\]"  # what may differ between two names of one file: the ending, the folders
_PAIRS = 1000
# Of the chance that two faces with one label are more alike than any two: 0.5 by luck, and near 1 in a good embedder.
_CHANCE, _CONFIRMED = 0.6, 0.9


class Rows(NamedTuple):
    path: Path
    length: int
    ids: np.ndarray | None
    partial: bool = False  # like a library, it may lack faces that its inputs had
    others: Mapping[str, np.ndarray] = {}  # columns that may be a key
    likeness: Likeness | None = None
    by_order: bool = False  # the user vouches for the order


def match(codes: np.ndarray, source: Rows, target: Rows) -> np.ndarray:
    """`codes`, which follow the rows of `source`, for the rows of `target`. A face that `source` omits gets -1."""
    return pick(codes, find_rows(codes, source, target), -1)


def pick(values: np.ndarray, rows: np.ndarray, filler: object) -> np.ndarray:
    """`values[rows]`, with `filler` for row -1."""
    picked = values[rows]
    picked[rows < 0] = filler
    return picked


def find_rows(codes: np.ndarray, source: Rows, target: Rows) -> np.ndarray:
    """For each row of `target`, its row in `source`, or -1."""
    if not source.by_order and (keys := find_key(source, target)):
        return _by_key(*keys, source, target)
    with about(source.path):
        if source.length != target.length:
            raise InputError(
                f"there are {source.length:,} labels for the {target.length:,} faces in {target.path}, and no column "
                "tells which is which. Give one a face, with -1 for none. Blank lines do not count, and a title does."
            )
        return np.arange(target.length) if source.by_order else _by_order(codes, source, target)


def distinct_ids(ids: np.ndarray, remedy: str = "") -> list[str]:
    """The ids as they are compared."""
    if len(set(texts := as_texts(ids))) < len(texts):
        repeated = next(name for name, count in Counter(texts).items() if count > 1)
        first = texts.index(repeated)
        raise InputError(
            f"the id {repeated[:80]!r} stands in more than one row ({first:,} and "
            f"{texts.index(repeated, first + 1):,}, counting from 0). Give each face its own id{remedy}."
        )
    return texts


def find_key(source: Rows, target: Rows) -> Key | None:
    """What identifies each row in both files: their ids, any other column, or all the columns that they share."""
    ids = None
    if source.ids is None and not source.others:
        return None
    if source.ids is not None and target.ids is not None:
        with about(target.path):
            wanted = distinct_ids(target.ids)
        with about(source.path):
            ids = distinct_ids(source.ids), wanted
        # Row numbers may be all that `cluster` had for ids, so any other key comes before them.
        last_resort = bool(source.others and target.others) and _counts_rows(wanted)
        if not last_resort and (ids[0] == wanted or set(wanted).issuperset(ids[0])):
            return ids
    ours, theirs, repeating = _texts(source), _texts(target), list[Key]()
    for loosening in ("", *_LOOSER):
        if loosening:
            before, (ours, theirs) = (ours, theirs), (_without(loosening, columns) for columns in (ours, theirs))
            if before == (ours, theirs):
                continue
        shared = list(_shared(ours, theirs))
        for cells, wanted in shared:
            if len(set(cells)) == len(cells) and len(set(wanted)) == len(wanted):
                return cells, wanted
        repeating = repeating or [(cells, wanted) for cells, wanted in shared if sorted(cells) == sorted(wanted)]
    return ids or (_composite(repeating, source, target) if repeating else None)


def _shared(ours: Texts, theirs: Texts) -> Iterator[Key]:
    """Columns that mostly have the same values. Numbers need more proof, and row numbers prove nothing."""
    sets = {name: set(cells) for name, cells in theirs.items()}
    for name, cells in ours.items():
        own, numbers = set(cells), all(map(str.isdecimal, cells))
        for other, wanted in theirs.items():
            if 2 * len(own & sets[other]) < min(len(own), len(sets[other])):
                continue
            named = plain(name) == plain(other) and not any(map(_counts_rows, (cells, wanted)))
            if named or not numbers or (len(cells) == len(own) and own <= sets[other] and not _are_row_numbers(wanted)):
                yield cells, wanted


def _texts(rows: Rows) -> Texts:
    texts = {name: as_texts(values) for name, values in rows.others.items() if values.dtype.kind != "f"}
    return texts if rows.ids is None else {"id": as_texts(rows.ids)} | texts


def _without(pattern: str, columns: Texts) -> Texts:
    found = re.compile(pattern)
    return {
        name: [found.sub("", cell) for cell in cells] if any(map(found.search, cells[:20])) else cells
        for name, cells in columns.items()
    }


def _composite(shared: list[Key], source: Rows, target: Rows) -> Key | None:
    """Such as a photo and the face's number in it. If even all together repeat, they must agree with the order."""
    ours, theirs = ([", ".join(row) for row in zip(*columns, strict=True)] for columns in zip(*shared, strict=True))
    if len(set(ours)) == len(ours):
        return ours, theirs
    if ours != theirs:
        row = next(row for row, cell in enumerate(ours) if cell != theirs[row])
        with about(source.path):
            raise InputError(
                f"row {row:,} (counting from 0) has {ours[row][:60]!r} where {target.path} has {theirs[row][:60]!r}, "
                "and several rows share such values, so they cannot be matched. Give each face an id in both files."
            )
    return None


def _by_key(keys: list[str], wanted: list[str], source: Rows, target: Rows) -> np.ndarray:
    if keys == wanted:
        return np.arange(len(keys))
    row_of = dict(zip(keys, range(len(keys)), strict=True))
    rows = np.fromiter((row_of.pop(name, -1) for name in wanted), np.int64, len(wanted))
    if row_of and target.partial and len(row_of) < len(keys):
        message = "%s: %s of its ids are not in %s, and are ignored."
        logging.getLogger(__name__).warning(message, source.path, f"{len(row_of):,}", target.path)
    elif row_of:
        with about(source.path):
            raise InputError(
                f"{len(row_of):,} of its ids are not in {target.path}, such as {next(iter(row_of))[:80]!r}. Use the "
                "same ids in both files, remove those rows, or match the rows by their order with --id-column none."
            )
    return rows


def _counts_rows(texts: list[str]) -> bool:
    return texts[0] in ("0", "1") and all(text == str(row) for row, text in enumerate(texts, int(texts[0])))


def _are_row_numbers(texts: list[str]) -> bool:
    """In any order, from 0 or from 1."""
    return _counts_rows(sorted(texts, key=lambda text: (len(text), text)))


def _by_order(codes: np.ndarray, source: Rows, target: Rows) -> np.ndarray:
    """Where a file looks sorted or shuffled, the faces themselves must show that its labels are theirs."""
    order, remedy = np.arange(len(codes)), "Give both files an id, or use --id-column none if the order is the same."
    keys = {name: cells for name, cells in _texts(source).items() if len(set(cells)) == len(cells)}
    theirs = _texts(target._replace(others={name: cells for name, cells in target.others.items() if is_index(name)}))
    for rows, columns in (source, keys), (target, theirs):
        for name, cells in columns.items():
            if cells[0].isdecimal() and not _counts_rows(cells) and _are_row_numbers(cells):
                numbers = np.array(cells, np.int64)
                other = np.argsort(numbers) if rows is source else numbers - numbers.min()
                fits = [_fit(codes[each], target.likeness) or 0 for each in (order, other)]
                if np.array_equal(codes, codes[other]) or max(fits) > max(_CONFIRMED, min(fits) + 0.02):
                    return other if fits[1] > fits[0] else order
                with about(rows.path):
                    raise InputError(
                        f"its {'ids' if name == 'id' else 'first cells'} are row numbers out of order, so the rows of "
                        f"{source.path} and {target.path} could be matched in two ways. Sort it by them. {remedy}"
                    )
    grouped = 1 < np.count_nonzero(np.diff(codes)) + 1 == len(np.unique(codes)) < len(codes)
    fit = _fit(codes, target.likeness) if grouped or keys else None
    if grouped and any(map(_is_unsorted, keys.values())) and (fit or 0) < _CONFIRMED:
        raise InputError(f"it seems to be sorted by label, and {target.path} has none of its columns. {remedy}")
    if fit is not None and fit < _CHANCE and _tells_people_apart(target, bool(keys)):
        raise InputError(f"in this order, its labels have nothing to do with the faces in {target.path}. {remedy}")
    return order


def _is_unsorted(cells: list[str]) -> bool:
    head = cells[:: len(cells) // 1000 + 1]
    return head != sorted(head) and head != sorted(head, key=natural_order)


def _random_pairs(count: int) -> tuple[np.ndarray, np.ndarray]:
    left, step = np.random.default_rng(0).integers([[0], [1]], count, (2, _PAIRS))
    return left, (left + step) % count


def _fit(codes: np.ndarray, likeness: Likeness | None) -> float | None:
    """The chance that two faces with one label are more alike than two with different ones, if enough pairs tell."""
    rows = np.lexsort((np.random.default_rng(0).random(len(codes)), codes))
    mates = np.flatnonzero((np.diff(codes[rows]) == 0) & (codes[rows[1:]] >= 0))
    if likeness is None or len(mates) < 20:
        return None
    mates, (left, right) = mates[:: len(mates) // _PAIRS + 1], _random_pairs(len(codes))
    others = likeness(left, right)[codes[left] != codes[right]]
    own = likeness(rows[mates], rows[mates + 1]).astype(float)
    return (1 + np.sign(own[:, None] - others).mean()) / 2 if len(others) else None


def _tells_people_apart(target: Rows, keyed: bool) -> bool:
    """Random vectors agree with no labels, and nor need poor clusters. For those, a likeness has a variance of 1."""
    assert target.likeness
    found = target.likeness(*_random_pairs(target.length))
    return keyed if found.dtype == bool else bool(found.var() > 1.3)


def likeness_of_faces(embeddings: np.ndarray, faces: np.ndarray) -> Likeness:
    """Centred cosines, in units of their spread among random directions. `faces` has each row's, or -1."""

    def likeness(left: np.ndarray, right: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):  # bad rows get their own message
            centre = np.nanmean(embeddings[:: len(embeddings) // _PAIRS + 1], axis=0, dtype=np.float64)
            a, b = (embeddings[faces[rows]] - centre for rows in (left, right))
            found = np.vecdot(a, b) * np.sqrt(len(centre) / np.vecdot(a, a) / np.vecdot(b, b))
        return np.where(np.isfinite(found) & (faces[left] >= 0) & (faces[right] >= 0), found, 0)

    return likeness


def likeness_of_clusters(clusters: np.ndarray) -> Likeness | None:
    """Whether two faces are in one cluster, unless hardly any or all are."""
    sizes = np.unique(clusters[clusters >= 0], return_counts=True)[1]
    telling = len(sizes) > 1 and 2 * sizes[sizes > 1].sum() > len(clusters) > 2 * sizes.max()
    return (lambda left, right: (clusters[left] == clusters[right]) & (clusters[left] >= 0)) if telling else None
