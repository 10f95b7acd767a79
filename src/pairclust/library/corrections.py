"""What a user can tell a library. Each correction also confirms, as they stand, the people whom it touches."""

import unicodedata

import numpy as np

from pairclust.errors import InputError
from pairclust.library.claims import LABELLED, POINTED_AT, SHARED, VOUCHED_FOR
from pairclust.library.history import History
from pairclust.library.people import new_people
from pairclust.library.roll import NOBODY, Roll
from pairclust.library.sharing import share_out

Destination = int | str  # a person, "new" or "nobody"
MAX_NAME = 1000


def faces_of(roll: Roll, person: int) -> np.ndarray:
    faces = np.flatnonzero(roll.people == person) if 0 <= person < 2**31 else np.empty(0, int)
    if not len(faces):
        raise InputError(f"there is no person {person}. `pairclust library people` lists them.")
    return faces


def clean_name(text: str) -> str:
    name = unicodedata.normalize("NFC", " ".join(text.split()))
    if len(name) > MAX_NAME or any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name):
        raise InputError(f"a name must be at most {MAX_NAME} characters of printable text, not {name[:40]!a}.")
    return name


def _confirm(weights: np.ndarray, faces: np.ndarray) -> None:
    old = weights[faces]
    weights[faces] = np.select([old == 0, old == LABELLED], [min(1 / max(len(faces), 1), SHARED), VOUCHED_FOR], old)


def name(roll: Roll, person: int, text: str) -> None:
    faces, text = faces_of(roll, person), clean_name(text)
    with History(roll).step(f"naming person {person}") as (weights, names):
        for other, theirs in names.items():
            if other != person and theirs.casefold() == text.casefold():
                raise InputError(
                    f"person {other} has that name already. If the two are one, merge {other} and {person}."
                    " If they are namesakes, add something to tell them apart."
                )
        if text:
            _confirm(weights, faces)
            names[person] = text
        elif names.pop(person, None):
            _confirm(weights, faces[weights[faces] > 0])


def merge(roll: Roll, first: int, second: int) -> int:
    faces = {person: faces_of(roll, person) for person in (first, second)}
    if first == second:
        raise InputError(f"both are person {first}. Give two people to merge.")
    with History(roll).step(f"merging people {first} and {second}") as (weights, names):
        if first in names and second in names:
            raise InputError(
                f"people {first} and {second} have different names. If they are one, first clear a name by giving ''."
            )
        kept = max(faces, key=lambda person: (person in names, len(faces[person])))
        for theirs in faces.values():
            _confirm(weights, theirs)
            roll.people[theirs] = kept
    return kept


def move(roll: Roll, face: int, to: Destination) -> int:
    source = int(roll.people[face])
    if isinstance(to, str) and to not in ("new", "nobody"):
        raise InputError(f"a face can move to a person's number, to new or to nobody, not to {to!r}.")
    touched = [faces_of(roll, person) for person in ([] if isinstance(to, str) else [to])]
    target = int(new_people(roll, 1)[0] if to == "new" else NOBODY if to == "nobody" else to)
    where = "nobody" if target == NOBODY else f"person {target}"
    with History(roll).step(f"moving a face to {where}") as (weights, _):
        for faces in touched if source == NOBODY else [*touched, faces_of(roll, source)]:
            _confirm(weights, faces)
        roll.people[face], weights[face] = target, POINTED_AT
    return target


def split(roll: Roll, staying: int, leaving: int) -> int:
    person = int(roll.people[staying])
    if staying == leaving or person == NOBODY or roll.people[leaving] != person:
        raise InputError("to split a person, give two of that person's faces that show different people.")
    faces, other = faces_of(roll, person), int(new_people(roll, 1)[0])
    with History(roll).step(f"splitting person {person}") as (weights, _):
        roll.people[leaving], weights[[staying, leaving]] = other, POINTED_AT
        anchors = weights[faces] == POINTED_AT
        roll.people[faces] = share_out(roll, faces, np.where(anchors, roll.people[faces], -1))
        weights[faces[~anchors]] = 0
        for side in person, other:
            _confirm(weights, faces_of(roll, side))
    return other
