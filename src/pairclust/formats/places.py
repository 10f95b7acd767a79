"""Where faces are in photos, as the columns of a table."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote_to_bytes

import numpy as np

BOX_COLUMNS = ("left", "top", "width", "height")
PLACE_COLUMNS = ("path", *BOX_COLUMNS, "score")
_URI = "file://"


class Places(NamedTuple):
    """Where each face is in the user's photos."""

    paths: np.ndarray  # objects: the photo's absolute path, as `os.fsdecode` gives it
    boxes: np.ndarray  # N x 4, float32: left, top, width and height, in pixels of the upright photo
    scores: np.ndarray  # the detector's, from 0 to 1


def place_columns(places: Places | None) -> dict[str, np.ndarray]:
    if places is None:
        return {}
    paths = np.array([_as_text(path) for path in places.paths.tolist()], object)
    numbers = (*np.asarray(places.boxes, np.float32).reshape(-1, 4).T, np.asarray(places.scores, np.float32))
    return dict(zip(PLACE_COLUMNS, (paths, *numbers), strict=True))


def places_in(columns: Mapping[str, np.ndarray], file: Path) -> Places | None:
    """The places, if `columns` has a path and a box. Relative paths start at the folder of `file`."""
    if not columns.keys() >= {"path", *BOX_COLUMNS}:
        return None
    folder, texts = str(file.absolute().parent), columns["path"].tolist()
    path_of = {text: _as_path(str(text), folder) for text in set(texts)}
    boxes = np.stack([columns[name] for name in BOX_COLUMNS], axis=1).astype(np.float32)
    scores = columns["score"].astype(np.float32) if "score" in columns else np.ones(len(boxes), np.float32)
    return Places(np.array([path_of[text] for text in texts], object), boxes, scores)


def _as_text(path: str | None) -> str:
    """A path that is not valid UTF-8 becomes a file: URI, so that the table stays readable and nothing is lost."""
    text = os.fspath(path or "")
    try:
        text.encode()
    except UnicodeEncodeError:
        return _URI + quote(os.fsencode(text))
    return text


def _as_path(text: str, folder: str) -> str:
    if text.startswith(_URI):
        return os.fsdecode(unquote_to_bytes(text.removeprefix(_URI)))
    return text and os.path.join(folder, text)  # noqa: PTH118  (Path is too slow for a million photos)
