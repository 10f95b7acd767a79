"""One transaction on a library's records and array files.

Array files are only added to, or succeeded by a file of the next generation. The records say which generation counts
and how many of its rows, so SQLite's commit is the one moment at which anything changes.
"""

import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from pairclust.errors import InputError
from pairclust.formats.files import about
from pairclust.library.folder import check, private, sole_writer

RECORDS = "records.sqlite"
SCHEMA = """
CREATE TABLE facts (key TEXT PRIMARY KEY, value);
CREATE TABLE arrays (name TEXT PRIMARY KEY, generation INTEGER, rows INTEGER, width INTEGER);
CREATE TABLE faces (row INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, photo TEXT, path BLOB, box BLOB, score REAL);
CREATE INDEX photos ON faces (photo) WHERE photo IS NOT NULL;
CREATE TABLE aliases (row INTEGER, id TEXT, PRIMARY KEY (row, id)) WITHOUT ROWID;
CREATE TABLE steps (step INTEGER PRIMARY KEY, action TEXT NOT NULL, runs INTEGER NOT NULL, pins BLOB NOT NULL);
CREATE TABLE names (person INTEGER, step INTEGER, name TEXT, PRIMARY KEY (person, step));
CREATE TABLE tombstones (hash BLOB PRIMARY KEY) WITHOUT ROWID;
"""
TYPES = {"embeddings": "<i2", "faces": "<i4", "lists": "<i8", "arrivals": "<i8", "summaries": "<i4", "centres": "<i2"}
ARRAY_FILE = re.compile(rf"({'|'.join(TYPES)})-\d+\.bin")
PATIENCE = 600.0  # seconds that a commit waits for readers, and a reader for a commit


def damaged(what: object) -> InputError:
    return InputError(f"the library is damaged ({what}). Restore its folder from a backup.")


class Store:
    def __init__(self, folder: Path, db: sqlite3.Connection) -> None:
        self.folder, self.db = folder, db

    def fact(self, key: str, default: Any = None) -> Any:
        row = self.db.execute("SELECT value FROM facts WHERE key = ?", (key,)).fetchone()
        return default if row is None else row[0]

    def note(self, **facts: object) -> None:
        changed = [(key, value) for key, value in facts.items() if value != self.fact(key)]
        self.db.executemany("INSERT OR REPLACE INTO facts VALUES (?, ?)", changed)

    def array(self, name: str) -> np.ndarray:
        """Memory-mapped. Writing to it changes no file, but being writable spares Numba a second compilation."""
        path, _, rows, width = self._entry(name)
        if not rows * width:
            return np.empty((rows, width), TYPES[name])
        return np.asarray(np.memmap(path, TYPES[name], "c", shape=(rows, width)))

    def append(self, name: str, block: np.ndarray) -> None:
        _, generation, rows, _ = self._entry(name)
        if len(block):
            self._write(name, generation, rows, block)

    def replace(self, name: str, block: np.ndarray) -> None:
        self._write(name, self._entry(name)[1] + 1, 0, block)

    def _write(self, name: str, generation: int, start: int, block: np.ndarray) -> None:
        block = np.ascontiguousarray(block, TYPES[name])
        with _synced(private(self.folder / f"{name}-{generation}.bin")) as file:
            file.seek(start * block.shape[1] * block.itemsize)
            file.write(block.reshape(-1).data)
        entry = name, generation, start + len(block), block.shape[1]
        self.db.execute("INSERT OR REPLACE INTO arrays VALUES (?, ?, ?, ?)", entry)

    def _entry(self, name: str) -> tuple[Path, int, int, int]:
        found = self.db.execute("SELECT generation, rows, width FROM arrays WHERE name = ?", (name,)).fetchone()
        generation, rows, width = found or (0, 0, 0)
        return self.folder / f"{name}-{generation}.bin", generation, rows, width

    def lengths(self) -> dict[Path, int]:
        """The bytes that count in each file that counts. None of them may be missing."""
        lengths = {}
        for (name,) in self.db.execute("SELECT name FROM arrays").fetchall():
            path, _, rows, width = self._entry(name)
            lengths[path] = rows * width * np.dtype(TYPES[name]).itemsize
            if not path.exists() or path.stat().st_size < lengths[path]:
                raise damaged(f"{path.name} is missing or cut short")
        return lengths

    def tidy(self) -> None:
        """Remove what a failed or a finished change left behind, and finish any erasing. It can be done twice."""
        lengths = self.lengths()
        for path in self.folder.iterdir():
            if path not in lengths and ARRAY_FILE.fullmatch(path.name):
                path.unlink()
            elif path in lengths and path.stat().st_size > lengths[path]:
                os.truncate(path, lengths[path])
        if erased := self.fact("erasing"):
            path, _, _, width = self._entry("embeddings")
            with _synced(path) as file:
                for row in np.frombuffer(erased, "<i4").tolist():
                    file.seek(2 * width * row)
                    file.write(bytes(2 * width))
            self.db.execute("VACUUM")  # secure_delete misses the copies that moving a record between pages leaves
            self.db.execute("DELETE FROM facts WHERE key = 'erasing'")


@contextmanager
def _synced(path: Path) -> Iterator[Any]:
    with path.open("r+b") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def _explained(folder: Path) -> Iterator[None]:
    with about(folder):
        try:
            yield
        except sqlite3.OperationalError as error:
            raise InputError(f"{error}. Check the disk's free space and the folder's permissions.") from None
        except sqlite3.DatabaseError as error:
            if type(error) is not sqlite3.DatabaseError:  # its subclasses mean a fault in this code
                raise
            raise damaged(error) from None


@contextmanager
def _connect(folder: Path, create: bool) -> Iterator[sqlite3.Connection]:
    begun = any(ARRAY_FILE.fullmatch(file.name) for file in folder.iterdir())
    path = private(folder / RECORDS) if create else folder / RECORDS
    with closing(sqlite3.connect(path if path.exists() else ":memory:", timeout=PATIENCE, isolation_level=None)) as db:
        # Without spilling, readers are shut out only during the commit. No temporary file may hold a name.
        for pragma in "secure_delete = ON", "cache_spill = OFF", "temp_store = MEMORY", "synchronous = EXTRA":
            db.execute(f"PRAGMA {pragma}")
        if db.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
            yield db
        elif begun:
            raise damaged(f"{RECORDS} is missing or empty")
        else:
            with closing(db if create else sqlite3.connect(":memory:", isolation_level=None)) as blank:
                blank.executescript(f"BEGIN; {SCHEMA} COMMIT;")
                yield blank


@contextmanager
def writing(folder: Path, wait: float) -> Iterator[Store]:
    """Everything in the block happens, or nothing does."""
    with _explained(folder):
        check(folder)
        with sole_writer(folder, wait), _connect(folder, create=True) as db:
            check(folder)  # a later release may have converted it during the wait
            store = Store(folder, db)
            store.tidy()
            db.execute("BEGIN IMMEDIATE")
            try:
                yield store
                db.commit()
            except BaseException:
                with suppress(OSError, sqlite3.Error):  # the first error is the one to tell
                    db.rollback()
                    store.tidy()
                raise
            store.tidy()


@contextmanager
def reading(folder: Path) -> Iterator[Store]:
    """One whole state, which no writer changes before the block ends."""
    with _explained(folder):
        check(folder)
        with _connect(folder, create=False) as db:
            store = Store(folder, db)
            if store.fact("erasing"):
                # If this fails, a writer is at it already, or the disk is full or read-only. Reading still works.
                with suppress(InputError), writing(folder, wait=0):
                    pass
            db.execute("BEGIN")
            store.lengths()
            yield store
