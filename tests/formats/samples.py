"""The same faces as the tables that different tools write."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet


def random_rows(faces=30, dim=20, unit=False, seed=0):
    values = np.random.default_rng(seed).normal(size=(faces, dim)).astype(np.float32)
    return values / np.linalg.norm(values, axis=1, keepdims=True) if unit else values


def with_column(frame, vectors, form=lambda vector: vector):
    return frame.assign(embedding=[None if vector is None else form(vector) for vector in vectors])


def wide(frame, vectors, prefix=""):
    dim = max(len(vector) for vector in vectors if vector is not None)
    rows = [np.full(dim, np.nan, np.float32) if vector is None else vector for vector in vectors]
    return pd.concat([frame, pd.DataFrame(rows).add_prefix(prefix)], axis=1)


def typed(kind):
    def write(frame, vectors, path):
        dim = max(len(vector) for vector in vectors if vector is not None)
        filled = [np.full(dim, np.nan) if vector is None else vector for vector in vectors]
        table = pa.Table.from_pandas(frame).append_column("vec", pa.array([v.tolist() for v in filled], kind(dim)))
        parquet.write_table(table, path, row_group_size=3)

    return write


def as_json(vector):
    return json.dumps(vector.tolist())


def as_postgres(vector):
    return "{" + ",".join(map(str, vector)) + "}"


def as_numpy_prints(vector):
    return np.array2string(vector, precision=50)


WRITERS = {
    "list.parquet": lambda f, v, path: with_column(f, v).to_parquet(path),
    "double.parquet": lambda f, v, path: with_column(f, v, np.ndarray.tolist).to_parquet(path, index=True),
    "fixed.parquet": typed(lambda dim: pa.list_(pa.float32(), dim)),
    "large.parquet": typed(lambda dim: pa.large_list(pa.float64())),
    "nested.parquet": lambda f, v, path: with_column(f, v, lambda row: [row.tolist()]).to_parquet(path),
    "text.parquet": lambda f, v, path: with_column(f, v, as_json).to_parquet(path, compression="zstd"),
    "wide.parquet": lambda f, v, path: wide(f, v).set_index("id").to_parquet(path),
    "index.csv": lambda f, v, path: wide(f, v).to_csv(path),
    "wide.tsv": lambda f, v, path: wide(f, v, "dim_").to_csv(path, sep="\t", index=False),
    "comma.csv": lambda f, v, path: wide(f, v, "e").to_csv(path, sep=";", decimal=",", encoding="utf-8-sig"),
    "json.csv": lambda f, v, path: with_column(f, v, as_json).to_csv(path),
    "postgres.tsv": lambda f, v, path: with_column(f, v, as_postgres).to_csv(path, sep="\t", na_rep="\\N"),
    "nested.csv": lambda f, v, path: with_column(f, v, lambda row: [row.tolist()]).to_csv(path, index=False),
    "numpy.csv": lambda f, v, path: with_column(f, v, as_numpy_prints).to_csv(path, lineterminator="\r\n"),
    "scalars.csv": lambda f, v, path: with_column(f, v, list).to_csv(path),
    "lines.jsonl": lambda f, v, path: path.write_text(
        "".join(f"{json.dumps(row)}\n" for row in with_column(f, v, np.ndarray.tolist).to_dict("records"))
    ),
}
