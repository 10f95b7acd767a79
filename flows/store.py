"""Where the stages keep what they make. dvc.yaml names the same paths."""

import csv
import io
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pairclust.formats import Faces, whole_file
from pairclust.formats.arrays import read_npy, read_npz, write_npz

STAGES = ("ingest", "knn", "mine", "train", "infer", "evaluate")
PARTS = ("train", "validation", "test")

OUTPUTS = Path("outputs")
EXAMPLES = OUTPUTS / "examples.npz"
MODEL = OUTPUTS / "model.safetensors"
LOSS = OUTPUTS / "loss.csv"
CLUSTERS = OUTPUTS / "clusters.csv"
SIZES = OUTPUTS / "sizes.csv"
HASHES = OUTPUTS / "hashes.json"
RUN = OUTPUTS / "run.json"

_BLOCK = 16_384  # rows copied at a time


def faces_folder(part: str) -> Path:
    return OUTPUTS / "faces" / part


def graph_file(part: str) -> Path:
    return OUTPUTS / "graphs" / f"{part}.npz"


def metrics_file(stage: str) -> Path:
    return OUTPUTS / "metrics" / f"{stage}.json"


def prepared(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def save_part(part: str, faces: Faces, rows: np.ndarray) -> None:
    """Keep `rows` of `faces`, with the embeddings in a file of their own that later stages can memory-map."""
    source, folder = faces.embeddings, faces_folder(part)
    header = {"descr": source.dtype.str, "fortran_order": False, "shape": (len(rows), source.shape[1])}
    with whole_file(prepared(folder / "embeddings.npy")) as file:
        np.lib.format.write_array_header_1_0(file, header)
        for start in range(0, len(rows), _BLOCK):
            file.write(source[rows[start : start + _BLOCK]].tobytes())
    columns = {"ids": faces.ids, "labels": faces.labels, "photos": faces.photos}
    write_npz(folder / "columns.npz", {name: values[rows] for name, values in columns.items() if values is not None})


def load_part(part: str) -> Faces:
    folder = faces_folder(part)
    return Faces(read_npy(folder / "embeddings.npy"), **read_npz(folder / "columns.npz"))


def labels_of(faces: Faces) -> np.ndarray:
    return np.full(len(faces), -1) if faces.labels is None else faces.labels


def save_json(path: Path, value: Any) -> None:
    with whole_file(prepared(path)) as file:
        file.write(f"{json.dumps(value, indent=2)}\n".encode())


def load_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def save_plot(path: Path, axes: Sequence[str], points: Iterable[Sequence[float]]) -> None:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([axes, *points])
    with whole_file(prepared(path)) as file:
        file.write(text.getvalue().encode())


def load_plot(path: Path) -> list[tuple[int, float]]:
    return [(int(x), float(y)) for x, y in csv.reader(path.read_text().splitlines()[1:])]
