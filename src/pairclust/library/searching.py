"""Who a face is."""

import numpy as np

from pairclust.knn.cells import group_by
from pairclust.library import linking
from pairclust.library.history import History
from pairclust.library.intake import look_up
from pairclust.library.models import model_of
from pairclust.library.roll import NOBODY, Roll
from pairclust.library.views import Match
from pairclust.link.incremental import recognise
from pairclust.settings import Compute


def search(roll: Roll, queries: np.ndarray, compute: Compute) -> list[Match]:
    if not roll.present.any():
        return [Match(None, None, 1.0, None)] * len(queries)
    store, codes, names = roll.store, roll.store.array("embeddings"), History(roll).names()
    with linking.small_pool(compute) as pool:
        faces, confidence = recognise(linking.load(roll), codes, queries, model_of(store), pool)
    _look_into_shots(roll, queries, faces, confidence)
    people = np.where(faces < 0, NOBODY, roll.people[faces]).tolist()
    ids = dict(look_up(store, "id", "row", np.unique(faces).tolist()))
    return [
        Match(None, None, sure, None) if person == NOBODY else Match(person, names.get(person), sure, ids[face])
        for person, face, sure in zip(people, faces.tolist(), confidence.tolist(), strict=True)
    ]


def _look_into_shots(roll: Roll, queries: np.ndarray, faces: np.ndarray, confidence: np.ndarray) -> None:
    """Change `faces` from representatives, which are all that the graph has, to the nearest frames of their shots.

    A correction may have given that frame to someone else. A stored frame finds itself, however far from the rest.
    """
    codes, shots = roll.store.array("embeddings"), group_by(roll.representatives, len(roll))
    sizes = np.append(shots.sizes, 0)  # the last entry answers for -1
    for at in np.flatnonzero(sizes[faces] > 1):
        frames = shots.members[shots.starts[faces[at]] : shots.starts[faces[at] + 1]]
        faces[at] = frames[np.linalg.norm(codes[frames].astype(np.float32) - queries[at], axis=1).argmin()]
    frames = np.flatnonzero(sizes[roll.representatives] > 1)
    suspects = frames[np.isin(codes.view(np.int64)[frames, 0], queries.view(np.int64)[:, 0])]
    stored = {codes[frame].tobytes(): frame for frame in suspects[::-1]}
    for row, query in enumerate(queries if stored else ()):
        if (frame := stored.get(query.tobytes())) is not None:
            faces[row], confidence[row] = frame, 1
