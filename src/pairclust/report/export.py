"""Photos sorted into a folder a person. Originals are only ever read.

Links are symbolic: a hard link cannot be told from a copy, and editing it would edit the original. Every file is made
under a draft name and then renamed, so nothing is ever written through a link.
"""

import filecmp
import os
import shutil
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from pairclust.errors import InputError
from pairclust.formats import about
from pairclust.formats.faces import Places
from pairclust.formats.files import AnyPath
from pairclust.progress import track
from pairclust.report import ledger
from pairclust.report.folders import ORPHANS, check_destination, file_name, plan
from pairclust.report.ledger import Entry
from pairclust.report.naming import Names
from pairclust.report.people import check_lengths, rank_people


def export_photos(
    folder: AnyPath,
    labels: np.ndarray,
    places: Places,
    *,
    names: Mapping[int, str] | None = None,
    links: bool = False,
    singles: bool = False,
    roots: Iterable[Path] = (),
) -> dict[str, int]:
    """Make `folder` hold each photo once for each person in it, and return counts.

    Faces without a cluster, and unless `singles` is set unnamed faces on their own, share the folder `_others`.
    `roots` are photo folders to keep out of, beside the one that the photos share.
    """
    check_lengths(len(labels), photos=places.paths)
    planned = plan(rank_people(labels, names), places.paths, 1 if singles else 2)
    photos = set(planned.values())
    with about(folder):
        folder = Path(folder).resolve()
        check_destination(folder, photos, roots)
        stamps = {photo: ledger.stamp(Path(photo), follow=True) for photo in photos if _is_readable(photo)}
        if photos and not stamps:
            raise InputError(f"none of the photos can be read, such as {min(photos)}. Is their disk connected?")
        old = ledger.take_stock(folder)
        kept = {path: entry for path, entry in old.items() if _is_current(entry, planned.get(path), stamps, links)}
        new = {path: photo for path, photo in planned.items() if path not in kept and photo in stamps}
        stale = [entry for path, entry in old.items() if path not in kept]
        orphans = _last_copies(folder, stale, stamps)
        if not links:
            _check_room(folder, new.values(), [folder / entry.path for entry in set(stale) - set(orphans)])

        folder.mkdir(exist_ok=True)
        entries = [*kept.values(), *_clear(folder, stale, orphans)]
        for path, photo in track(new.items(), "Linking" if links else "Copying", len(new)):
            entries.append(_place(folder, path, photo, None if links else stamps[photo]))
        ledger.rewrite(folder, entries)
    return {
        "folders": len({entry.path.partition("/")[0] for entry in entries}),
        "files": len(entries),
        "added": len(new),
        "removed": len(stale) - len(orphans),
        "missing photos": len(photos) - len(stamps),
        "last copies kept": len(orphans),
    }


def _is_readable(photo: str) -> bool:
    return os.access(photo, os.R_OK) and Path(photo).is_file()


def _is_current(entry: Entry, source: str | None, stamps: dict[str, str], links: bool) -> bool:
    """An entry whose photo is missing stays as it is, since the photo may be on a disk that is away."""
    return entry.source == source and (source not in stamps or entry.original == (None if links else stamps[source]))


def _last_copies(folder: Path, stale: list[Entry], stamps: dict[str, str]) -> list[Entry]:
    """One copy of each photo that has gone and has not just moved."""
    gone = {entry.source: entry for entry in stale if entry.original and not _is_readable(entry.source)}
    by_size = defaultdict(list)
    for photo in stamps if gone else ():
        by_size[Path(photo).stat().st_size].append(photo)
    return [
        entry
        for entry in gone.values()
        for copy in [folder / entry.path]
        if not any(filecmp.cmp(copy, photo, shallow=False) for photo in by_size[copy.stat().st_size])
    ]


def _check_room(folder: Path, photos: Iterable[str], leaving: list[Path]) -> None:
    needed = sum(Path(photo).stat().st_size for photo in photos) - sum(path.lstat().st_size for path in leaving)
    free = shutil.disk_usage(folder if folder.exists() else folder.parent).free
    if needed > free:
        raise InputError(f"the copies need {needed / 1e9:,.1f} GB, and {free / 1e9:,.1f} GB is free. Use --links.")


def _clear(folder: Path, stale: list[Entry], orphans: list[Entry]) -> list[Entry]:
    """Remove the stale files but for the orphans, which are set aside and returned, and then the emptied folders."""
    for entry in set(stale) - set(orphans):
        (folder / entry.path).unlink()
    aside = [entry for entry in orphans if entry.path.startswith(f"{ORPHANS}/")]
    names = Names(*(Path(entry.path).name for entry in aside))
    for entry in sorted(set(orphans) - set(aside)):
        aside.append(entry._replace(path=f"{ORPHANS}/{file_name(names, entry.source)}"))
        _move_in(folder, folder / entry.path, aside[-1])
    for home in {(folder / entry.path).parent for entry in stale}:
        if all(map(ledger.is_litter, home.iterdir())):
            shutil.rmtree(home)
    for draft in filter(ledger.is_litter, folder.glob(".*.part")):
        draft.unlink()
    return aside


def _place(folder: Path, path: str, photo: str, original: str | None) -> Entry:
    draft = folder / f".{os.urandom(6).hex()}.part"
    try:
        if original is None:
            draft.symlink_to(photo)
        else:
            status = Path(photo).stat()
            draft.touch(status.st_mode & 0o666 | 0o600, exist_ok=False)  # A private photo stays private.
            shutil.copyfile(photo, draft)
            os.utime(draft, ns=(status.st_atime_ns, status.st_mtime_ns))
        entry = Entry(path, photo, original, ledger.stamp(draft))
        _move_in(folder, draft, entry)
    finally:
        draft.unlink(missing_ok=True)
    return entry


def _move_in(folder: Path, file: Path, entry: Entry) -> None:
    ledger.note(folder, entry)
    target = folder / entry.path
    target.parent.mkdir(exist_ok=True)
    file.rename(target)
