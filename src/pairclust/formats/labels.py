"""Files that give a person or a cluster for each face."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pairclust.errors import InputError
from pairclust.formats.arrays import read_npy
from pairclust.formats.codes import as_texts, encode_names, one_a_face
from pairclust.formats.contents import Contents
from pairclust.formats.files import ARCHIVE_SUFFIXES, TABLE_SUFFIXES, about, check_input, read_text
from pairclust.formats.matching import Rows, find_key, likeness_of_clusters, match
from pairclust.formats.raw import find_meta
from pairclust.formats.reading import read_contents
from pairclust.formats.roles import KNOWN, PREDICTED_COLUMNS, TRUE_COLUMNS, declined, listed, plain
from pairclust.settings import Reading

_FILE_OR_NUMBER = re.compile(r"\d+|\S+\.[a-zA-Z]\w{2,3}")


class Labels(NamedTuple):
    codes: np.ndarray
    rows: Rows
    names: np.ndarray  # the text of each code
    split: Labels | None = None  # a plain list read as `ID LABEL`, which it is if the other file has those ids

    def of(self, target: Rows) -> tuple[np.ndarray, np.ndarray]:
        """A code for each row of `target`, and the text of each code."""
        found = self.split if self.split and find_key(self.split.rows, target) else self
        return match(found.codes, found.rows, target), found.names


def read_labels(path: Path, columns: Sequence[str] = TRUE_COLUMNS, reading: Reading = Reading()) -> Labels:
    def labels(found: Contents) -> Labels:
        codes, names = encode_names(found.columns[found.roles["labels"]])
        return Labels(codes, rows_in(path, found)._replace(by_order=declined(reading.id_column)), names)

    with about(path):
        found = read_label_columns(path, columns, reading)
        split = _split(found.columns["line"].tolist()) if list(found.columns) == ["line"] else None
        return labels(found)._replace(split=labels(Contents(split, {"labels": "2"})) if split else None)


def rows_in(path: Path, found: Contents) -> Rows:
    """The rows of a file that has labels."""
    others = {name: cells for name, cells in found.columns.items() if name != found.roles["labels"]}
    others.pop(found.roles.get("ids", ""), None)
    return Rows(path, len(found.columns[found.roles["labels"]]), found.get("ids"), others=others)


def read_for_scoring(predicted: Path, truth: Path, reading: Reading = Reading()) -> tuple[np.ndarray, np.ndarray]:
    """The true person and the cluster of each face in `predicted`. `reading` names the columns of `truth`."""
    clusters, people = read_labels(predicted, PREDICTED_COLUMNS), read_labels(truth, reading=reading)
    return people.of(clusters.rows._replace(likeness=likeness_of_clusters(clusters.codes)))[0], clusters.codes


def read_label_columns(path: Path, columns: Sequence[str], reading: Reading = Reading()) -> Contents:
    """Contents that have the role `labels`. No embedding is parsed."""
    suffix = check_input(path, (".txt", ".meta", ".npy", ".bin", *ARCHIVE_SUFFIXES, *TABLE_SUFFIXES))
    reading = Reading(id_column=reading.id_column, label_column=reading.label_column)
    if suffix == ".bin":
        if (meta := find_meta(path)) is None:
            raise InputError("a .bin file holds no labels, and no .meta file goes with it. Name the label file.")
        with about(meta):
            return read_label_columns(meta, columns)
    if suffix == ".npy":
        if (array := read_npy(path)).ndim == 2 and array.shape[1] > 1 and array.dtype.kind == "f":
            raise InputError("it holds embeddings. Name labels, or what `pairclust cluster` wrote.")
        found = Contents({"label": one_a_face(array, "labels")}, {"labels": "label"})
    elif suffix in (".txt", ".meta") and (listing := _read_lines(path, reading)):
        found = listing
    else:
        found = read_contents(path, reading, columns, vectors=False)
    found = found if "labels" in found.roles else _with_unnamed_labels(found, columns)
    if not len(found.columns[found.roles["labels"]]):
        raise InputError("the file holds no labels.")
    return found


def _read_lines(path: Path, reading: Reading) -> Contents | None:
    """One label a line, or a key and a label with spaces between them. None for a table that has separators."""
    lines = [line for line in read_text(path).splitlines() if line.strip()]
    cells = re.split(r"[,;|\t]", lines[0]) if lines else []
    named = not KNOWN.isdisjoint(map(plain, cells))
    if len(cells) > 1 and (named or reading.label_column or _has_key_cell(lines)):
        return None
    split = _split(lines, always=bool(reading.label_column)) or {}
    keys = [name for name, words in split.items() if _are_ids(words.tolist())]
    key = next((name for name in keys if "." in split[name][0]), "1" if keys == ["1"] and len(lines) > 2 else None)
    if (labels := reading.label_column) not in split:
        labels = key and ("2" if key == "1" else "1")
    if labels and re.fullmatch(r"\d+\s+[-\d.\s]+", split[labels][0]):
        raise InputError("its lines have more than a key and a label. Save it as a .csv, and give --label-column.")
    return (
        Contents(split, {"labels": labels})
        if labels
        else Contents({"line": np.array(lines, object)}, {"labels": "line"})
    )


def _has_key_cell(lines: list[str]) -> bool:
    """Whether separators set off distinct file names or numbers, and are not just part of a name."""
    rows = [re.split(r"\s*[,;|\t]\s*", line) for line in lines[:100]]
    return len(rows) > 2 and any(_are_ids(list(cells)) for cells in zip(*rows, strict=False))


def _split(lines: list[str], always: bool = False) -> dict[str, np.ndarray] | None:
    """Each line's first word, or a last one that names a file, and the rest. None unless one of them could be a key."""
    if not lines:
        return None
    last = bool(re.search(r"\s\S+\.[a-zA-Z]\w{2,3}\s*$", lines[0]))
    for some in lines[:100], lines:
        rows = [line.rsplit(maxsplit=1) if last else re.split(r"[\s,;]+", line.strip(), maxsplit=1) for line in some]
        if min(map(len, rows)) < 2 or not (always or len({row[last] for row in rows}) == len(rows)):
            return None
    return dict(zip("12", np.array(rows, object).T, strict=True))


def _are_ids(cells: list[str]) -> bool:
    return len(set(cells)) == len(cells) and all(map(_FILE_OR_NUMBER.fullmatch, cells))


def _with_unnamed_labels(found: Contents, known: Sequence[str]) -> Contents:
    """Where no column has a name, the labels are the only column, or the only one whose values repeat."""
    names = list(found.columns)
    if all(re.fullmatch(r"\d+|arr_\d+|Unnamed: \d+", name) for name in names):
        repeating = [name for name, cells in found.columns.items() if 1 < len(set(as_texts(cells))) < len(cells)]
        if len(chosen := names if len(names) == 1 else repeating) == 1:
            roles = {role: name for role, name in found.roles.items() if name != chosen[0]}
            return replace(found, roles=roles | {"labels": chosen[0]})
    other = "name it with --label-column" if known == TRUE_COLUMNS else "run `pairclust cluster` first"
    raise InputError(
        f"no header names the labels among {listed(names) or 'its columns'}. Call their column one of "
        f"{', '.join(known[:4])}, or {other}."
    )
