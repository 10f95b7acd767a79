"""Which of an input's faces are new to the library, and their records."""

import hashlib
import os
import re
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from pairclust.embed.records import SPOT, spot_id
from pairclust.errors import InputError
from pairclust.formats import Faces
from pairclust.library import duplicates, redaction
from pairclust.library.embedders import from_another_embedder
from pairclust.library.roll import Roll
from pairclust.library.store import Store
from pairclust.library.tracks import has_tracks

SAME_FACE = 0.98  # the cosine down to which two embeddings under one id are one face, embedded twice
TELLING = 24  # rises, and as many falls, from one number to the next: enough to tell an embedding from any other
FORGOTTEN = -1
HASHED_ID = re.compile(r"f[0-9a-f]{20}(-\d+)?")  # that of a face that came without one
VARIABLES = 900  # that any SQLite takes in one statement


class Intake(NamedTuple):
    ids: list[str]
    rows: np.ndarray  # each input face's row in the library, or FORGOTTEN
    new: np.ndarray  # the input faces that get a new row, in the order of those rows


def id_text(value: object) -> str:
    """One spelling for an id, whether it came as text or as any kind of number."""
    if isinstance(value, float):
        return "" if value != value else str(int(value)) if value.is_integer() else str(value)
    return "" if value is None else str(value).encode(errors="backslashreplace").decode()


def face_ids(faces: Faces, codes: np.ndarray) -> list[str]:
    """A face without an id gets a hash of its embedding, numbered if the input holds that embedding again."""
    ids = [""] * len(codes) if faces.ids is None else list(map(id_text, np.asarray(faces.ids).tolist()))
    seen: dict[str, int] = {}
    for row, text in enumerate(ids):
        if not text:
            text = "f" + hashlib.blake2b(codes[row].data, digest_size=10).hexdigest()
            seen[text] = times = seen.get(text, 0) + 1
            ids[row] = text if times == 1 else f"{text}-{times}"
    return ids


def tombstones(salt: bytes, ids: list[str], code: np.ndarray) -> list[bytes]:
    """What is kept of a forgotten face: enough to know its id or its embedding again, and nothing to read them from."""
    marked, falls = [*(face_id.encode() for face_id in ids), code.tobytes()], code[:-1] > code[1:]
    if min(falls.sum(), (code[:-1] < code[1:]).sum()) >= TELLING:  # these bits know it again after rounding too
        marked.append(np.packbits(falls).tobytes())
    return [hashlib.blake2b(data, digest_size=16, key=salt).digest() for data in marked]


def possible_ids(face_id: str) -> list[str]:
    """`face_id`, and those that a face from a photo gets if a run without the cache finds its box slightly shifted."""
    if not (spot := SPOT.fullmatch(face_id)):
        return [face_id]
    (photo, x, y), shifts = spot.groups(), product((-1, 0, 1), repeat=2)
    return [face_id, *(spot_id(photo, int(x) + right, int(y) + down) for right, down in shifts)]


def look_up(store: Store, columns: str, key: str, values: Sequence[object], table: str = "faces") -> list[tuple]:
    """`key` and `columns` of the faces whose `key` is among `values`."""
    found = []
    for start in range(0, len(values), VARIABLES):
        some = values[start : start + VARIABLES]
        query = f"SELECT {key}, {columns} FROM {table} WHERE {key} IN ({','.join('?' * len(some))})"
        found += store.db.execute(query, some).fetchall()
    return found


def row_of(store: Store, face_id: object) -> int:
    found = look_up(store, "row", "id", [id_text(face_id)])
    if not found:
        raise InputError(f"there is no face with the id {face_id!r}. `pairclust library export` lists them.")
    return found[0][1]


