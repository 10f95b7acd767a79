"""What has been embedded already, in one private SQLite file."""

import hashlib
import logging
import os
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from pairclust.embed.records import FACE_ID, Found, Photo, as_stored, as_upright, face_ids
from pairclust.errors import InputError
from pairclust.formats.files import FileError

VARIABLE = "PAIRCLUST_CACHE"
SAVE_EVERY = 2.0  # seconds of work that a kill can lose
PATIENCE = 600  # seconds to wait for another run's write

# A recipe is the models with the settings. A spot is a face's id and box, and is the same for every recipe.
# There is no write-ahead log: it would keep erased embeddings, and does not work on a network disk.
_SCHEMA = """
PRAGMA secure_delete = ON;
PRAGMA journal_mode = DELETE;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS files (path PRIMARY KEY, stamp, photo, orientation, width, height) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS searched (photo, recipe, turn, best, PRIMARY KEY (photo, recipe, turn)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS spots (id TEXT PRIMARY KEY, box) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS forgotten (id TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS faces (id TEXT, recipe, box, score, embedding, PRIMARY KEY (id, recipe));
COMMIT;
"""
_OF_PHOTO = "id BETWEEN ?1 || '-' AND ?1 || '.'"


def cache_folder() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "pairclust")
    return Path(os.path.expanduser(os.environ.get(VARIABLE) or default))  # noqa: PTH111  (it needs no home folder)


def home_folder() -> Path:
    """For a user who has none, a place that holds nothing."""
    try:
        return Path.home().resolve()
    except RuntimeError:
        return Path(os.devnull)


def forget_faces(ids: Iterable[object]) -> int:
    """Erase these faces from the cache, and keep them out of later runs. Returns how many embeddings it held."""
    rows = [(str(face),) for face in ids if FACE_ID.fullmatch(str(face))]
    if not rows:
        return 0
    with _database() as database:
        with database:
            database.executemany("INSERT OR IGNORE INTO forgotten VALUES (?)", rows)
            erased = database.executemany("DELETE FROM faces WHERE id = ?", rows).rowcount
        database.execute("VACUUM")  # secure_delete misses the stale copies that splitting a page leaves behind
    return erased


def are_forgotten(ids: np.ndarray) -> np.ndarray:
    """For each id, whether `forget_faces` has been given it."""
    if not cache_folder().exists():
        return np.zeros(len(ids), bool)
    with _database() as database:
        forgotten = {face for (face,) in database.execute("SELECT id FROM forgotten")}
    return np.array([face in forgotten for face in ids.tolist()], bool)


def _created(path: Path) -> Path | str:
    """A user with no home folder to write in gets a temporary database, which SQLite calls by the empty name."""
    try:
        if path.parts[0] == "~":
            raise OSError(0, "there is no home folder")
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        if not path.exists():  # closing a file that SQLite has open in this process would drop its locks
            path.touch(0o600)
    except OSError as error:
        message = f"{path}: cannot create the cache ({error.strerror}). Set {VARIABLE} to a folder"
        if os.environ.get(VARIABLE):
            raise FileError(f"{message}.") from None
        logging.getLogger(__name__).warning("%s, or each run embeds every photo again.", message)
        return ""
    return path


@contextmanager
def _database() -> Iterator[sqlite3.Connection]:
    path = _created(cache_folder() / "faces.sqlite")
    try:
        with closing(sqlite3.connect(path, timeout=PATIENCE, isolation_level="IMMEDIATE")) as database:
            database.executescript(_SCHEMA)
            yield database
    except sqlite3.DatabaseError as error:
        raise FileError(
            f"{path}: cannot use the cache ({error}). Delete it if it is damaged, or set {VARIABLE} to another folder."
        ) from None


@contextmanager
def open_cache(recipe: str, photos: Path) -> Iterator[Cache]:
    folder, photos = cache_folder().resolve(), photos.resolve()
    # Photo folders get synced and shared. A home folder is not one, though it may be searched for photos.
    if folder.is_relative_to(photos) and not home_folder().is_relative_to(photos):
        raise InputError(f"the cache {folder} would be among the photos. Set {VARIABLE} to a folder elsewhere.")
    with _database() as database:
        cache = Cache(database, recipe)
        try:
            yield cache
        finally:
            cache.save()


