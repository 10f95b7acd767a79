"""Small pictures of faces. Needs the extra `photos`."""

import io
from collections import defaultdict

import numpy as np

from pairclust.compute import Pool
from pairclust.embed.identity import identify
from pairclust.embed.photos import Image, decode, decoding, read_photo
from pairclust.embed.records import centres
from pairclust.errors import InputError
from pairclust.formats import Places
from pairclust.progress import track
from pairclust.report.originals import still_shows

SIDE = 112  # pixels
_MARGIN = 1.35  # the picture's side over the box's longer side
_BEYOND = "#222222"  # the colour past the photo's edge


def make_thumbnails(places: Places, ids: np.ndarray | None, rows: np.ndarray, pool: Pool) -> dict[int, bytes | None]:
    """WebP bytes for each of `rows` that has a photo, or None if that is missing or is no longer the same picture."""
    by_photo = defaultdict(list)
    for row in rows.tolist():
        if places.paths[row]:
            by_photo[places.paths[row]].append(row)
    tasks = ((path, places.boxes[some], some if ids is None else ids[some].tolist()) for path, some in by_photo.items())
    made = track(pool.here.map(_of_photo, (), tasks, len(by_photo)), "Making thumbnails", len(by_photo))
    return {
        row: picture
        for pictures, some in zip(made, by_photo.values(), strict=True)
        for row, picture in zip(some, pictures, strict=True)
    }


def _of_photo(path: str, boxes: np.ndarray, ids: list[object]) -> list[bytes | None]:
    try:
        data = read_photo(path)
        photo = identify(data)
        whole = np.isnan(boxes).all(axis=1, keepdims=True)  # the file is the face's crop
        boxes = np.where(whole, [0, 0, photo.width, photo.height], np.nan_to_num(boxes, posinf=0, neginf=0))
        with decoding():
            image = decode(data, SIDE / max(_MARGIN * boxes[:, 2:].max(axis=1).min(), SIDE))
    except InputError, MemoryError:
        return [None] * len(boxes)
    return [_crop(image, box) if still_shows(photo, face, box) else None for face, box in zip(ids, boxes, strict=True)]


def _crop(image: Image.Image, box: np.ndarray) -> bytes | None:
    """A square with the face in its middle, even at the photo's edge, where a neighbour could be taken for it."""
    full, centre = np.array(image.info["full_size"]), centres(box)
    side = min(_MARGIN * box[2:].max(), full.max())
    if side < 1 or (centre < 0).any() or (centre > full).any():
        return None
    corner = centre - side / 2
    seen = np.array([corner, corner + side]).clip(0, full)
    (left, top), (right, bottom) = (seen / full * image.size).tolist()
    start, stop = ((seen - corner) * SIDE / side).round().astype(int)
    width, height = (stop - start).clip(1).tolist()
    picture, file = Image.new("RGB", (SIDE, SIDE), _BEYOND), io.BytesIO()  # new, so it has none of the photo's tags
    picture.paste(image.resize((width, height), box=(left, top, right, bottom), reducing_gap=2), start.tolist())
    picture.save(file, "WEBP", quality=70, method=1)
    return file.getvalue()
