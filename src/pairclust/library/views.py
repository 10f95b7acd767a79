"""What a library tells its callers."""

import os
import re
from typing import NamedTuple

import numpy as np

from pairclust.formats import Faces, Places
from pairclust.library.claims import SHARED
from pairclust.library.history import History
from pairclust.library.roll import NOBODY, Roll

WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,17}")
CODE_SCALE = 32767  # of the stored embeddings


class Clash(NamedTuple):
    """A label that may be wrong. Its own face has the name all the same."""

    face: str  # its id
    label: str
    other: str | None  # another name in its cluster; None if that cluster is unlike the label's other faces


class _Counts(NamedTuple):
    added: int  # faces that are new to the library
    known: int  # faces that it had already
    forgotten: int  # faces that it was told to forget, and so left out
    moved: int  # known faces whose photo has a new path
    overruled: int  # labels that were not taken as names, because an earlier correction says otherwise
    faces: int  # in the library now
    people: int


class Added(_Counts):
    """What an add did. It unpacks as the seven counts."""

    clashes: tuple[Clash, ...] = ()  # among the input's labels


class Snapshot(NamedTuple):
    """Every face, in the order of arrival."""

    faces: Faces  # with unit embeddings, ids, and photos, tracks and places where known
    labels: np.ndarray  # each face's person, -1 for nobody
    confidence: np.ndarray
    names: dict[int, str]


class Person(NamedTuple):
    id: int
    faces: int
    name: str | None


class Match(NamedTuple):
    person: int | None  # None for nobody known
    name: str | None
    confidence: float  # in that answer
    face: str | None  # the id of the person's nearest face


def people_of(roll: Roll) -> list[Person]:
    """The largest first."""
    (people, sizes), names = np.unique(roll.people[roll.people != NOBODY], return_counts=True), History(roll).names()
    order = np.argsort(-sizes, kind="stable")
    return [
        Person(p, size, names.get(p)) for p, size in zip(people[order].tolist(), sizes[order].tolist(), strict=True)
    ]


def snapshot_of(roll: Roll, embeddings: bool) -> Snapshot:
    store, rows, history = roll.store, np.flatnonzero(roll.present), History(roll)
    labels, dim = roll.people[rows], store.fact("dim", 0) if embeddings else 0
    alone = np.bincount(labels + 1)[labels + 1] == 1
    confidence = np.where(alone | (history.weights()[rows] > SHARED), np.float32(1), roll.confidence[rows])
    confidence[labels == NOBODY] = 0

    texts = [text for (text,) in store.db.execute("SELECT id FROM faces ORDER BY row")]
    numbers = all(map(WHOLE_NUMBER.fullmatch, texts))
    ids = np.array(list(map(int, texts)), np.int64) if numbers else np.array(texts, object)
    vectors = np.multiply(store.array("embeddings")[rows, :dim], 1 / CODE_SCALE, dtype=np.float32)
    photos, photo_ids = _photos(roll, rows)
    tracks, track_ids = _tracks(roll, rows)
    faces = Faces(
        vectors,
        ids,
        photos=photos,
        sources=tuple(sorted(store.folder.iterdir())),
        photo_ids=photo_ids,
        places=_places(roll, rows),
        embedder=store.fact("embedder"),
        tracks=tracks,
        track_ids=track_ids,
    )
    return Snapshot(faces, labels, confidence, history.names())


def _photos(roll: Roll, rows: np.ndarray) -> tuple[np.ndarray | None, np.ndarray | None]:
    known = roll.photos[rows] >= 0
    if not known.any():
        return None, None
    codes, named = np.full(len(rows), -1, np.int32), "SELECT row, photo FROM faces WHERE photo IS NOT NULL"
    numbers, codes[known] = np.unique(roll.photos[rows[known]], return_inverse=True)
    texts = {roll.photos[row]: text for row, text in roll.store.db.execute(named)}
    return codes, np.array([texts.get(number, f"photo-{number}") for number in numbers], object)


def _tracks(roll: Roll, rows: np.ndarray) -> tuple[np.ndarray | None, np.ndarray | None]:
    numbers, codes = np.unique(np.r_[-1, roll.tracks[rows]], return_inverse=True)
    return (codes[1:].astype(np.int32) - 1, numbers[1:].astype(str)) if len(numbers) > 1 else (None, None)


def _places(roll: Roll, rows: np.ndarray) -> Places | None:
    """A face that came without a place has an empty path."""
    found = roll.store.db.execute("SELECT row, path, box, score FROM faces WHERE path IS NOT NULL").fetchall()
    if not found:
        return None
    places = Places(
        np.full(len(rows), "", object), np.zeros((len(rows), 4), np.float32), np.zeros(len(rows), np.float32)
    )
    known, paths, boxes, scores = zip(*found, strict=True)
    at = np.searchsorted(rows, known)
    places.paths[at], places.scores[at] = list(map(os.fsdecode, paths)), np.array(scores, float)
    places.boxes[at] = np.frombuffer(b"".join(boxes), "<f4").reshape(-1, 4)
    return places