class Cache:
    """Additions wait in memory and are saved together, so that the file is never locked while a model runs."""

    def __init__(self, database: sqlite3.Connection, recipe: str) -> None:
        self._database, self._recipe = database, _digest(recipe)
        self._files: list[tuple[object, ...]] = []
        self._found: list[tuple[Photo, Found]] = []
        self._saved = time.monotonic()

    def photo_at(self, path: str, stamp: str) -> Photo | None:
        query = "SELECT photo, orientation, width, height FROM files WHERE path = ? AND stamp = ?"
        rows = self._database.execute(query, (_digest(path), stamp)).fetchall()
        return Photo(*rows[0]) if rows else None

    def has(self, photo: Photo) -> bool:
        query = "SELECT 1 FROM searched WHERE photo = ? AND recipe = ? AND turn = ?"
        return bool(self._database.execute(query, (photo.id, self._recipe, photo.orientation)).fetchall())

    def faces_of(self, photo: Photo) -> tuple[list[str], Found]:
        query = f"SELECT id, box, score, embedding FROM faces WHERE {_OF_PHOTO} AND recipe = ?2 ORDER BY id"
        rows = self._database.execute(query, (photo.id, self._recipe)).fetchall()
        boxes = np.array([np.frombuffer(row[1], "<f8") for row in rows]).reshape(-1, 4)
        embeddings = np.array([np.frombuffer(row[3], "<f4") for row in rows])
        return [row[0] for row in rows], Found(as_upright(boxes, photo), np.array([row[2] for row in rows]), embeddings)

    def count_forgotten(self, photo: Photo) -> int:
        return self._database.execute(f"SELECT count(*) FROM forgotten WHERE {_OF_PHOTO}", (photo.id,)).fetchall()[0][0]

    def add_file(self, path: str, stamp: str, photo: Photo) -> None:
        self._files.append((_digest(path), stamp, *photo))
        self._save_if_due()

    def add_faces(self, photo: Photo, found: Found) -> None:
        self._found.append((photo, found))
        self._save_if_due()

    def _save_if_due(self) -> None:
        if time.monotonic() - self._saved >= SAVE_EVERY:
            self.save()

    def save(self) -> None:
        files, found, self._files, self._found = self._files, self._found, [], []
        with self._database:
            self._database.executemany("INSERT OR REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?)", files)
            for photo, faces in found:
                self._write_faces(photo, faces)
        self._saved = time.monotonic()

    def _write_faces(self, photo: Photo, found: Found) -> None:
        """Of the orientations that a photo has had, the detector is surest in the right one, so that one is kept."""
        execute, key = self._database.execute, (photo.id, self._recipe)
        best = float(found.scores.max(initial=0))
        rivals = execute("SELECT 1 FROM searched WHERE photo = ? AND recipe = ? AND best > ?", (*key, best)).fetchall()
        execute("INSERT OR IGNORE INTO searched VALUES (?, ?, ?, ?)", (*key, photo.orientation, best))
        if rivals:
            return
        execute(f"DELETE FROM faces WHERE {_OF_PHOTO} AND recipe = ?2", key)
        spots = execute(f"SELECT id, box FROM spots WHERE {_OF_PHOTO}", (photo.id,))
        boxes = as_stored(found.boxes, photo).astype("<f8")
        ids = face_ids(photo, boxes, {face: np.frombuffer(box, "<f8") for face, box in spots})
        for face, box, score, embedding in zip(ids, boxes, found.scores.tolist(), found.embeddings, strict=True):
            execute("INSERT OR IGNORE INTO spots VALUES (?, ?)", (face, box.tobytes()))
            row = face, self._recipe, box.tobytes(), score, embedding.astype("<f4").tobytes()
            execute("INSERT INTO faces SELECT ?1, ?2, ?3, ?4, ?5 WHERE ?1 NOT IN forgotten", row)


def _digest(text: str) -> bytes:
    return hashlib.sha256(os.fsencode(text)).digest()[:16]
