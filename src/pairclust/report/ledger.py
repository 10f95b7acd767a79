"""What an export has put in its folder. A later one removes nothing that it does not find here, unchanged."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from pairclust.errors import InputError
from pairclust.formats import whole_file

LEDGER = ".pairclust-export"
# File managers leave the first few in any folder that they show. The last is a draft from a run that was killed.
_LITTER = re.compile(r"\.DS_Store|\._.+|Thumbs\.db|desktop\.ini|\.directory|\.[0-9a-f]{12}\.part")


class Entry(NamedTuple):
    path: str  # folder/file
    source: str
    original: str  # the source's stamp at the time
    stamp: str

    @property
    def is_link(self) -> bool:
        return self.stamp.startswith("link ")


def stamp(path: Path, follow: bool = False) -> str:
    """Changes when the file is edited or replaced."""
    if not follow and path.is_symlink():
        return f"link {path.readlink()}"
    status = path.stat()
    return f"{status.st_size} {status.st_mtime_ns}"


def is_litter(path: Path) -> bool:
    return bool(_LITTER.fullmatch(path.name)) and path.is_file()


def note(folder: Path, entry: Entry) -> None:
    """Called before the file takes its place, so that a kill leaves no file unrecorded."""
    with (folder / LEDGER).open("a") as file:
        file.write(f"\n{json.dumps(entry)}")


def rewrite(folder: Path, entries: Iterable[Entry]) -> None:
    with whole_file(folder / LEDGER) as file:
        file.writelines(f"{json.dumps(entry)}\n".encode() for entry in entries)


def take_stock(folder: Path) -> dict[str, Entry]:
    """The files in `folder`, by path. Any that an export did not leave as it is now is a refusal."""
    if not folder.exists():
        return {}
    known = {(entry.path, entry.stamp): entry for entry in _read(folder / LEDGER)}
    paths = {path for path, _ in known}
    found = {}
    for file in _files(folder):
        path = file.relative_to(folder).as_posix()
        entry = known.get((path, stamp(file)))
        if entry is None:
            fault = "has been changed since it was exported" if path in paths else "was not made by pairclust export"
            raise InputError(f"{path!r} in this folder {fault}. Move it elsewhere, or name a new or empty folder.")
        found[path] = entry
    return found


def _files(folder: Path) -> Iterable[Path]:
    """Two levels down, as an export is, and never through a link."""
    for top in sorted(folder.iterdir()):
        if top.name == LEDGER and top.is_file() and not top.is_symlink():
            continue
        inside = sorted(top.iterdir()) if top.is_dir() and not top.is_symlink() else [top]
        yield from (path for path in inside if not is_litter(path))


def _read(path: Path) -> Iterable[Entry]:
    for line in path.read_bytes().splitlines() if path.is_file() else ():
        try:
            yield Entry(*json.loads(line))
        except ValueError, TypeError:  # a line that a kill or a full disk cut short
            continue
