"""A forgotten name in the paths, photo ids and ids of the faces that stay, such as bystanders in that person's folder.

Each such text is erased. A hash of it stays, bound to the face, so that the same input does not put it back.
"""

import hashlib
import os
import re
import unicodedata
from collections.abc import Collection, Iterable

from pairclust.embed.cache import home_folder
from pairclust.library.store import Store

_HOME = f"{home_folder()}{os.sep}"


def redact(store: Store, erased: Collection[str], kept: Collection[str], own: Iterable[str | bytes]) -> None:
    """Erase the texts that hold a name of `erased`. `own` are the paths and ids of the forgotten faces.

    A name of one word may be a month or a place too, so it counts only in a folder or a file name that `own` has.
    """
    others = {_words(part) for name in kept for part in name.split("/")} - {""}
    names = {words for name in erased for part in name.split("/") if (words := _words(part)) not in others}
    names = {words for words in names if re.search(r"[^\W\d]", words)}
    if not names:
        return
    longer = [_pattern(words) for words in others if any(_pattern(name).search(words) for name in names)]
    whole, single = (_pattern(*(name for name in names if (" " in name) == spaced)) for spaced in (True, False))
    seen, salt, verdicts = {part for text in own for part in _parts(text)}, store.fact("salt"), dict[str, bool]()

    def telling(text: str | bytes | None) -> list[str]:
        for part in (parts := _parts(text or "")):
            if part not in verdicts:
                words = _words(part)
                named = whole.search(words) or (single.search(words) and (part in seen or words in names))
                verdicts[part] = bool(named) and not any(pattern.search(words) for pattern in longer)
        return [part for part in parts if verdicts[part]]

    for row, face_id, photo, path in store.db.execute("SELECT row, id, photo, path FROM faces").fetchall():
        if parts := telling(path):
            store.db.execute("UPDATE faces SET path = NULL, box = NULL, score = NULL WHERE row = ?", (row,))
            store.db.executemany("INSERT OR IGNORE INTO tombstones VALUES (?)", [(_mark(salt, row, p),) for p in parts])
            store.note(redacted=1)
        if telling(photo):
            store.db.execute("UPDATE faces SET photo = NULL WHERE row = ?", (row,))
        if telling(face_id):
            store.db.execute("UPDATE faces SET id = ? WHERE row = ?", (hidden_id(salt, face_id), row))
            store.note(redacted=1)


def hidden_id(salt: bytes, face_id: str) -> str:
    """What an id becomes that held a forgotten name."""
    return "h" + hashlib.blake2b(face_id.encode(), digest_size=10, key=salt).hexdigest()


def is_withheld(store: Store, row: int, path: bytes) -> bool:
    """Whether this path still has the name for which the face in `row` lost its path."""
    marks = [_mark(store.fact("salt"), row, part) for part in _parts(path)]
    return any(store.db.execute("SELECT 1 FROM tombstones WHERE hash = ?", (mark,)).fetchone() for mark in marks)


def _parts(text: str | bytes) -> list[str]:
    """The folders and the file's name. Those of the home folder name the user, and are in every path."""
    return re.split(r"[/\\]", os.fsdecode(text).removeprefix(_HOME))


def _words(text: str) -> str:
    """One spelling for `Anna Berg`, `anna_berg` and `AnnaBerg`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", text))
    return re.sub(r"[\W_]+", " ", spaced.casefold()).strip()


def _pattern(*names: str) -> re.Pattern[str]:
    """Any of `names`, unless it is part of a longer word or number."""
    ends = (name.replace(" ", " ?") + (r"(?!\d)" if name[-1].isdigit() else r"(?![^\W\d])") for name in names)
    return re.compile(rf"(?<![^\W\d])(?:{'|'.join(ends) or '(?!)'})")


def _mark(salt: bytes, row: int, part: str) -> bytes:
    return hashlib.blake2b(os.fsencode(f"{row}/{part}"), digest_size=16, key=salt).digest()
