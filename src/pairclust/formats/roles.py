"""Which columns of a table hold the ids, the labels and the photos."""

import re
from collections.abc import Collection, Sequence

import pyarrow as pa

from pairclust.errors import InputError
from pairclust.formats.codes import MISSING
from pairclust.formats.columns import Table, to_texts
from pairclust.formats.headers import (
    FRAME_COLUMNS,
    ID_COLUMNS,
    PHOTO_COLUMNS,
    TRACK_COLUMNS,
    VIDEO_COLUMNS,
    is_index,
    plain,
)
from pairclust.formats.layout import is_number, is_vector
from pairclust.formats.places import BOX_COLUMNS, PLACE_COLUMNS
from pairclust.settings import Reading

_WHOLE = re.compile(r"0|-?[1-9]\d*")


def find_roles(table: Table, reading: Reading, label_columns: Sequence[str], extras: Sequence[str]) -> dict[str, int]:
    """The place of each column that the table has. `key` is a first column that may turn out to hold ids."""
    asked = {"ids": reading.id_column, "labels": reading.label_column}
    if "photos" in extras:
        asked |= {"photos": reading.photo_column, "tracks": reading.track_column}
    roles = {role: named(table, name) for role, name in asked.items() if name and not _declined(table, name)}
    taken = set(roles.values())
    for role, known in (("ids", ID_COLUMNS), ("labels", label_columns), ("tracks", TRACK_COLUMNS)):
        wanted = role in asked and not asked[role]
        if wanted and (place := _first_of(table, known, taken)) is not None:
            roles[role] = place
    if "photos" in extras:
        roles |= _footage(table, roles, not reading.photo_column)
    others = {name: place for name in extras if name != "photos" and (place := _first_of(table, [name])) is not None}
    if not _has_places(table, others):
        others = {name: place for name, place in others.items() if name not in PLACE_COLUMNS}
    if "ids" not in roles and (key := _key(table, set(roles.values()))) is not None:
        roles["index" if asked["ids"] or (table.headed and _holds_whole_numbers(table.sample[key])) else "key"] = key
    return roles | others


def _footage(table: Table, roles: dict[str, int], find_photos: bool) -> dict[str, int]:
    """The columns of photos, frames and videos. Beside frames, a column of files names the video."""
    known = (FRAME_COLUMNS, PHOTO_COLUMNS, VIDEO_COLUMNS)
    frame, file, video = (_first_of(table, names, set(roles.values())) for names in known)
    found = {"videos": file if video is None and frame is not None else video}
    if find_photos:
        found |= {"photos": file} if frame is None else {"frames": frame}
    return {role: place for role, place in found.items() if place is not None}


def named(table: Table, name: str) -> int:
    """The place of a column that the user has named."""
    for same in (str, plain):
        if places := [place for place, own in enumerate(table.names) if same(own) == same(name)]:
            return _only(table, places)
    raise InputError(f"there is no column called {name!r}. The columns are {listed(table.names)}.")


def listed(names: Sequence[str]) -> str:
    shown = [name[:40] for name in names]
    return ", ".join(shown if len(shown) <= 12 else [*shown[:8], "...", *shown[-3:]])


def _declined(table: Table, name: str) -> bool:
    return name.lower() == "none" and name not in table.names


def _first_of(table: Table, known: Sequence[str], taken: Collection[int] = ()) -> int | None:
    names = [plain(name) for name in table.names]
    for name in map(plain, known):
        places = [place for place, own in enumerate(names) if own == name and place not in taken]
        if places := [place for place in places if not pa.types.is_nested(table.sample[place].type)]:
            return _only(table, places)
    return None


def _only(table: Table, places: Sequence[int]) -> int:
    if len(places) > 1:
        raise InputError(f"two columns are called {table.names[places[0]].strip().lower()}. Rename one.")
    return places[0]


def _has_places(table: Table, found: dict[str, int]) -> bool:
    if not found.keys() >= {"path", *BOX_COLUMNS}:
        return False
    cells = [cell for name in PLACE_COLUMNS[1:] if name in found for cell in to_texts(table.sample[found[name]])]
    return all(is_number(cell) or MISSING.fullmatch(cell.strip()) for cell in cells)


def _key(table: Table, taken: Collection[int]) -> int | None:
    """The column that pandas wrote for its index, or the first one of a table with no header."""
    if table.headed:
        return next((place for place, name in enumerate(table.names) if is_index(name) and place not in taken), None)
    return None if 0 in taken or any(map(is_vector, to_texts(table.sample[0]))) else 0


def _holds_whole_numbers(column: pa.Array) -> bool:
    return all(_WHOLE.fullmatch(cell.strip() or "0") for cell in to_texts(column))
