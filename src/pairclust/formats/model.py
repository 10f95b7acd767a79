"""A trained model as a file."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from pairclust.errors import InputError
from pairclust.formats.files import AnyPath, about, whole_file
from pairclust.formats.registry import SCHEME, fetch_model

if TYPE_CHECKING:
    from pairclust.link import Model


def write_model(path: AnyPath, model: Model) -> None:
    with whole_file(path) as file:
        file.write(model.to_bytes())


def read_model(path: AnyPath) -> Model:
    """Read a model file, or fetch `models:/NAME@ALIAS` or `models:/NAME/VERSION` from MLflow's registry."""
    from pairclust.link import Model

    if not isinstance(path, str | os.PathLike):
        raise InputError(f"the model is a {type(path).__name__}. Give a Model or the path of one.")
    address = os.fspath(path)
    with about(path):
        return Model.from_bytes(fetch_model(address) if address.startswith(SCHEME) else Path(path).read_bytes())
