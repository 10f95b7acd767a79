"""Where the stages keep what they make. dvc.yaml names the same paths."""

import csv
import io
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from pairclust.formats import whole_file

MEASURED = ("ingest", "knn", "mine", "train", "infer", "evaluate")
STAGES = (*MEASURED, "record")
PARTS = ("train", "validation", "test")

OUTPUTS = Path("outputs")
EXAMPLES = OUTPUTS / "examples.npz"
MODEL = OUTPUTS / "model.safetensors"
LOSS = OUTPUTS / "loss.csv"
CLUSTERS = OUTPUTS / "clusters.csv"
SIZES = OUTPUTS / "sizes.csv"
HASHES = OUTPUTS / "hashes.json"
REPORT = OUTPUTS / "report.html"
RUN = OUTPUTS / "run.json"
TRIAL = OUTPUTS / "trial"
IQMEANS = OUTPUTS / "iqmeans"

CHANGES_VARIABLE = "PAIRCLUST_CHANGES"  # tells a trial's stages what was changed, to name its MLflow run


def faces_folder(part: str) -> Path:
    return OUTPUTS / "faces" / part


def graph_file(part: str) -> Path:
    return OUTPUTS / "graphs" / f"{part}.npz"


def metrics_file(stage: str) -> Path:
    return OUTPUTS / "metrics" / f"{stage}.json"


def prepared(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def remove_drafts() -> None:
    """Delete what `whole_file` was writing when a stage was killed."""
    for draft in OUTPUTS.rglob(".*.part"):
        draft.unlink()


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