def check_kind(store: Store, faces: Faces, codes: np.ndarray, declared: str | None, adding: bool) -> None:
    """Refuse embeddings that cannot be compared with the library's."""
    dim, ours, theirs = store.fact("dim"), store.fact("embedder"), declared or faces.embedder
    if dim not in (None, faces.embeddings.shape[1]):
        raise InputError(
            f"the library's embeddings have {dim} dimensions, and these have {faces.embeddings.shape[1]}."
            " Use the library's embedder, or start another library."
        )
    if ours and theirs and ours != theirs:
        raise InputError(
            f"the library's embeddings are from {ours}, and these are from {theirs}."
            " Use the library's embedder, or start another library."
        )
    if adding and dim and (ours or theirs) and not (declared or ours == theirs):
        unnamed = "these embeddings do" if ours else "the library does"
        raise InputError(
            f"{unnamed} not name an embedder. If both are from {ours or theirs}, say so with --embedder."
            " If not, start another library."
        )
    if dim and not (declared or (ours and theirs)) and from_another_embedder(store.array("embeddings"), codes, dim):
        raise InputError(
            "these embeddings vary in other directions than the library's, as those of another embedder do. Start"
            " another library, or if the embedder is the same, give it a name with --embedder."
        )


def take_in(store: Store, ids: list[str], codes: np.ndarray) -> Intake:
    stored, buried = store.array("embeddings"), {row[0] for row in store.db.execute("SELECT hash FROM tombstones")}
    known = dict(look_up(store, "row", "id", ids)) if len(stored) else {}
    if len(stored):
        aliases = _found_again(store, ids, codes, known)
        store.db.executemany("INSERT OR IGNORE INTO aliases (id, row) VALUES (?, ?)", aliases.items())
        known |= aliases
    rows, new, salt = np.empty(len(ids), np.int64), list[int](), store.fact("salt")
    if store.fact("redacted"):
        hidden = {redaction.hidden_id(salt, face_id): face_id for face_id in ids if face_id not in known}
        known |= {hidden[text]: row for text, row in look_up(store, "row", "id", list(hidden))}
    if len(stored) and duplicates.are_distinguishable(stored, codes):
        known |= _embedded_again(store, ids, codes, known)
    for at, face_id in enumerate(ids):
        if face_id not in known:
            forgotten = buried and not buried.isdisjoint(tombstones(salt, [face_id], codes[at]))
            known[face_id] = FORGOTTEN if forgotten else len(stored) + len(new)
            new += [] if forgotten else [at]
        rows[at] = known[face_id]
    intake = Intake(ids, rows, np.array(new, np.int64))
    _check_repeats(intake, stored, codes)
    return intake


def _alike(codes: np.ndarray, others: np.ndarray) -> np.ndarray:
    a, b = codes.astype(np.float32), others.astype(np.float32)
    return np.vecdot(a, b) >= SAME_FACE * np.vecdot(a, a)


def _found_again(store: Store, ids: list[str], codes: np.ndarray, known: dict[str, int]) -> dict[str, int]:
    """The rows of faces from photos that the library has under another id, because their boxes have shifted."""
    stored, taken, found = store.array("embeddings"), set(known.values()), {}
    for at, face_id in enumerate(ids):
        if face_id not in known and (spot := SPOT.fullmatch(face_id)):
            query = "SELECT row FROM faces WHERE id BETWEEN ?1 || '-' AND ?1 || '.'"
            for (row,) in store.db.execute(query, (spot[1],)).fetchall():
                if row not in taken and _alike(codes[at], stored[row]):
                    found[face_id] = row
                    taken.add(row)
                    break
    return found


def _embedded_again(store: Store, ids: list[str], codes: np.ndarray, known: dict[str, int]) -> dict[str, int]:
    """The rows of faces without ids that the library has with nearly the same numbers, and the forgotten ones."""
    unknown = np.array([at for at, face_id in enumerate(ids) if face_id not in known], np.int64)
    found, taken = dict[str, int](), set(known.values())
    if len(unnamed := unknown[[bool(HASHED_ID.fullmatch(ids[at])) for at in unknown]]):
        new, old = duplicates.near_copies(store.array("embeddings"), codes[unnamed])
        free = {
            row
            for row, text in look_up(store, "id", "row", list(set(old.tolist()) - taken))
            if HASHED_ID.fullmatch(text)
        }
        for at, row in zip(unnamed[new].tolist(), old.tolist(), strict=True):
            if row in free:
                found.setdefault(ids[at], row)
    if store.fact("sketches"):
        found = {ids[at]: FORGOTTEN for at in unknown[duplicates.are_forgotten(store, codes[unknown])]} | found
    return found


