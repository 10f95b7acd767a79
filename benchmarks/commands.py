"""Time every command that takes embeddings, and the flows, as whole processes on generated faces of several sizes."""

import argparse
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path

import numpy as np
from ruamel.yaml import YAML

from benchmarks.measure import measure
from pairclust.synthetic import generate

ROOT = Path(__file__).resolve().parents[1]
CHECKOUT = "flows", "src", ".dvc/config", ".dvcignore", ".gitignore", "dvc.yaml", "params.yaml", "pyproject.toml"
COMMANDS = [
    "cluster data/set/test.npz -o people.csv",
    "knn data/set/test.npz -o graph.npz",
    "train data/set/train.npz -o my.model",
    "evaluate people.csv data/set/test.npz",
    "report people.csv --faces data/set/test.npz -o people.html",
    "iqmeans data/set/test.npz -k 1000 -o themes.npz",
]
FLOWS = {"run": "`make run`", "run ": "`make run`, nothing new", "inbox": "`make inbox`, a new library"}


def prepare(folder: Path, count: int) -> None:
    """A checkout whose training set and test set have about `count` faces each."""
    for name in CHECKOUT:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, folder / name)
    embeddings, labels = generate(2 * count, count // 20, 256, seed=11)
    for half, path in enumerate(("set/train", "set/test")):
        (folder / "data" / path).parent.mkdir(parents=True, exist_ok=True)
        np.savez(folder / "data" / path, embeddings=embeddings[labels % 2 == half], labels=labels[labels % 2 == half])
    shutil.copytree(folder / "data/set", folder / "data/inbox", ignore=shutil.ignore_patterns("train*"))
    params = YAML().load(folder / "params.yaml")
    params["ingest"]["folder"] = "data/set"
    YAML().dump(params, folder / "params.yaml")
    measure(["git", "init", "--quiet", folder])


def times(count: int) -> Iterator[float]:
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        prepare(Path(scratch), count)
        for module, lines in ("pairclust", COMMANDS), ("flows", FLOWS):
            yield from (measure([sys.executable, "-m", module, *line.split()]).seconds for line in lines)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.commands", description=__doc__)
    parser.add_argument("sizes", type=int, nargs="*", default=[2000, 100_000], help="faces")
    sizes = parser.parse_args().sizes
    os.environ.pop("MLFLOW_TRACKING_URI", None)
    names = [*(f"`{line.split()[0]}`" for line in COMMANDS), *FLOWS.values()]
    columns = [list(times(count)) for count in sizes]
    print("| seconds |", *(f"{count:,} faces |" for count in sizes))
    print("| --- |" + " ---: |" * len(sizes))
    for name, *seconds in zip(names, *columns, strict=True):
        print(f"| {name} |", *(f"{each:.1f} |" for each in seconds))


if __name__ == "__main__":
    main()
