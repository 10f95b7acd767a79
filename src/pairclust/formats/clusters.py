"""The table of results: a cluster and a confidence for each face."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pairclust.errors import InputError
from pairclust.formats.codes import encode_names, one_a_face
from pairclust.formats.faces import Faces, rows_of
from pairclust.formats.files import AnyPath, about, suffix_of, whole_file
from pairclust.formats.gaps import Gaps, all_ids, blank_of, with_gaps, without_gaps
from pairclust.formats.labels import read_label_columns, rows_in
from pairclust.formats.matching import find_rows, pick
from pairclust.formats.places import Places, place_columns, places_in
from pairclust.formats.roles import PREDICTED_COLUMNS, plain

CLUSTER_SUFFIXES = (".csv", ".parquet", ".txt")
_PLAIN_NUMBER = re.compile(r"|-?(0|[1-9][0-9]{0,14})(\.[0-9]+(e[-+][0-9][0-9]?)?)?")
_CLUSTER_NUMBER = re.compile(r"(0|[1-9]\d{0,17})(?:\.0*)?")


class Clusters(NamedTuple):
    """A table of results. What the file does not say is None."""

    labels: np.ndarray  # the file's own cluster numbers, or codes if they are text; -1 for none
    confidence: np.ndarray | None
    ids: np.ndarray | None
    names: np.ndarray | None  # one text a face, empty for none
    places: Places | None

    def only(self, rows: np.ndarray) -> Clusters:
        confidence, ids, names = (None if column is None else column[rows] for column in self[1:4])
        places = None if self.places is None else Places(*(column[rows] for column in self.places))
        return Clusters(self.labels[rows], confidence, ids, names, places)


def write_clusters(
    path: AnyPath,
    labels: ArrayLike,
    confidence: ArrayLike,
    ids: ArrayLike | None = None,
    *,
    gaps: Gaps | None = None,
    names: np.ndarray | None = None,
    places: Places | None = None,
    others: Mapping[str, np.ndarray] | None = None,
) -> None:
    """Write the columns id, cluster and confidence as .csv or .parquet, or one cluster a line as .txt.

    `gaps` get their rows back, with cluster -1. `names`, one text a face, and `places` add columns after those three.
    So do `others`, which have a value for each gap too.
    """
    import pyarrow as pa
    from pyarrow import csv

    from pairclust.formats.columns import escape_formulas, text_array, to_arrow, to_texts

    with about(path):
        suffix = suffix_of(Path(path), CLUSTER_SUFFIXES)
    clusters, sure = one_a_face(labels, "labels"), one_a_face(confidence, "confidences")
    ids = None if ids is None else one_a_face(ids, "ids")
    if {clusters.dtype.kind, sure.dtype.kind} - {*"iuf"} or len(
        {len(c) for c in (clusters, sure, ids) if c is not None}
    ) > 1:
        raise InputError("give each face one number for its cluster, one for its confidence, and one id or none.")
    columns = {"cluster": with_gaps(clusters.astype(np.int64), gaps, -1)}
    if suffix != ".txt":
        extras = {} if names is None else {"name": np.array([name or "" for name in names], object)}
        columns = {
            "id": np.arange(len(columns["cluster"])) if ids is None else np.asarray(all_ids(ids, gaps)),
            **columns,
            "confidence": with_gaps(sure.astype(np.float64).round(4), gaps, 0),
            **{
                name: with_gaps(cells, gaps, blank_of(cells))
                for name, cells in (extras | place_columns(places)).items()
            },
        }
        ours = set(map(plain, columns))
        columns |= {"input_" * (plain(name) in ours) + name: _typed(cells) for name, cells in (others or {}).items()}
    arrays = [escape_formulas(array) if suffix == ".csv" else array for array in map(to_arrow, columns.values())]
    table = pa.Table.from_arrays(arrays, list(columns))
    with whole_file(path) as file:
        if suffix == ".parquet":
            from pyarrow import parquet

            parquet.write_table(table, file)
        else:
            if suffix == ".csv":  # Arrow would quote every name.
                header = to_texts(escape_formulas(text_array(list(columns))))
                quoted = (name if re.fullmatch(r"[\w .]+", name) else f'"{name.replace('"', '""')}"' for name in header)
                file.write(f"{','.join(quoted)}\n".encode())
            csv.write_csv(table, file, csv.WriteOptions(include_header=False))


def read_clusters(path: AnyPath, faces: Faces | None = None) -> Clusters:
    """Read a result, ours or another tool's. With `faces`, it has one row for each, matched by id or order."""
    path = Path(path)
    with about(path):
        found = read_label_columns(path, PREDICTED_COLUMNS)
        parts, columns = {role: found.columns[name] for role, name in found.roles.items()}, dict(found.columns)
        parts["labels"], names = _cluster_numbers(parts["labels"])
        if names is not None:
            parts.setdefault("name", names)
        if faces is not None:
            rows = without_gaps(find_rows(parts["labels"], rows_in(path, found), rows_of(faces)), faces.gaps)
            parts, columns = ({k: pick(v, rows, blank_of(v)) for k, v in each.items()} for each in (parts, columns))
            parts |= {} if faces.ids is None else {"ids": faces.ids}
        confidence = np.nan_to_num(parts["confidence"], posinf=1, neginf=0) if "confidence" in parts else None
        places = places_in(parts, columns, path.parent)
        return Clusters(parts["labels"], confidence, parts.get("ids"), parts.get("name"), places)


def _typed(cells: np.ndarray) -> np.ndarray:
    """A column of text as numbers if that loses nothing, so that a minus sign is not escaped as a formula's is."""
    if cells.dtype == object and all(map(_PLAIN_NUMBER.fullmatch, map(str, cells))) and (cells != "").any():
        numbers = np.where(cells == "", "nan", cells).astype(np.float64)
        return (
            numbers.astype(np.int64) if (numbers == numbers.round()).all() and abs(numbers).max() < 2**53 else numbers
        )
    return cells


def _cluster_numbers(values: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """The numbers, or for clusters that are called by text, codes and each face's text."""
    codes, names = encode_names(values)
    numbers = [int(found[1]) for name in names.tolist() if (found := _CLUSTER_NUMBER.fullmatch(name))]
    if len(set(numbers)) == len(names):
        return np.array([*numbers, -1], np.int64)[codes], None
    return codes.astype(np.int64), np.array([*names.tolist(), ""], object)[codes]
