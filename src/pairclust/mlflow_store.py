"""Which MLflow store the pipeline and `models:/` addresses use, and how it is opened."""

import logging
import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from pairclust.errors import InputError

if TYPE_CHECKING:
    from mlflow import MlflowClient

SQLITE = "sqlite:///"
DATABASE, ARTIFACTS = "mlflow.db", "mlruns"
# Every column in which MLflow keeps the absolute path of an artifact.
_LOCATIONS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "storage_location"),
    ("model_versions", "source"),
)


class StoreUnavailableError(InputError):
    """MLflow's server or database does not answer, which may pass."""


def quieten_mlflow() -> None:
    """MLflow reads these as it is imported. By default it reports on its use, and waits minutes for a dead server."""
    os.environ.update(MLFLOW_DISABLE_TELEMETRY="true", MLFLOW_MODEL_CATALOG_URI="")
    os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "1")
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_TIMEOUT", "20")


def project_root() -> Path:
    """The checkout that this process works for, also from a subfolder or from an experiment's temporary copy."""
    if root := os.environ.get("DVC_ROOT"):
        return Path(root)
    here = Path.cwd()
    return next((folder for folder in (here, *here.parents) if (folder / ".dvc").is_dir()), here)


def store_uri(configured: str | None) -> str:
    """`configured`, or else MLFLOW_TRACKING_URI, or else the checkout's SQLite file."""
    uri = configured or os.environ.get("MLFLOW_TRACKING_URI") or SQLITE + DATABASE
    return f"{SQLITE}{project_root() / uri.removeprefix(SQLITE)}" if uri.startswith(SQLITE) else uri


def is_missing(uri: str) -> bool:
    """Whether this is an SQLite file that opening the store would create."""
    return uri.startswith(SQLITE) and not Path(uri.removeprefix(SQLITE).partition("?")[0]).exists()


def without_password(text: str) -> str:
    return re.sub(r"://[^/\s]*@", "://", text)


@contextmanager
def open_store(uri: str) -> Iterator[MlflowClient]:
    """A client for the block, in which any complaint of MLflow's becomes one message."""
    from mlflow import MlflowClient
    from mlflow.exceptions import MlflowException
    from requests import RequestException
    from sqlalchemy import create_engine
    from sqlalchemy.exc import OperationalError

    logging.getLogger("mlflow").setLevel(logging.ERROR)
    try:
        if uri.startswith(("postgresql", "mysql")):  # MLflow would try for 100 seconds
            create_engine(uri, connect_args={"connect_timeout": 20}).connect().close()
        follow_move(uri)
        yield MlflowClient(uri, uri)
    except (MlflowException, RequestException, OperationalError, sqlite3.OperationalError) as error:
        if isinstance(error, MlflowException) and error.get_http_status_code() < 500:
            raise InputError(without_password(f"MLflow at {uri} refused: {error.message}")) from None
        raise StoreUnavailableError(
            without_password(f"MLflow at {uri} does not answer. Start it or correct the address, and run again.")
        ) from error


def follow_move(uri: str) -> None:
    """If the checkout has been moved or copied, point its own store at the artifacts that came with it."""
    root = project_root()
    if uri != f"{SQLITE}{root / DATABASE}" or is_missing(uri):
        return
    with closing(sqlite3.connect(root / DATABASE, timeout=30)) as database, database:
        tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
        if not tables >= {table for table, _ in _LOCATIONS}:  # MLflow has yet to create them
            return
        places = [Path(place or "") for (place,) in database.execute("SELECT artifact_location FROM experiments")]
        new = root / ARTIFACTS
        moved = {
            place.parent
            for place in places
            if place.is_absolute() and place.parent.name == ARTIFACTS
            if (new / place.name).exists() or not place.parents[1].exists()  # or else they are kept there on purpose
        }
        for old in moved - {new}:
            for table, column in _LOCATIONS:
                database.execute(
                    f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1)"
                    f" WHERE substr({column}, 1, length(:old)) = :old",
                    {"old": f"{old}/", "new": f"{new}/"},
                )
