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
from pairclust.formats import Places, about
from pairclust.formats.files import AnyPath
from pairclust.progress import track
from pairclust.report import ledger
from pairclust.report.folders import ORPHANS, check_destination, file_name, plan
from pairclust.report.ledger import Entry
from pairclust.report.naming import Names
from pairclust.report.originals import expected_pictures, replaced, without_overwritten
from pairclust.report.people import check_lengths, rank_people
from pairclust.settings import Compute


def export_photos(
    folder: AnyPath,
    labels: np.ndarray,
    places: Places,
    *,
    ids: np.ndarray | None = None,
    names: Mapping[int, str] | None = None,
    links: bool = False,
    singles: bool = False,
    roots: Iterable[Path] = (),
    compute: Compute = Compute(),
) -> dict[str, int]:
    """Make `folder` hold each photo once for each person in it, and return counts.

    Faces without a cluster, and unless `singles` is set unnamed faces on their own, share the folder `_others`.
    The faces' `ids` reveal a photo that has been replaced. `roots` are further photo folders to keep out of.
    """
    check_lengths(len(labels), photos=places.paths, ids=ids)
    # A million Paths are slow.
    paths = np.array([path and os.path.abspath(path) for path in places.paths.tolist()], object)  # noqa: PTH100
    expected = expected_pictures(paths, ids)
    paths, overwritten = without_overwritten(paths, ids, expected, compute)
    planned = plan(rank_people(labels, names), paths, 1 if singles else 2)
    photos = set(planned.values())
    with about(folder):
        folder = Path(folder).resolve()
        check_destination(folder, photos, roots)
        old = ledger.take_stock(folder)
        stamps = {photo: ledger.stamp(Path(photo), follow=True) for photo in photos if _is_readable(photo)}
        seen = {entry.source for entry in old.values() if entry.original == stamps.get(entry.source)}
        changed = replaced(stamps.keys() - seen, expected, compute)
        stamps = {photo: stamp for photo, stamp in stamps.items() if photo not in changed}
        if photos and not stamps:
            raise InputError(
                f"all photos are missing or changed, such as {min(photos)!r}. Is their disk connected? If they have"
                " moved, name their folder (--faces), or add it to the library again."
            )
        kept = {path: entry for path, entry in old.items() if _is_current(entry, planned.get(path), stamps, links)}
        new = {path: photo for path, photo in planned.items() if path not in kept and photo in stamps}
        stale = [entry for path, entry in old.items() if path not in kept]
        orphans = _last_copies(folder, stale, stamps, changed | overwritten)
        if not links:
            _check_room(folder, new.values(), [folder / entry.path for entry in set(stale) - set(orphans)])

        folder.mkdir(exist_ok=True)
        entries = [*kept.values(), *_clear(folder, stale, orphans)]
        for path, photo in track(new.items(), "Linking" if links else "Copying", len(new)):
            entries.append(_place(folder, path, photo, stamps[photo], links))
        ledger.rewrite(folder, entries)
    return {
        "folders": len({entry.path.partition("/")[0] for entry in entries}),
        "files": len(entries),
        "added": len(new),
        "removed": len(stale) - len(orphans),
        "missing or changed": len(photos) - len(stamps) + len(overwritten),
        "last copies kept": len(orphans),
    }


def _is_readable(photo: str) -> bool:
    return os.access(photo, os.R_OK) and Path(photo).is_file()


def _is_current(entry: Entry, source: str | None, stamps: dict[str, str], links: bool) -> bool:
    """A copy whose original is missing stays where it belongs."""
    if entry.source != source:
        return False
    return (entry.original, entry.is_link) == (stamps[source], links) if source in stamps else not entry.is_link


def _last_copies(folder: Path, stale: list[Entry], stamps: dict[str, str], changed: set[str]) -> list[Entry]:
    """One copy of each photo that has gone and has not just moved."""
    gone = {
        (entry.source, entry.original): entry
        for entry in stale
        if not entry.is_link
        and (entry.source in changed or entry.path.startswith(f"{ORPHANS}/") or not _is_readable(entry.source))
    }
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


def _place(folder: Path, path: str, photo: str, original: str, links: bool) -> Entry:
    draft = folder / f".{os.urandom(6).hex()}.part"
    try:
        if links:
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
