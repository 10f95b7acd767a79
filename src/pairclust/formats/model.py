"""A trained model as a file."""

from pathlib import Path
from typing import TYPE_CHECKING

from pairclust.formats.files import AnyPath, about, whole_file

if TYPE_CHECKING:
    from pairclust.link import Model


def write_model(path: AnyPath, model: "Model") -> None:
    with whole_file(path) as file:
        file.write(model.to_bytes())


def read_model(path: AnyPath) -> "Model":
    from pairclust.link import Model

    with about(path):
        return Model.from_bytes(Path(path).read_bytes())
