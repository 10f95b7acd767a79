"""The time and memory of loading the same embeddings from each format: `python -m benchmarks.loading FOLDER`.

A .npy file is only mapped when it is opened, so each process also reads and checks every row, as every command does.
"""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv, parquet

from benchmarks.measure import measure
from pairclust.formats import Faces, write_faces

LOAD = """
import sys
from pairclust import read_faces
from pairclust.knn import check_embeddings
check_embeddings(read_faces(sys.argv[1]).embeddings)
"""


def lists(rows: np.ndarray) -> pa.Array:
    return pa.ListArray.from_arrays(np.arange(len(rows) + 1, dtype=np.int32) * rows.shape[1], rows.ravel())


def texts(rows: np.ndarray) -> pa.Array:
    return pc.binary_join_element_wise("[", pc.binary_join(lists(rows).cast(pa.list_(pa.string())), ","), "]", "")


def in_blocks(rows: np.ndarray, form: Callable[[np.ndarray], pa.Array]) -> pa.Table:
    blocks = [form(rows[start : start + 10_000]) for start in range(0, len(rows), 10_000)]
    return pa.table({"id": np.arange(len(rows)), "embedding": pa.chunked_array(blocks)})


def wide(rows: np.ndarray) -> pa.Table:
    return pa.table({"id": np.arange(len(rows)), **{str(at): column for at, column in enumerate(rows.T.copy())}})


def write_json_lines(rows: np.ndarray, path: Path) -> None:
    with path.open("w") as file:
        for row, vector in enumerate(in_blocks(rows, texts)["embedding"]):
            file.write(f'{{"id": {row}, "embedding": {vector}}}\n')


Writers = dict[str, Callable[[np.ndarray, Path], object]]

# The Parquet files other than our own have Arrow's default settings, as those from pandas do.
PARQUET: Writers = {
    "ours.parquet": lambda rows, path: write_faces(path, Faces(rows, np.arange(len(rows)))),
    "lists.parquet": lambda rows, path: parquet.write_table(in_blocks(rows, lists), path),
    "wide.parquet": lambda rows, path: parquet.write_table(wide(rows), path),
}
TEXT: Writers = {
    "vectors.csv": lambda rows, path: csv.write_csv(in_blocks(rows, texts), path),
    "wide.csv": lambda rows, path: csv.write_csv(wide(rows), path),
    "lines.jsonl": write_json_lines,
}


def compare(writers: Writers, rows: np.ndarray, folder: Path, repeats: int) -> None:
    base = None
    for name, write in {"array.npy": lambda rows, path: np.save(path, rows), **writers}.items():
        with TemporaryDirectory(dir=folder) as scratch:
            write(rows, path := Path(scratch, name))
            cost = min(measure([sys.executable, "-c", LOAD, path]) for _ in range(repeats))
        base = base or cost.seconds
        figures = (cost.seconds, cost.seconds / base, cost.gigabytes)
        print(f"| `{name}` | {len(rows):,} |", *(f"{figure:.1f} |" for figure in figures), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for one file at a time, of up to 1.2 GB at the default size")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--text-rows", type=int, default=100_000, help="in CSV and JSON Lines")
    parser.add_argument("--dim", type=int, default=256)
    parser.add_argument("--repeats", type=int, default=3, help="the quickest counts")
    options = parser.parse_args()
    print("| file | rows | seconds | times `.npy` | peak GB |\n" + "| --- " * 5 + "|")
    for writers, count in ((PARQUET, options.rows), (TEXT, options.text_rows)):
        rows = np.random.default_rng(0).standard_normal((count, options.dim), np.float32)
        compare(writers, rows, options.folder, options.repeats)


if __name__ == "__main__":
    main()
