"""Files that give a person or a cluster for each face."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from pairclust.errors import InputError
from pairclust.formats.arrays import one_a_face, read_npy, read_npz
from pairclust.formats.codes import encode_labels
from pairclust.formats.files import about, check_input, read_text
from pairclust.formats.matching import TABLE_SUFFIXES, Rows, match

# Where a table has several of these columns, the first one counts.
TRUE_COLUMNS = ("label", "labels", "person", "person_id", "identity", "name", "cluster")
PREDICTED_COLUMNS = ("cluster", "cluster_id", *TRUE_COLUMNS[:-1])


class Labels(NamedTuple):
    codes: np.ndarray
    rows: Rows


def read_labels(path: Path, columns: tuple[str, ...] = TRUE_COLUMNS) -> Labels:
    with about(path):
        values, ids = _read(path, columns)
        codes = encode_labels(values)
        if not len(codes):
            raise InputError("the file holds no labels.")
        if ids is not None and len(ids) != len(codes):
            raise InputError(f"there are {len(ids):,} ids for {len(codes):,} labels. Give one of each a face.")
        return Labels(codes, Rows(path, len(codes), ids))


def read_for_scoring(predicted: Path, truth: Path) -> tuple[np.ndarray, np.ndarray]:
    """The true person and the cluster of each face in `predicted`."""
    clusters, people = read_labels(predicted, PREDICTED_COLUMNS), read_labels(truth)
    return match(people.codes, people.rows, clusters.rows), clusters.codes


def _read(path: Path, columns: tuple[str, ...]) -> tuple[np.ndarray, np.ndarray | None]:
    suffix = check_input(path, (".txt", ".meta", ".npy", ".npz", *TABLE_SUFFIXES))
    if suffix == ".npy":
        return read_npy(path), None
    if suffix == ".npz":
        arrays = read_npz(path, ["labels"], ["ids"])
        return arrays["labels"], one_a_face(arrays["ids"], "ids") if "ids" in arrays else None
    if suffix in TABLE_SUFFIXES:
        from pairclust.formats.tables import read_table

        return read_table(path, columns)
    return np.array([line for line in read_text(path).splitlines() if line.strip()], object), None
