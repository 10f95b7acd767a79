"""Which photo goes in which folder, and where such folders may be."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from pairclust.embed.cache import home_folder
from pairclust.errors import InputError
from pairclust.report.naming import Names, folded, safe_name
from pairclust.report.people import People

OTHERS = "_others"  # faces in no cluster, and in clusters too small for a folder
ORPHANS = "_originals missing"  # copies that no folder needs, but that may be the last of their photo


def plan(people: People, paths: np.ndarray, min_faces: int) -> dict[str, str]:
    """The source of each folder/file."""
    folders = _folder_names(people, min_faces)
    sources = defaultdict(set)
    for rank, path in zip(people.ranks.tolist(), paths.tolist(), strict=True):
        if path:
            sources[folders.get(rank, OTHERS)].add(path)
    planned = {}
    for folder, photos in sources.items():
        names = Names()
        planned.update({f"{folder}/{file_name(names, photo)}": photo for photo in sorted(photos)})
    return planned


def file_name(names: Names, photo: str) -> str:
    path = Path(photo)
    return names.claim(path.stem, path.suffix)


def _folder_names(people: People, min_faces: int) -> dict[int, str]:
    """Names that a file system would confuse all get their cluster's number, so that none depends on the order."""
    numbers, large = people.numbers.tolist(), np.count_nonzero(people.sizes >= min_faces)
    wishes = {rank: f"person {numbers[rank]}" for rank in range(large) if rank not in people.names}
    uses = Counter(folded(safe_name(name)) for name in people.names.values())
    for rank, name in people.names.items():
        wishes[rank] = name if uses[folded(safe_name(name))] == 1 else f"{safe_name(name)[:25]} ({numbers[rank]})"
    names = Names(OTHERS, ORPHANS)
    return {rank: names.claim(wish) for rank, wish in wishes.items()}


def check_destination(folder: Path, photos: Iterable[str], roots: Iterable[Path]) -> None:
    """Refuse a folder among the photos, where the next run would take the sorted ones for new, or round them."""
    if not folder.parent.is_dir():
        raise InputError(f"the folder {folder.parent} does not exist. Create it first.")
    if folder.exists() and not folder.is_dir():
        raise InputError("this is a file. Name a new or empty folder.")
    paths = [Path(photo) for photo in photos]
    homes = {home.resolve() for home in {path.parent for path in paths} if os.access(home, os.X_OK)}
    targets = {path.resolve().parent for path in paths if os.access(path, os.R_OK) and path.is_symlink()}
    for home in homes | targets:
        if _is_within(home, folder):
            raise InputError(f"this folder holds photos that are to be sorted, in {home}. Name a new or empty folder.")
    for tree in (*(root.resolve() for root in roots), *_trees(homes), *_trees(targets)):
        if _is_within(folder, tree):
            raise InputError(f"this is inside {tree}, where the input is. Name a folder outside it.")


def _is_within(path: Path, folder: Path) -> bool:
    """Asks the file system, which alone knows whether two spellings are one folder."""
    return folder.exists() and any(each.exists() and each.samefile(folder) for each in (path, *path.parents))


def _trees(homes: set[Path]) -> list[Path]:
    """The folder that the photos share, or those below it if it is a home folder or above one, or holds only disks."""
    if not homes:
        return []
    shared = os.path.commonprefix([home.parts for home in homes])  # noqa: RUF071  (of parts, not letters)
    top, below = Path(*shared), defaultdict(set)
    for home in homes - {top}:
        below[Path(*home.parts[: len(shared) + 1])].add(home)
    if home_folder().is_relative_to(top) or (top not in homes and all(map(os.path.ismount, below))):
        return [tree for some in below.values() for tree in _trees(some)]
    return [top]
