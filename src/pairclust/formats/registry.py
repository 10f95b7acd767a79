"""Model files in MLflow's registry. Only the weights are fetched, and never the code that is stored beside them."""

import hashlib
import re
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from pairclust.errors import InputError
from pairclust.mlflow_store import is_missing, open_store, project_root, quieten_mlflow, store_uri, without_password

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities.model_registry import ModelVersion

SCHEME = "models:"
WEIGHTS = "model.safetensors"


def fetch_model(address: str) -> bytes:
    """The file of `models:/NAME@ALIAS` or `models:/NAME/VERSION`, from the store that the pipeline uses."""
    parts = re.fullmatch(rf"{SCHEME}/([^/@]+)(?:@([\w-]+)|/(\d{{1,9}}))", address)
    if not parts:
        raise InputError("write a registered model as models:/NAME@ALIAS or models:/NAME/VERSION.")
    if not find_spec("mlflow"):
        raise InputError("a registered model needs MLflow. Run `pip install mlflow`, or name a model file.")
    quieten_mlflow()
    uri = store_uri(_configured_uri())
    if is_missing(uri):
        raise InputError(
            f"there is no MLflow store at {uri}. Run this in the checkout where `make run` registered the model,"
            " or set MLFLOW_TRACKING_URI."
        )
    with open_store(uri) as client:
        version = find_version(client, *parts.groups())
        if not version:
            known = [f"{model.name}@{alias}" for model in client.search_registered_models() for alias in model.aliases]
            raise InputError(
                f"MLflow at {without_password(uri)} has no such model. It has {', '.join(known) or 'no alias at all'}."
            )
        return weights_of(client, version)


def find_version(
    client: MlflowClient, name: str, alias: str | None = None, number: str | None = None
) -> ModelVersion | None:
    """The version of that alias or number, if there is one."""
    from mlflow.exceptions import MlflowException

    try:
        number = number or client.get_registered_model(name).aliases.get(alias)
        return client.get_model_version(name, number) if number else None
    except MlflowException as error:
        if error.error_code == "RESOURCE_DOES_NOT_EXIST":
            return None
        raise


def weights_of(client: MlflowClient, version: ModelVersion) -> bytes:
    data = file_of(client, version, WEIGHTS)
    digest = hashlib.sha256(data).hexdigest()
    if version.tags.get("sha256", digest) != digest:
        raise InputError(f"version {version.version} of {version.name} is not the file that was registered. Roll back.")
    return data


def file_of(client: MlflowClient, version: ModelVersion, name: str) -> bytes:
    """One of the files that the pipeline registered with a version."""
    from mlflow.exceptions import MlflowException
    from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

    location = client.get_model_version_download_uri(version.name, version.version)
    repository = get_artifact_repository(location, tracking_uri=client.tracking_uri)
    with TemporaryDirectory() as folder:
        try:
            return Path(repository.download_artifacts(f"artifacts/{name}", folder)).read_bytes()
        except MlflowException:
            if any(file.path == f"artifacts/{name}" for file in repository.list_artifacts("artifacts")):
                raise
            raise InputError(
                f"version {version.version} of {version.name} has no {name}. Either the pipeline did not register it,"
                " or MLflow's artifacts have been deleted."
            ) from None


def _configured_uri() -> str | None:
    import yaml

    path = project_root() / "params.yaml"
    try:
        return yaml.safe_load(path.read_bytes())["tracking"]["uri"]
    except FileNotFoundError, LookupError, TypeError:  # this is no checkout of pairclust
        return None
    except yaml.YAMLError:
        raise InputError(f"{path} names the MLflow store, and is not valid YAML. Correct it.") from None
