"""Erasing faces for good. The commit drops them, and `Store.tidy` then overwrites what is left of their bytes."""

import numpy as np

from pairclust.embed import forget_faces
from pairclust.library.duplicates import keep_sketches
from pairclust.library.history import History
from pairclust.library.intake import look_up, possible_ids, tombstones
from pairclust.library.linking import unlink
from pairclust.library.redaction import redact
from pairclust.library.roll import NOBODY, Roll
from pairclust.library.store import Store
from pairclust.library.tracks import erase_tracks
from pairclust.settings import Compute


def with_copies(roll: Roll, faces: np.ndarray) -> np.ndarray:
    """`faces`, and the others that have the very same embedding as one of them."""
    codes = roll.store.array("embeddings")
    starts, wanted = codes.view(np.int64)[:, 0], {codes[face].tobytes() for face in faces}
    suspects = np.flatnonzero(np.isin(starts, starts[faces]) & roll.present)
    return suspects[[codes[face].tobytes() in wanted for face in suspects]]


def forget(roll: Roll, faces: np.ndarray, compute: Compute) -> None:
    store, codes = roll.store, roll.store.array("embeddings")
    rows, salt = faces.tolist(), store.fact("salt")
    ids = look_up(store, "id", "row", rows) + look_up(store, "id", "row", rows, "aliases")
    hashes = [(mark,) for row, face_id in ids for mark in tombstones(salt, possible_ids(face_id), codes[row])]
    store.db.executemany("INSERT OR IGNORE INTO tombstones VALUES (?)", hashes)
    keep_sketches(store, codes[faces])
    own = [text for _, *texts in look_up(store, "id, photo, path", "row", rows) for text in texts if text]
    names = _every_name(store)
    for table in "faces", "aliases":
        store.db.executemany(f"DELETE FROM {table} WHERE row = ?", [(row,) for row in rows])
    History(roll).erase(faces)
    redact(store, names - _every_name(store), _every_name(store), own)
    roll.people[faces], roll.photos[faces] = NOBODY, -1
    erase_tracks(roll, faces)
    unlink(roll, faces, compute)
    store.note(erasing=faces.astype("<i4").tobytes())
    forget_faces([face_id for _, face_id in ids])  # before the commit, because nothing knows the ids after it


def _every_name(store: Store) -> set[str]:
    """Those of the present, and of the undo history."""
    return {name for (name,) in store.db.execute("SELECT name FROM names WHERE name IS NOT NULL")}
