"""An experiment's table: printed, kept in a file, and logged to MLflow with one child run a row."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

import mlflow
from matplotlib.figure import Figure

from experiments.study import Data, Row
from flows import store
from flows.params import load_params
from flows.tracking import dotted, tracked_run
from pairclust.cli.printing import format_value
from pairclust.formats import whole_file

FOLDER = store.OUTPUTS / "experiments"


def record(
    name: str, data: Data, settings: Iterable[Any], rows: Sequence[Row], figures: Mapping[str, Figure] | None = None
) -> None:
    """A row's text cells say what was varied, and become its run's params. Its numbers become the metrics."""
    table = _markdown(rows)
    print(table, end="")
    files = [store.prepared(FOLDER / f"{name}.md")]
    with whole_file(files[0]) as file:
        file.write(table.encode())
    for title, figure in (figures or {}).items():
        files.append(FOLDER / f"{title}.png")
        with whole_file(files[-1]) as file:
            figure.savefig(file, format="png")

    tracking = load_params().tracking
    params = dotted({type(group).__name__.lower(): asdict(group) for group in settings})
    with tracked_run(tracking.uri, f"{tracking.experiment}-{name}", name) as run_id:
        mlflow.log_params(params)
        mlflow.set_tags(dotted({"sha256": data.hashes()}))
        for path in files:
            mlflow.log_artifact(str(path))
        for row in rows:
            varied = {column: cell for column, cell in row.items() if isinstance(cell, str)}
            with mlflow.start_run(run_name=" ".join(varied.values()), nested=True):
                mlflow.log_params(varied)
                mlflow.log_metrics({column: cell for column, cell in row.items() if not isinstance(cell, str)})
    print(f"\nWritten to {', '.join(map(str, files))}, and logged as MLflow run {run_id}.")


def _markdown(rows: Sequence[Row]) -> str:
    columns = list(dict.fromkeys(column for row in rows for column in row))
    cells = [[format_value(row.get(column, "")) for column in columns] for row in rows]
    widths = [max(map(len, column)) for column in zip(columns, *cells, strict=True)]
    lines = [columns, ["-" * width for width in widths], *cells]
    return "".join(f"| {' | '.join(map(str.ljust, line, widths, strict=True))} |\n" for line in lines)
