"""Whether a photo is still the one in which a face was found. Only the ids that `pairclust embed` gives can tell."""

from collections import defaultdict
from collections.abc import Collection

import numpy as np

from pairclust.compute import open_pool
from pairclust.embed.records import FACE_ID, PHOTO_ID_LENGTH, SPOT, Photo, as_stored, centres
from pairclust.errors import InputError
from pairclust.progress import track
from pairclust.settings import Compute


def picture_id(face_id: object) -> str | None:
    return face_id[:PHOTO_ID_LENGTH] if isinstance(face_id, str) and FACE_ID.fullmatch(face_id) else None


def still_shows(photo: Photo, face_id: object, box: np.ndarray) -> bool:
    """False for another picture, and for one whose orientation tag has since turned the face away from its box."""
    if picture_id(face_id) != photo.id:
        return picture_id(face_id) is None
    if not (spot := SPOT.fullmatch(str(face_id))):
        return True
    stored = as_stored(box[None], photo)[0]
    return bool((abs(centres(stored) - np.array(spot.groups()[1:], int) / 100) <= stored[2:] / 2 + 0.01).all())


def expected_pictures(paths: np.ndarray, ids: np.ndarray | None) -> dict[str, set[str]]:
    """The pictures in which the faces at each path were found. A library has several if a photo was overwritten."""
    expected = defaultdict(set)
    for path, face in () if ids is None else zip(paths.tolist(), ids.tolist(), strict=True):
        if path and (picture := picture_id(face)):
            expected[path].add(picture)
    return dict(expected)


def without_overwritten(
    paths: np.ndarray, ids: np.ndarray | None, expected: dict[str, set[str]], compute: Compute
) -> tuple[np.ndarray, set[str]]:
    """`paths`, blank for each face whose file now holds the picture of other faces, and those files."""
    held = _pictures_in([path for path, pictures in expected.items() if len(pictures) > 1], compute)
    held = {path: picture for path, picture in held.items() if picture in expected[path]}
    if ids is not None and held:
        faces = zip(paths.tolist(), ids.tolist(), strict=True)
        paths = np.where(
            [path in held and picture_id(face) not in (None, held[path]) for path, face in faces], "", paths
        )
    return paths, set(held)


def replaced(photos: Collection[str], expected: dict[str, set[str]], compute: Compute) -> set[str]:
    """Those of `photos` that now hold another picture."""
    held = _pictures_in([path for path in expected if path in photos], compute)
    return {path for path, picture in held.items() if picture not in expected[path]}


def _pictures_in(paths: list[str], compute: Compute) -> dict[str, str | None]:
    if not paths:
        return {}
    with open_pool(compute) as pool:
        pictures = track(pool.here.map(_picture_in, (), zip(paths), len(paths)), "Checking photos", len(paths))
        return {path: picture for picture, path in zip(pictures, paths, strict=True)}


def _picture_in(path: str) -> str | None:
    from pairclust.embed.identity import identify
    from pairclust.embed.photos import read_photo

    try:
        return identify(read_photo(path)).id
    except InputError:
        return None
