"""Whether a photo is still the one in which a face was found. Only the ids that `pairclust embed` gives can tell."""

import re
from collections.abc import Collection

import numpy as np

from pairclust.compute import open_pool
from pairclust.embed.records import FACE_ID, PHOTO_ID_LENGTH, Photo, as_stored, centres
from pairclust.errors import InputError
from pairclust.progress import track
from pairclust.settings import Compute

_SPOT = re.compile(r"-x(\d\d)y(\d\d)")


def picture_id(face_id: object) -> str | None:
    return face_id[:PHOTO_ID_LENGTH] if isinstance(face_id, str) and FACE_ID.fullmatch(face_id) else None


def still_shows(photo: Photo, face_id: object, box: np.ndarray) -> bool:
    """False for another picture, and for one whose orientation tag has since turned the face away from its box."""
    if picture_id(face_id) != photo.id:
        return picture_id(face_id) is None
    if not (spot := _SPOT.search(str(face_id))):
        return True
    stored = as_stored(box[None], photo)[0]
    return bool((abs(centres(stored) - np.array(spot.groups(), int) / 100) <= stored[2:] / 2 + 0.01).all())


def replaced(photos: Collection[str], paths: np.ndarray, ids: np.ndarray | None, compute: Compute) -> set[str]:
    """Those of `photos` that now hold another picture. `paths` and `ids` have an entry a face."""
    faces = () if ids is None else zip(paths.tolist(), ids.tolist(), strict=True)
    expected = {path: picture for path, face in faces if path in photos and (picture := picture_id(face))}
    with open_pool(compute) as pool:
        holding = track(pool.here.map(_holds, (), expected.items(), len(expected)), "Checking photos", len(expected))
        return {path for holds, path in zip(holding, expected, strict=True) if not holds}


def _holds(path: str, picture: str) -> bool:
    from pairclust.embed.identity import identify
    from pairclust.embed.photos import read_photo

    try:
        return identify(read_photo(path)).id == picture
    except InputError:
        return False
