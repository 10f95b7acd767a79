"""The time and memory of loading the same embeddings from each format: `python -m benchmarks.loading FOLDER`.

A .npy file is only mapped when it is opened, so each process also reads and checks every row, as every command does.
"""

import argparse
import sys
import time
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


# The Parquet files other than our own have Arrow's default settings, as those from pandas do.
WRITERS: dict[str, Callable[[np.ndarray, Path], object]] = {
    "array.npy": lambda rows, path: np.save(path, rows),
    "ours.parquet": lambda rows, path: write_faces(path, Faces(rows, np.arange(len(rows)))),
    "lists.parquet": lambda rows, path: parquet.write_table(in_blocks(rows, lists), path),
    "wide.parquet": lambda rows, path: parquet.write_table(wide(rows), path),
    "vectors.csv": lambda rows, path: csv.write_csv(in_blocks(rows, texts), path),
    "wide.csv": lambda rows, path: csv.write_csv(wide(rows), path),
    "lines.jsonl": write_json_lines,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for one file at a time, of up to 3 GB at the default size")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--dim", type=int, default=256)
    parser.add_argument("--repeats", type=int, default=3, help="the quickest counts")
    parser.add_argument("--only", default="", help="besides .npy, only the files whose name holds this")
    options = parser.parse_args()
    rows = np.random.default_rng(0).standard_normal((options.rows, options.dim), np.float32)
    print("| file | GB on disk | seconds | times .npy | peak GB | Arrow's own read, seconds |\n" + "| --- " * 6 + "|")
    base = None
    for name, write in WRITERS.items():
        if base and options.only not in name:
            continue
        with TemporaryDirectory(dir=options.folder) as folder:
            write(rows, path := Path(folder, name))
            cost = min(measure([sys.executable, "-c", LOAD, path]) for _ in range(options.repeats))
            base = base or cost.seconds
            figures = (path.stat().st_size / 1e9, cost.seconds, cost.seconds / base, cost.gigabytes)
            print(f"| `{name}` |", *(f"{figure:.1f} |" for figure in figures), arrow_alone(path), "|", flush=True)


def arrow_alone(path: Path) -> str:
    """Only where Arrow's reader gives numbers, and without starting a process."""
    if path.suffix != ".parquet" and path.name != "wide.csv":
        return ""
    start = time.perf_counter()
    (parquet.read_table if path.suffix == ".parquet" else csv.read_csv)(path)
    return f"{time.perf_counter() - start:.1f}"


if __name__ == "__main__":
    main()
