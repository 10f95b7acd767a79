"""Where faces are in photos, as the columns of a table."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote_to_bytes

import numpy as np

BOX_COLUMNS = ("left", "top", "width", "height")
PLACE_COLUMNS = ("path", *BOX_COLUMNS, "score")
PHOTO_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp"),
    *(".heic", ".heif", ".hif", ".avif", ".tif", ".tiff", ".bmp"),
)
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


def places_in(parts: Mapping[str, np.ndarray], columns: Mapping[str, np.ndarray], folder: Path) -> Places | None:
    """The places, from the columns of those roles, or else whole pictures from any column that names existing ones.

    A face that is its whole picture has a box of NaN. Relative paths start at `folder`.
    """
    start = str(folder.absolute())
    boxed = all(name in parts and parts[name].dtype.kind in "iuf" for name in BOX_COLUMNS)
    paths = parts.get("path") if boxed else None
    if (
        paths is None
        and (paths := next((cells for cells in columns.values() if _has_pictures(cells, start)), None)) is None
    ):
        return None
    texts, scores = paths.tolist(), parts.get("score", paths)
    path_of = {text: _as_path(str(text), start) for text in set(texts)}
    boxes = np.stack([parts[name] for name in BOX_COLUMNS], axis=1) if boxed else np.full((len(texts), 4), np.nan)
    scores = scores.astype(np.float32) if scores.dtype.kind in "iuf" else np.ones(len(texts), np.float32)
    return Places(np.array([path_of[text] for text in texts], object), boxes.astype(np.float32), scores)


def _has_pictures(cells: np.ndarray, folder: str) -> bool:
    names = (cell for cell in map(str, cells[:50].tolist()) if cell.lower().endswith(PHOTO_SUFFIXES))
    return any(os.path.isfile(_as_path(name, folder)) for name in names)  # noqa: PTH113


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
