"""The folder of a library: what marks it as one, and who may write to it."""

import json
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from pairclust.errors import InputError
from pairclust.formats.files import AnyPath, whole_file

FORMAT = 2
MARKER, LOCK = "library.json", "lock"
LITTER = "lost+found", ".DS_Store", "Thumbs.db", ".*.part"  # what an empty folder may hold


class Busy(InputError):
    """Another writer has the library."""


def _format(folder: Path) -> int | None:
    try:
        about = json.loads((folder / MARKER).read_bytes())
        return int(about["format"]) if about["kind"] == "pairclust library" else None
    except FileNotFoundError, NotADirectoryError, ValueError, LookupError, TypeError:
        return None


def is_library(path: AnyPath) -> bool:
    """Whether `path` is a library, of this format or of any other."""
    return _format(Path(path)) is not None


def check(folder: Path) -> None:
    """Refuse what this release cannot open, having read nothing but the marker."""
    found = _format(folder)
    if found is None:
        raise InputError("there is no library here. Check the path, or start one with `pairclust library add`.")
    if found > FORMAT:
        raise InputError(f"the library has format {found}, and this release reads {FORMAT}. Upgrade pairclust.")


def check_usable(folder: Path) -> None:
    """`check`, but a place where a library could be started passes too."""
    taken = folder.is_file() or (folder.is_dir() and any(not any(map(path.match, LITTER)) for path in folder.iterdir()))
    if is_library(folder):
        check(folder)
    elif taken:
        raise InputError("this is neither a library nor an empty folder. Name a new folder for the library.")


def create(folder: Path) -> None:
    """Make `folder` an empty library, unless it is a library."""
    check_usable(folder)
    if not is_library(folder):
        folder.mkdir(0o700, parents=True, exist_ok=True)
        mark(folder)


def mark(folder: Path) -> None:
    """Say that `folder` is a library of this release's format."""
    if _format(folder) != FORMAT:
        with whole_file(folder / MARKER) as file:
            file.write(json.dumps({"kind": "pairclust library", "format": FORMAT}).encode() + b"\n")
        (folder / MARKER).chmod(0o600)


def private(path: Path) -> Path:
    """`path`, created empty and for its owner's eyes if it was missing."""
    if not path.exists():
        path.touch(0o600)
    return path


@contextmanager
def sole_writer(folder: Path, wait: float) -> Iterator[None]:
    """SQLite's lock on an empty file works on every system, between threads too, and ends with its process."""
    deadline = time.monotonic() + wait
    with closing(sqlite3.connect(private(folder / LOCK), timeout=0, isolation_level=None)) as lock:
        while True:
            try:
                lock.execute("PRAGMA journal_mode = MEMORY")
                lock.execute("BEGIN IMMEDIATE")
                break
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                    raise
                if time.monotonic() >= deadline:
                    raise Busy("another process is changing the library. Try again when it has finished.") from None
                time.sleep(0.05)  # here and not inside SQLite, so that Ctrl-C is heard
        yield
