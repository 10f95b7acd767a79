"""A folder of photos changes after it has been clustered, so its faces are matched to a result leniently."""

from dataclasses import replace

import numpy as np

from pairclust.formats import Faces, Places
from pairclust.formats.matching import pick


def aligned(faces: Faces, ids: np.ndarray | None, places: Places | None) -> Faces | None:
    """A row for each of `ids`, or None if none is among `faces`. One that has gone has zeros, and its old place."""
    if ids is None or faces.ids is None:
        return None
    row_of = {str(face): row for row, face in enumerate(faces.ids.tolist())}
    rows = np.array([row_of.get(str(face), -1) for face in ids.tolist()], int)
    gone = rows < 0
    if gone.all():
        return None
    if faces.places:
        old = ("", 0, 0) if places is None else (column[gone] for column in places)
        places = Places(*(pick(column, rows, filler) for column, filler in zip(faces.places, old, strict=True)))
    coded = (faces.labels, faces.photos, faces.tracks)
    labels, photos, tracks = (None if codes is None else pick(codes, rows, -1) for codes in coded)
    kept = replace(faces, embeddings=pick(faces.embeddings, rows, 0), ids=ids, places=places, gaps=None, columns=None)
    return replace(kept, labels=labels, photos=photos, tracks=tracks)
