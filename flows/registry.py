"""Trained models in MLflow's registry."""

import hashlib
from importlib.metadata import version as release
from pathlib import Path
from tempfile import TemporaryDirectory

import mlflow
import numpy as np
from mlflow.entities.model_registry import ModelVersion

from pairclust.errors import InputError
from pairclust.formats.registry import WEIGHTS, file_of
from pairclust.link import bundled_model

_WRAPPER = Path(__file__).with_name("pyfunc.py")
_MARKS = "trained_on.txt"
NOBODY = np.empty(0, np.uint64)


def address_of(version: ModelVersion) -> str:
    return f"models:/{version.name}/{version.version}"


def version_with(weights: bytes, name: str) -> ModelVersion | None:
    same = mlflow.MlflowClient().search_model_versions(f"tags.sha256 = '{hashlib.sha256(weights).hexdigest()}'")
    return next((version for version in same if version.name == name), None)


def register(weights: bytes, name: str, marks: np.ndarray, demo: bool) -> ModelVersion:
    """The version of `name` that has these weights, added if need be. `marks` tell the people it was trained on."""
    _claim(name, "demo" if demo else "real")
    if found := version_with(weights, name):
        return found
    bundled = weights == bundled_model().to_bytes()
    with TemporaryDirectory() as folder:
        files = {"model": Path(folder, WEIGHTS), "trained_on": Path(folder, _MARKS)}
        files["model"].write_bytes(weights)
        files["trained_on"].write_text("".join(f"{mark:016x}\n" for mark in (NOBODY if bundled else marks).tolist()))
        logged = mlflow.pyfunc.log_model(
            name="bundled" if bundled else "model",
            python_model=str(_WRAPPER),  # as source code, since an object would be pickled
            artifacts={key: str(path) for key, path in files.items()},
            pip_requirements=[f"pairclust=={release('pairclust')}"],
        )
    tags = {"sha256": hashlib.sha256(weights).hexdigest(), "origin": "bundled" if bundled else "trained"}
    return mlflow.MlflowClient().create_model_version(
        name, logged.model_uri, logged.run_id, tags, model_id=logged.model_id
    )


def trained_on(version: ModelVersion) -> np.ndarray:
    if "origin" not in version.tags:  # registered by a release that kept no marks
        return NOBODY
    return np.array([int(mark, 16) for mark in file_of(mlflow.MlflowClient(), version, _MARKS).split()], np.uint64)


def _claim(name: str, data: str) -> None:
    """A name holds models of demo data or of real data, however params.yaml is edited."""
    client = mlflow.MlflowClient()
    known = [model for model in client.search_registered_models(max_results=1000) if model.name == name]
    held = (known[0] if known else client.create_registered_model(name, {"data": data})).tags.get("data", data)
    if held != data:
        raise InputError(f"{name} holds models of {held} data, and this one is of {data} data. Give it another name.")
