"""The photos of a folder tree."""

import os
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path

from pairclust.errors import InputError
from pairclust.formats.files import about
from pairclust.formats.places import PHOTO_SUFFIXES as SUFFIXES
from pairclust.formats.reading import holds_vectors

# Where file servers and desktops keep thumbnails, deleted files and snapshots.
_SYSTEM = {
    *("@eadir", "#recycle", "#snapshot", "@recycle", "@recently-snapshot"),
    *("$recycle.bin", "system volume information", "lost+found", "__macosx"),
}


@dataclass
class Listing:
    photos: list[str] = field(default_factory=list)  # in a fixed order, with those behind a link last
    skipped: dict[str, str] = field(default_factory=dict)  # path -> why
    others: int = 0  # files that are not photos


def holds_photos(path: Path) -> bool:
    """Whether this is a photo, or any folder but one with embeddings and no photos."""
    if not path.is_dir():
        return path.suffix.lower() in SUFFIXES
    for _, folders, names in path.walk():
        folders[:] = [name for name in folders if not _hidden(name)]
        if any(name.lower().endswith(SUFFIXES) and not _hidden(name) for name in names):
            return True
    with about(path):
        return not holds_vectors(path) or bool(list_photos(path).photos)  # some may lie behind a link


def list_photos(root: Path) -> Listing:
    """Links are followed, and each folder is visited once. Hidden and system entries are left out."""
    if not root.exists():
        raise InputError("there is no such folder or photo.")
    if not root.is_dir():
        return Listing([str(root)])
    listing, seen = Listing(), {root.resolve()}
    pending = deque(_entries(str(root))[::-1])
    linked: list[os.DirEntry[str]] = []
    following = False
    while pending or linked:
        if not pending:
            pending, linked, following = deque(linked[::-1]), [], True
        entry = pending.pop()
        try:
            if entry.is_symlink() and not following:
                linked.append(entry)
            elif entry.is_dir():
                # A link to a folder above the root would bring in everything beside it.
                if (real := Path(entry.path).resolve()) not in seen and real not in root.resolve().parents:
                    seen.add(real)
                    pending.extend(_entries(entry.path)[::-1])
            elif entry.name.lower().endswith(SUFFIXES):
                listing.photos.append(entry.path)
            else:
                entry.stat()  # a broken link may stand for a whole disk that is not mounted
                listing.others += 1
        except OSError as error:
            listing.skipped[entry.path] = f"it cannot be read ({error.strerror})."
    return listing


def _entries(folder: str) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        return sorted((entry for entry in entries if not _hidden(entry.name)), key=lambda entry: entry.name)


def _hidden(name: str) -> bool:
    return name.startswith(".") or name.lower() in _SYSTEM or name.lower().endswith(".lrdata")