def _check_repeats(intake: Intake, stored: np.ndarray, codes: np.ndarray) -> None:
    """Refuse one id for two faces. An id made from a photo needs no proof, and its embedding may well have changed."""
    repeats = intake.rows != FORGOTTEN
    repeats[intake.new] = False
    old = intake.rows < len(stored)
    for table, places, where in (stored, old, "the library"), (codes, ~old, "an earlier row"):
        faces = np.flatnonzero(repeats & places)
        for some in np.array_split(faces, len(faces) // 2**13 + 1) if len(faces) else ():
            rows = intake.rows[some] if table is stored else intake.new[intake.rows[some] - len(stored)]
            for at in some[~_alike(codes[some], table[rows])]:
                if not SPOT.fullmatch(intake.ids[at]):
                    raise InputError(
                        f"row {at} (counting from 0) of the input has the id {intake.ids[at]!r}, which is another"
                        f" face's in {where}. Give every face an id of its own, or leave the ids out."
                    )


def _photo_texts(faces: Faces, intake: Intake) -> list[str | None]:
    """The new faces' photos, where the input names them in a way that holds beyond itself."""
    if faces.photos is None or faces.photo_ids is None:
        return [None] * len(intake.new)
    texts = list(map(id_text, np.asarray(faces.photo_ids).tolist()))
    # Frames are numbered anew in each video, as tracks are.
    if (faces.ids is None or has_tracks(faces)) and all(text.isdecimal() for text in texts):
        return [None] * len(intake.new)
    return [texts[code] if code >= 0 else None for code in faces.photos[intake.new].tolist()]


def enter(roll: Roll, faces: Faces, intake: Intake) -> None:
    """Write the new faces' records, and give them their rows in the roll."""
    store, first, texts = roll.store, len(roll), _photo_texts(faces, intake)
    photos = np.full(len(texts), -1, np.int32)
    if faces.photos is not None:  # a photo's number is the row of its first face
        codes = faces.photos[intake.new]
        _, earliest, places = np.unique(codes, return_index=True, return_inverse=True)
        photos = np.where(codes < 0, -1, first + earliest[places])
        known = dict(look_up(store, "row", "photo", list(set(texts) - {None})))
        for at, text in enumerate(texts):
            if text in known:
                photos[at] = roll.photos[known[text]]
    roll.extend(photos)
    records = ((first + at, intake.ids[face], texts[at]) for at, face in enumerate(intake.new.tolist()))
    store.db.executemany("INSERT INTO faces (row, id, photo) VALUES (?, ?, ?)", records)


def update_places(store: Store, faces: Faces, intake: Intake) -> int:
    """Note where each face is now. One that is in several files keeps its path if it can. Returns how many moved."""
    if faces.places is None:
        return 0
    paths, boxes, scores = faces.places
    offers: dict[int, dict[bytes, int]] = {}
    for at, row in enumerate(intake.rows.tolist()):
        if row != FORGOTTEN and paths[at]:
            offers.setdefault(row, {}).setdefault(os.fsencode(paths[at]), at)
    moved, redacted = 0, store.fact("redacted")
    for row, old_path, old_box in look_up(store, "path, box", "row", list(offers)):
        path = old_path if old_path in offers[row] else next(iter(offers[row]))
        at = offers[row][path]
        box = boxes[at].astype("<f4").tobytes()  # which a new orientation tag changes
        if redacted and old_path is None and redaction.is_withheld(store, row, path):
            continue
        if (path, box) != (old_path, old_box):
            place = path, box, float(scores[at]), row
            store.db.execute("UPDATE faces SET path = ?, box = ?, score = ? WHERE row = ?", place)
        moved += old_path not in (None, path)
    return moved
