"""The table of results: a cluster and a confidence for each face."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pairclust.formats.codes import encode_names
from pairclust.formats.faces import Faces, rows_of
from pairclust.formats.files import AnyPath, about, suffix_of, whole_file
from pairclust.formats.gaps import Gaps, all_ids, with_gaps, without_gaps
from pairclust.formats.headers import PREDICTED_COLUMNS
from pairclust.formats.labels import read_label_columns
from pairclust.formats.matching import Rows, find_rows, pick
from pairclust.formats.places import PLACE_COLUMNS, Places, place_columns, places_in

CLUSTER_SUFFIXES = (".csv", ".parquet", ".txt")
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
) -> None:
    """Write the columns id, cluster and confidence as .csv or .parquet, or one cluster a line as .txt.

    `gaps` get their rows back, with cluster -1. `names`, one text a face, and `places` add columns after those three.
    """
    import pyarrow as pa
    from pyarrow import csv

    from pairclust.formats.columns import escape_formulas, to_arrow

    with about(path):
        suffix = suffix_of(Path(path), CLUSTER_SUFFIXES)
    columns = {"cluster": with_gaps(np.asarray(labels, np.int64), gaps, -1)}
    if suffix != ".txt":
        ids = all_ids(None if ids is None else np.asarray(ids), gaps)
        extras = {} if names is None else {"name": np.array([name or "" for name in names], object)}
        columns = {
            "id": np.arange(len(columns["cluster"])) if ids is None else ids,
            **columns,
            "confidence": with_gaps(np.asarray(confidence, np.float64).round(4), gaps, 0),
            **{
                name: with_gaps(cells, gaps, _nothing(cells))
                for name, cells in (extras | place_columns(places)).items()
            },
        }
    arrays = [escape_formulas(array) if suffix == ".csv" else array for array in map(to_arrow, columns.values())]
    table = pa.Table.from_arrays(arrays, list(columns))
    with whole_file(path) as file:
        if suffix == ".parquet":
            from pyarrow import parquet

            parquet.write_table(table, file)
        else:
            if suffix == ".csv":  # Arrow would quote the header.
                file.write(f"{','.join(columns)}\n".encode())
            csv.write_csv(table, file, csv.WriteOptions(include_header=False))


def read_clusters(path: AnyPath, faces: Faces | None = None) -> Clusters:
    """Read a result, ours or another tool's. With `faces`, it has one row for each, matched by id or order."""
    path = Path(path)
    with about(path):
        found = read_label_columns(path, PREDICTED_COLUMNS, extras=("confidence", "name", *PLACE_COLUMNS))
        parts = {name: values for name, values in found.items() if values is not None and name != "others"}
        labels, names = _cluster_numbers(parts.pop("labels"))
        if names is not None:
            parts.setdefault("name", names)
        ids = parts.pop("ids", None)
        if faces is not None:
            rows = without_gaps(find_rows(Rows(path, len(labels), ids), rows_of(faces)), faces.gaps)
            parts = {name: pick(values, rows, _nothing(values)) for name, values in parts.items()}
            labels, ids = pick(labels, rows, -1), faces.ids if faces.ids is not None or ids is None else ids[rows]
        confidence = np.nan_to_num(parts["confidence"], posinf=1, neginf=0) if "confidence" in parts else None
        return Clusters(labels, confidence, ids, parts.get("name"), places_in(parts, path))


def _nothing(values: np.ndarray) -> object:
    return {"f": np.nan, "i": -1, "u": 0}.get(values.dtype.kind, "")


def _cluster_numbers(values: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """The numbers, or for clusters that are called by text, codes and each face's text."""
    codes, names = encode_names(values)
    numbers = [int(found[1]) for name in names.tolist() if (found := _CLUSTER_NUMBER.fullmatch(name))]
    if len(set(numbers)) == len(names):
        return np.array([*numbers, -1], np.int64)[codes], None
    return codes.astype(np.int64), np.array([*names.tolist(), ""], object)[codes]
