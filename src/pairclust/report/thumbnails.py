"""Small pictures of faces. Needs the extra `photos`."""

import io
from collections import defaultdict

import numpy as np

from pairclust.compute import Pool
from pairclust.embed.photos import open_photo
from pairclust.errors import InputError
from pairclust.formats.faces import Places
from pairclust.progress import track

SIDE = 112  # pixels
_MARGIN = 1.35  # the picture's side over the box's longer side


def make_thumbnails(places: Places, rows: np.ndarray, pool: Pool) -> dict[int, bytes | None]:
    """WebP bytes for each of `rows` that has a photo, or None if that is missing or is no longer the same picture."""
    by_photo = defaultdict(list)
    for row in rows.tolist():
        if places.paths[row]:
            by_photo[places.paths[row]].append(row)
    tasks = ((path, places.boxes[some]) for path, some in by_photo.items())
    made = track(pool.here.map(_of_photo, (), tasks, len(by_photo)), "Making thumbnails", len(by_photo))
    return {
        row: picture
        for pictures, some in zip(made, by_photo.values(), strict=True)
        for row, picture in zip(some, pictures, strict=True)
    }


def _of_photo(path: str, boxes: np.ndarray) -> list[bytes | None]:
    boxes = np.nan_to_num(boxes.astype(np.float64), posinf=0, neginf=0)
    sides = _MARGIN * boxes[:, 2:].max(axis=1)
    try:
        photo = open_photo(path, SIDE / max(sides.min(), SIDE))
    except (InputError, MemoryError):
        return [None] * len(boxes)
    full = np.array(photo.info["full_size"])
    pictures: list[bytes | None] = []
    for centre, side in zip(boxes[:, :2] + boxes[:, 2:] / 2, np.minimum(sides, full.min()), strict=True):
        if side < 1 or (centre < 0).any() or (centre > full).any():
            pictures.append(None)
            continue
        corner = (centre - side / 2).clip(0, full - side)
        left, top, right, bottom = (np.array([corner, corner + side]) / full).clip(0, 1).ravel() * (photo.size * 2)
        file = io.BytesIO()
        picture = photo.resize((SIDE, SIDE), box=(left, top, right, bottom), reducing_gap=2)
        picture.save(file, "WEBP", quality=70, method=1)
        pictures.append(file.getvalue())
    return pictures
