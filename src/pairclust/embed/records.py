"""What is known of a photo and of its faces, and how a box moves when the photo is turned."""

import re
from collections.abc import Mapping
from itertools import count
from typing import NamedTuple

import numpy as np

PHOTO_ID_LENGTH = 20  # hex digits: two of a billion photos share an id in fewer than one archive in a million
FACE_ID = re.compile(rf"[0-9a-f]{{{PHOTO_ID_LENGTH}}}-\w+")
SPOT = re.compile(r"([0-9a-f]{20})-x(\d\d)y(\d\d)(?:n\d+)?")  # libraries store such ids, so their form must not change


class Photo(NamedTuple):
    id: str
    orientation: int  # as in EXIF, from 1 to 8
    width: int  # upright
    height: int


class Found(NamedTuple):
    """The N faces of one photo."""

    boxes: np.ndarray  # N x 4: left, top, width and height
    scores: np.ndarray
    embeddings: np.ndarray  # N x D, float32


def as_stored(boxes: np.ndarray, photo: Photo) -> np.ndarray:
    """From pixels of the upright photo to shares of the stored one, which a new orientation tag leaves alone."""
    return _transposed(_mirrored(boxes / ([photo.width, photo.height] * 2), photo), photo)


def as_upright(boxes: np.ndarray, photo: Photo) -> np.ndarray:
    return _mirrored(_transposed(boxes, photo), photo) * ([photo.width, photo.height] * 2)


def centres(boxes: np.ndarray) -> np.ndarray:
    return boxes[..., :2] + boxes[..., 2:4] / 2


def shared_areas(box: np.ndarray, others: np.ndarray) -> np.ndarray:
    sides = np.minimum(box[:2] + box[2:], others[:, :2] + others[:, 2:]) - np.maximum(box[:2], others[:, :2])
    return sides.clip(0).prod(1)


def overlaps(box: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The intersection with each other box, over the union."""
    shared = shared_areas(box, others)
    return shared / (box[2:].prod() + others[:, 2:].prod(1) - shared)


def face_ids(photo: Photo, boxes: np.ndarray, known: Mapping[str, np.ndarray]) -> list[str]:
    """The photo's id, then where the face is, in hundredths of the stored photo.

    A count would pass one face's id to another once a detector found one more. A face that lies on the box of a
    `known` one takes its id, since other settings or another orientation move a box a little.
    """
    ids: dict[int, str] = {}
    pairs = [(share, face, name) for name, box in known.items() for face, share in enumerate(overlaps(box, boxes))]
    for _, face, name in sorted((pair for pair in pairs if pair[0] > 0.2), reverse=True):
        if name not in ids.values():
            ids.setdefault(face, name)
    for face, (x, y) in enumerate((100 * centres(boxes)).clip(0, 99).astype(int)):
        names = (spot_id(photo.id, x, y) + (f"n{n}" if n > 1 else "") for n in count(1))
        ids.setdefault(face, next(name for name in names if name not in known and name not in ids.values()))
    return [ids[face] for face in range(len(boxes))]


def spot_id(photo_id: str, x: int, y: int) -> str:
    return f"{photo_id}-x{x:02}y{y:02}"


def _transposed(boxes: np.ndarray, photo: Photo) -> np.ndarray:
    return boxes[:, [1, 0, 3, 2]] if photo.orientation > 4 else boxes


def _mirrored(boxes: np.ndarray, photo: Photo) -> np.ndarray:
    mirrored = [photo.orientation in (2, 3, 6, 7), photo.orientation in (3, 4, 7, 8)]
    return np.hstack([np.where(mirrored, 1 - boxes[:, :2] - boxes[:, 2:], boxes[:, :2]), boxes[:, 2:]])
