"""Files that give a person or a cluster for each face."""

import re
from collections.abc import Mapping, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pairclust.errors import InputError
from pairclust.formats.archive import read_archive
from pairclust.formats.arrays import one_a_face, read_npy
from pairclust.formats.codes import encode_names
from pairclust.formats.files import TABLE_SUFFIXES, about, check_input, read_text
from pairclust.formats.gaps import all_ids, with_gaps
from pairclust.formats.headers import PREDICTED_COLUMNS, TRUE_COLUMNS, plain
from pairclust.formats.matching import Rows, match
from pairclust.formats.places import PLACE_COLUMNS
from pairclust.formats.raw import find_meta
from pairclust.settings import Reading


class Labels(NamedTuple):
    codes: np.ndarray
    rows: Rows
    names: np.ndarray  # the text of each code


def read_labels(path: Path, columns: Sequence[str] = TRUE_COLUMNS, reading: Reading = Reading()) -> Labels:
    with about(path):
        parts = read_label_columns(path, columns, reading)
        codes, names = encode_names(parts["labels"])
        return Labels(codes, Rows(path, len(codes), parts.get("ids"), others=parts.get("others", {})), names)


def read_for_scoring(predicted: Path, truth: Path, reading: Reading = Reading()) -> tuple[np.ndarray, np.ndarray]:
    """The true person and the cluster of each face in `predicted`. `reading` names the columns of `truth`."""
    clusters, people = read_labels(predicted, PREDICTED_COLUMNS), read_labels(truth, reading=reading)
    return match(people.codes, people.rows, clusters.rows), clusters.codes


def read_label_columns(
    path: Path, columns: Sequence[str], reading: Reading = Reading(), extras: Sequence[str] = ()
) -> Mapping[str, Any]:
    """`labels` as they are written, and `ids` and any of a table's `extras` if the file has them."""
    suffix = check_input(path, (".txt", ".meta", ".npy", ".npz", ".bin", *TABLE_SUFFIXES))
    parts: Mapping[str, Any]
    if suffix == ".bin":
        parts = _read_meta(path)
    elif suffix == ".npy":
        parts = _read_npy(path)
    elif suffix == ".npz":
        parts = _read_npz(path)
    elif suffix in TABLE_SUFFIXES or (suffix == ".txt" and _starts_with_header(path, columns)):
        from pairclust.formats.tables import read_label_table

        parts = read_label_table(path, columns, reading, extras)
    else:
        parts = _read_lines(path)
    if not len(parts["labels"]):
        raise InputError("the file holds no labels.")
    return parts


def _read_npy(path: Path) -> dict[str, np.ndarray]:
    array = read_npy(path)
    if array.ndim == 2 and array.shape[1] > 1 and array.dtype.kind == "f":
        raise InputError(
            f"the shape {array.shape} is that of embeddings, not of one number or text a face. Name a label file, or "
            "what `pairclust cluster` wrote."
        )
    return {"labels": one_a_face(array, "labels")}


def _read_lines(path: Path) -> dict[str, np.ndarray]:
    lines = [line for line in read_text(path).splitlines() if line.strip()]
    head = lines[:100_000]
    rows = list(
        takewhile(lambda cells: len(cells) == 2, (re.split(r"[\s,;]+", text.strip(), maxsplit=1) for text in head))
    )
    if len(rows) == len(head) >= 10:
        firsts, rests = (len(set(cells)) for cells in zip(*rows, strict=True))
        if firsts == len(rows) > rests:
            raise InputError("each line seems to hold an id and a label. Save it as a .csv with the header id,label.")
    return {"labels": np.array(lines, object)}


def _read_meta(path: Path) -> dict[str, np.ndarray]:
    meta = find_meta(path)
    if meta is None:
        raise InputError("a .bin file holds no labels, and no .meta file goes with it. Name the label file.")
    with about(meta):
        return _read_lines(meta)


def _read_npz(path: Path) -> dict[str, Any]:
    parts = read_archive(path, "labels", skip=["photos", "tracks", *PLACE_COLUMNS])
    labels, gaps = parts["labels"], parts.get("gaps")
    return {
        "labels": with_gaps(labels.astype(object), gaps, "") if gaps else labels,
        "ids": all_ids(parts.get("ids"), gaps),
    }


def _starts_with_header(path: Path, columns: Sequence[str]) -> bool:
    """Whether a .txt file is a table, as psql prints them, and not a plain list."""
    with path.open(encoding="utf-8", errors="replace") as file:
        cells = file.readline(2**20).translate(str.maketrans(",;|", "\t\t\t")).split("\t")
    return len(cells) > 1 and not set(map(plain, cells)).isdisjoint(map(plain, columns))
