"""What is known of a photo and of its faces, and how a box moves when the photo is turned."""

import re
from collections.abc import Mapping
from itertools import count
from typing import NamedTuple

import numpy as np

PHOTO_ID_LENGTH = 20  # hex digits: two of a billion photos share an id in fewer than one archive in a million
FACE_ID = re.compile(rf"[0-9a-f]{{{PHOTO_ID_LENGTH}}}-\w+")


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


def face_ids(photo: Photo, boxes: np.ndarray, known: Mapping[str, tuple[float, float]]) -> list[str]:
    """The photo's id, then where the face is, in hundredths of the stored photo.

    A count would pass one face's id to another once a detector found one more. A face that lies on the centre of a
    `known` one takes its id, since other settings or another orientation move a box a little.
    """
    ids: list[str] = []
    names, spots = list(known), np.array(list(known.values())).reshape(-1, 2)
    for box in boxes:
        offsets = (abs(spots - centres(box)) / box[2:]).max(1)
        near = [names[spot] for spot in offsets.argsort() if offsets[spot] < 0.3 and names[spot] not in ids]
        x, y = (100 * centres(box)).clip(0, 99).astype(int)
        fresh = (f"{photo.id}-x{x:02}y{y:02}{f'n{n}' if n > 1 else ''}" for n in count(1))
        ids.append(near[0] if near else next(face for face in fresh if face not in known and face not in ids))
    return ids


def _transposed(boxes: np.ndarray, photo: Photo) -> np.ndarray:
    return boxes[:, [1, 0, 3, 2]] if photo.orientation > 4 else boxes


def _mirrored(boxes: np.ndarray, photo: Photo) -> np.ndarray:
    mirrored = [photo.orientation in (2, 3, 6, 7), photo.orientation in (3, 4, 7, 8)]
    return np.hstack([np.where(mirrored, 1 - boxes[:, :2] - boxes[:, 2:], boxes[:, :2]), boxes[:, 2:]])
