"""Trained models in MLflow's registry."""

from importlib.metadata import version
from pathlib import Path

import mlflow

from flows.hashes import sha256

_WRAPPER = Path(__file__).with_name("pyfunc.py")


def register(model: Path, name: str) -> str:
    """Give the registry URI of the model file, adding a version from the active run unless `name` already has it."""
    client, digest = mlflow.MlflowClient(), sha256(model)
    same = [entry for entry in client.search_model_versions(f"tags.sha256 = '{digest}'") if entry.name == name]
    if same:
        return f"models:/{name}/{same[0].version}"
    logged = mlflow.pyfunc.log_model(
        name="model",
        python_model=str(_WRAPPER),  # as source code, since an object would be pickled
        artifacts={"model": str(model)},
        pip_requirements=[f"pairclust=={version('pairclust')}"],
    )
    entry = mlflow.register_model(logged.model_uri, name, tags={"sha256": digest})
    return f"models:/{name}/{entry.version}"
