"""MLflow runs. They get settings, counts, scores, plots and models, and never embeddings, ids or names."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import Any

import mlflow
from mlflow.entities import Dataset, DatasetInput, Metric

from flows.private import git
from flows.store import CHANGES_VARIABLE
from pairclust.mlflow_store import open_store, project_root, store_uri


@contextmanager
def connected(uri: str | None) -> Iterator[mlflow.MlflowClient]:
    """Point MLflow at `uri`, which defaults to MLFLOW_TRACKING_URI, and then to the checkout's SQLite file."""
    uri = store_uri(uri)
    mlflow.set_tracking_uri(uri)
    mlflow.set_registry_uri(uri)
    with open_store(uri) as client:
        yield client


@contextmanager
def tracked_run(uri: str | None, experiment: str, name: str | None = None, key: str | None = None) -> Iterator[str]:
    """Start a run that knows its git commit, and give its id. A run that has the same `key` is taken up instead."""
    here = Path.cwd()
    # A new SQLite store keeps its artifacts under the folder from which it is opened.
    with chdir(project_root()), connected(uri) as client, chdir(here):
        found = mlflow.set_experiment(experiment).experiment_id
        earlier = client.search_runs([found], f"tags.result = '{key}'") if key else []
        tags = _git_tags() | ({"result": key} if key else {})
        with mlflow.start_run(earlier[0].info.run_id if earlier else None, run_name=name, tags=tags) as run:
            yield run.info.run_id


@contextmanager
def result_run(
    uri: str | None,
    experiment: str,
    settings: Mapping[str, Any],
    figures: Mapping[str, Any],
    hashes: Mapping[str, str],
    subject: str,
) -> Iterator[str]:
    """The one run of a finished result, however often its recording is interrupted and begun again."""
    key = hashlib.sha256(json.dumps([settings, figures, hashes, subject]).encode()).hexdigest()
    name = os.environ.get(CHANGES_VARIABLE) or os.environ.get("DVC_EXP_NAME")
    with tracked_run(uri, experiment, name, key) as run_id:
        mlflow.log_params(dotted(settings))
        mlflow.log_metrics(dotted(figures))
        mlflow.set_tags(dotted({"sha256": hashes}))
        inputs = [DatasetInput(Dataset(part, digest[:16], "local", "{}"), []) for part, digest in hashes.items()]
        mlflow.MlflowClient().log_inputs(run_id, inputs)
        yield run_id


def log_curve(name: str, points: Iterable[tuple[int, float]]) -> None:
    run = mlflow.active_run()
    assert run
    # With one time for all, MLflow drops the points that an interrupted recording has already sent.
    curve = [Metric(name, value, run.info.start_time, step) for step, value in points]
    mlflow.MlflowClient().log_batch(run.info.run_id, curve)


def dotted(sections: Mapping[str, Any]) -> dict[str, Any]:
    """`{"train": {"epochs": 60}}` as `{"train.epochs": 60}`, at any depth."""
    flat: dict[str, Any] = {}
    for name, value in sections.items():
        flat |= {f"{name}.{k}": v for k, v in dotted(value).items()} if isinstance(value, Mapping) else {name: value}
    return flat


def _git_tags() -> dict[str, str]:
    if built_from := os.environ.get("PAIRCLUST_COMMIT"):  # an image has no git history
        return {"mlflow.source.git.commit": built_from}
    commit = os.environ.get("DVC_EXP_BASELINE_REV") or git("rev-parse", "--verify", "--quiet", "HEAD")
    # The run itself records the settings and the data.
    recorded = ":!dvc.lock", ":!params.yaml", ":!*.dvc", ":!*.gitignore"
    changed = git("status", "--porcelain", "--untracked-files=no", "--", *recorded)
    return {"mlflow.source.git.commit": commit, "git.dirty": str(bool(changed)).lower()} if commit else {}
