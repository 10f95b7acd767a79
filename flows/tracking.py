"""MLflow runs. They get settings, counts, scores, plots and models, and never embeddings, ids or names."""

import logging
import os
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import mlflow
from mlflow.exceptions import MlflowException

from pairclust.errors import InputError

LOCAL_STORE = "sqlite:///mlflow.db"


@contextmanager
def tracked_run(uri: str | None, experiment: str, name: str | None = None) -> Iterator[str]:
    """Start a run that knows its git commit, and give its id. `uri` defaults to MLFLOW_TRACKING_URI, then SQLite."""
    logging.getLogger("mlflow").setLevel(logging.ERROR)
    mlflow.set_tracking_uri(uri or os.environ.get("MLFLOW_TRACKING_URI") or LOCAL_STORE)
    try:
        mlflow.set_experiment(experiment)
        with mlflow.start_run(run_name=name, tags=_git_tags()) as run:
            yield run.info.run_id
    except MlflowException as error:
        raise InputError(f"MLflow could not record the run. Check the tracking URI, and run again. {error}") from None


def show_local_store() -> None:
    """Become MLflow's web interface, which only this machine can reach."""
    serve = ["-m", "mlflow", "ui", "--host", "127.0.0.1", "--workers", "1", "--backend-store-uri", LOCAL_STORE]
    os.execv(sys.executable, [sys.executable, *serve])


def dotted(sections: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    """`{"train": {"epochs": 60}}` as `{"train.epochs": 60}`."""
    return {f"{section}.{name}": value for section, values in sections.items() for name, value in values.items()}


def _git_tags() -> dict[str, str]:
    def git(*words: str) -> str:
        return subprocess.run(["git", *words], capture_output=True, text=True, check=False).stdout.strip()

    commit = git("rev-parse", "--verify", "--quiet", "HEAD")
    changed = git("status", "--porcelain", "--untracked-files=no", "--", ":!dvc.lock")
    return {"mlflow.source.git.commit": commit, "git.dirty": str(bool(changed)).lower()} if commit else {}
