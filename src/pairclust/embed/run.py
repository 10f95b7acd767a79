"""A folder of photos as one Faces value."""

import logging
import os
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pairclust.embed.cache import Cache, open_cache
from pairclust.embed.function import Function
from pairclust.embed.records import Photo, centres
from pairclust.embed.walk import SUFFIXES, list_photos
from pairclust.errors import InputError
from pairclust.formats import Faces, Places, about
from pairclust.formats.files import AnyPath
from pairclust.settings import Compute, Embedding

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Embedded:
    """The faces of a folder, and what became of its files."""

    faces: Faces
    photos: int  # distinct pictures
    embedded: int  # those that the cache did not have
    forgotten: int  # faces that `forget_faces` keeps out
    copies: dict[str, str]  # a path -> the path with the same picture, under which its faces are given
    skipped: dict[str, str]  # a path -> why
    others: int  # files that are not photos

    def require_faces(self) -> Faces:
        if not len(self.faces):
            with about(self.faces.sources[0]):
                counts = f"photos: {self.photos:,}, skipped: {len(self.skipped):,}, forgotten faces: {self.forgotten:,}"
                raise InputError(
                    f"no face was found ({counts}). For very small faces lower --face-size, and for pictures of other"
                    " things give --image-model."
                )
        return self.faces

    def figures(self) -> dict[str, int]:
        return {
            "faces": len(self.faces),
            "photos": self.photos,
            "newly embedded": self.embedded,
            "without a face": self.photos - len(np.unique(np.asarray(self.faces.photos))),
            "copies": len(self.copies),
            "skipped": len(self.skipped),
            "other files": self.others,
            **({"forgotten faces": self.forgotten} if self.forgotten else {}),
        }


def embed_photos(
    path: AnyPath,
    embedding: Embedding = Embedding(),
    compute: Compute = Compute(),
    *,
    recogniser: Function | None = None,
    expected: str | None = None,
    allow_empty: bool = False,
) -> Embedded:
    """Find and embed every face in a folder tree, or in one photo. Files that cannot be used are logged and skipped.

    `recogniser` takes the place of SFace. It turns aligned crops (N x 112 x 112 x 3, RGB, uint8) into N x D numbers.
    `expected` is the embedder of faces that these are to join. Another is refused before any photo is read.
    A folder without photos is refused too, unless `allow_empty` is set.
    """
    from pairclust.compute import open_pool
    from pairclust.embed.choice import open_embedder
    from pairclust.embed.work import Work

    root = Path(os.path.realpath(path))
    with about(path):
        listing = list_photos(root)
        if not listing.photos:
            _report(listing.skipped)
            if allow_empty:
                return Embedded(_no_faces(root), 0, 0, 0, {}, listing.skipped, listing.others)
            raise InputError(f"there are no photos here. Their names must end in one of {', '.join(SUFFIXES)}.")
    with open_embedder(embedding, compute, recogniser) as embedder, open_cache(embedder.recipe, root) as cache:
        if expected not in (None, embedder.name):
            raise InputError(
                f"the faces so far are from {expected}, and these would be from {embedder.name}."
                " Give the same --face-models, --recogniser or --image-model as before."
            )
        with open_pool(compute) as pool:
            work = Work(cache, pool, embedder, root)
            work.run(listing.photos)
        pictures = _pictures(listing.photos, work.photos)
        forgotten = sum(map(cache.count_forgotten, pictures))
        faces = _gather(cache, pictures, root, embedder.name, embedding.folder_labels)
    skipped = dict(sorted((listing.skipped | work.skipped).items()))
    _report(skipped)
    if forgotten:
        _log.warning("Faces left out because they were forgotten: %s.", f"{forgotten:,}")
    copies = {file: files[0] for files in pictures.values() for file in files[1:]}
    return Embedded(faces, len(pictures), work.embedded, forgotten, copies, skipped, listing.others)


def _pictures(paths: list[str], photos: dict[str, Photo]) -> dict[Photo, list[str]]:
    """Each distinct picture as its first file has it, with all its files."""
    files = defaultdict(list)
    for path in filter(photos.__contains__, paths):
        files[photos[path].id].append(path)
    return {photos[copies[0]]: copies for copies in files.values()}


def _report(skipped: dict[str, str]) -> None:
    for path, reason in skipped.items():
        _log.warning("Skipped %s: %s", path if path.isprintable() else repr(path), reason)
    if skipped:
        _log.warning("Files skipped: %s.", f"{len(skipped):,}")


def _gather(cache: Cache, pictures: dict[Photo, list[str]], root: Path, embedder: str, folder_labels: bool) -> Faces:
    ids, found, photo_ids, paths, names = [], [], [], [], []
    for photo, files in pictures.items():
        own, faces = cache.faces_of(photo)
        if own:
            central = np.linalg.norm(centres(faces.boxes) - (photo.width / 2, photo.height / 2), axis=1).argmin()
            names += [_folder(files, root) if folder_labels and face == central else "" for face in range(len(own))]
            ids += own
            found.append(faces)
            photo_ids.append(photo.id)
            paths.append(files[0])
    if not found:
        return _no_faces(root)
    photos = np.repeat(np.arange(len(found), dtype=np.int32), [len(faces.scores) for faces in found])
    boxes, scores, embeddings = (np.concatenate(part, dtype=np.float32) for part in zip(*found, strict=True))
    known, codes = np.unique(["", *names], return_inverse=True)
    return Faces(
        embeddings,
        np.array(ids),
        labels=codes[1:].astype(np.int32) - 1 if folder_labels else None,
        names=known[1:] if folder_labels else None,
        photos=photos,
        photo_ids=np.array(photo_ids),
        places=Places(np.array(paths, object)[photos], boxes, scores),
        embedder=embedder,
        sources=(root,),
    )


def _no_faces(root: Path) -> Faces:
    return Faces(np.zeros((0, 0), np.float32), np.array([], str), photos=np.zeros(0, np.int32), sources=(root,))


def _folder(files: list[str], root: Path) -> str:
    """A label. It is the whole path below the root, since two people may each have a folder called 2024."""
    folders = {"/".join(Path(file).relative_to(root).parts[:-1]) for file in files} - {""}
    return os.fsencode(folders.pop()).decode(errors="backslashreplace") if len(folders) == 1 else ""
