"""Bringing the cache up to date with a list of files, on a pool."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from pairclust.compute import Pool
from pairclust.embed.cache import Cache
from pairclust.embed.choice import Embedder
from pairclust.embed.identity import identify
from pairclust.embed.photos import UnusablePhoto, read_photo
from pairclust.embed.records import Found, Photo
from pairclust.formats.files import FileError
from pairclust.progress import track


class Work:
    """Files stream through two steps, so that a new photo is embedded while it is still in the system's file cache."""

    def __init__(self, cache: Cache, pool: Pool, embedder: Embedder, root: Path) -> None:
        self._cache, self._pool, self._embedder, self._root = cache, pool, embedder, root
        self.photos: dict[str, Photo] = {}  # by path
        self.skipped: dict[str, str] = {}
        self.embedded = 0

    def run(self, paths: list[str]) -> None:
        failed = {}
        for photo, outcome in self._pool.map(_embed, (self._root, self._embedder), self._new(paths), len(paths)):
            if isinstance(outcome, str):
                failed[photo] = outcome
            else:
                self._cache.add_faces(photo, outcome)
                self.embedded += 1
        self._cache.save()
        self.skipped |= {path: failed[photo] for path, photo in self.photos.items() if photo in failed}
        self.photos = {path: photo for path, photo in self.photos.items() if photo not in failed}

    def _new(self, paths: list[str]) -> Iterator[tuple[str, Photo]]:
        """Each picture that the cache lacks, once, however many copies of it there are."""
        seen = set()
        for path, photo in track(self._identified(paths), "Embedding", len(paths)):
            if isinstance(photo, str):
                self.skipped[path] = photo
                continue
            self.photos[path] = photo
            if photo not in seen and not self._cache.has(photo):
                seen.add(photo)
                yield path, photo

    def _identified(self, paths: list[str]) -> Iterator[tuple[str, Photo | str]]:
        changed = {}
        for path in paths:
            stamp = _stamp(path)
            if photo := self._cache.photo_at(path, stamp):
                yield path, photo
            else:
                changed[path] = stamp
        outcomes = self._pool.map(_identify, (self._root,), ((path,) for path in changed), len(changed))
        for (path, stamp), outcome in zip(changed.items(), outcomes, strict=True):
            if isinstance(outcome, Photo):
                self._cache.add_file(path, stamp, outcome)
            yield path, outcome


def _stamp(path: str) -> str:
    """It changes when the file does, even under a tag editor that keeps the modification time."""
    try:
        status = Path(path).stat()
    except OSError:
        return ""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"


def _read(root: Path, path: str) -> bytes:
    if not root.exists():
        raise FileError(f"{root}: it has gone, or a Dask worker cannot see it. All must see it under the same path.")
    return read_photo(path)


def _identify(root: Path, path: str) -> Photo | str:
    try:
        return identify(_read(root, path))
    except UnusablePhoto as error:
        return str(error)


def _embed(root: Path, embedder: Embedder, path: str, photo: Photo) -> tuple[Photo, Found | str]:
    """The photo's faces, with embeddings of unit length, or why it was skipped."""
    try:
        data = _read(root, path)
        if identify(data) != photo:
            return photo, "the file changed while it was being read."
        boxes, scores, embeddings = embedder(data, photo)
    except UnusablePhoto as error:
        return photo, str(error)
    except MemoryError:
        return photo, "there is not enough memory for the photo."
    lengths = np.linalg.norm(embeddings.astype(np.float64), axis=1)
    usable = np.isfinite(lengths) & (lengths > 0)
    return photo, Found(boxes[usable], scores[usable], (embeddings[usable] / lengths[usable, None]).astype(np.float32))
