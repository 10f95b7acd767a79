"""The table of results: a cluster and a confidence for each face."""

from pathlib import Path

import numpy as np

from pairclust.formats.files import AnyPath, about, suffix_of, whole_file

CLUSTER_SUFFIXES = (".csv", ".parquet", ".txt")


def write_clusters(path: AnyPath, labels: np.ndarray, confidence: np.ndarray, ids: np.ndarray | None = None) -> None:
    """Write the columns id, cluster and confidence as .csv or .parquet, or one cluster a line as .txt."""
    import pyarrow as pa
    from pyarrow import csv

    from pairclust.formats.columns import escape_formulas, to_arrow

    with about(path):
        suffix = suffix_of(Path(path), CLUSTER_SUFFIXES)
    columns = {"cluster": to_arrow(labels.astype(np.int64))}
    if suffix != ".txt":
        names = to_arrow(np.arange(len(labels)) if ids is None else ids)
        columns = {
            "id": escape_formulas(names) if suffix == ".csv" else names,
            **columns,
            "confidence": to_arrow(confidence.astype(np.float64).round(4)),
        }
    table = pa.Table.from_arrays(list(columns.values()), list(columns))
    with whole_file(path) as file:
        if suffix == ".parquet":
            from pyarrow import parquet

            parquet.write_table(table, file)
        else:
            if suffix == ".csv":  # Arrow would quote the header.
                file.write(f"{','.join(columns)}\n".encode())
            csv.write_csv(table, file, csv.WriteOptions(include_header=False))
