"""An input's labels as names. They replace earlier labels, and yield to the user's corrections."""

from collections import Counter, defaultdict

import numpy as np

from pairclust.library.corrections import clean_name
from pairclust.library.history import History
from pairclust.library.people import assign_people, new_people
from pairclust.library.roll import NOBODY, Roll

ACTION = "naming people by their labels"  # libraries store it, and it marks the steps that later labels may replace

Wanted = dict[str, list[int]]  # the faces that have each label, in lower case


def name_by_labels(roll: Roll, faces: np.ndarray, labels: np.ndarray, texts: np.ndarray) -> int:
    """Pin each of `faces` to the person called `texts[label]`. Returns how many earlier corrections overruled."""
    history, wanted = History(roll), defaultdict(list)
    cleaned = {label: clean_name(str(texts[label])) for label in np.unique(labels).tolist()}
    spelling = {text.casefold(): text for text in reversed(cleaned.values())}
    for face, label in zip(faces.tolist(), labels.tolist(), strict=True):
        wanted[cleaned[label].casefold()].append(face)
    wanted.pop("", None)
    labelled, named_by_label, former = _past(history)
    with history.step(ACTION) as (weights, names):
        movable = {
            key: [row for row in rows if not weights[row] or (labelled[row] and (roll.people[row], key) not in former)]
            for key, rows in wanted.items()
        }
        owners = {text.casefold(): person for person, text in names.items()}
        for person, key in _relabelled(roll, movable, labelled):
            if key not in owners:
                owners[key] = person
                if person in named_by_label:
                    del owners[names.pop(person).casefold()]
        _find_owners(roll, wanted, former, owners, set(names))
        names |= {person: spelling[key] for key, person in owners.items() if _lacks_name(person, key, names, former)}
        overruled = 0
        for key, rows in wanted.items():
            if free := movable[key]:
                if key not in owners:
                    owners[key] = int(new_people(roll, 1)[0])
                    names[owners[key]] = spelling[key]
                roll.people[free], weights[free] = owners[key], 1
            overruled += int((roll.people[rows] != owners.get(key, NOBODY - 1)).sum())
        if any(movable.values()):
            assign_people(roll, history.binding(weights, names))
    return overruled


def _past(history: History) -> tuple[np.ndarray, set[int], set[tuple[int, str]]]:
    """The faces that labels have pinned, the people whom they have named, and the labels that each person answers to.

    Those are its name, any that the user has changed, and those of the people whom the user has merged into it.
    """
    people, actions = history.roll.people, dict(history.db.execute("SELECT step, action FROM steps"))
    labelled, moves = np.zeros(len(people), bool), Counter[tuple[int, int]]()
    for step, pins in history.steps():
        labelled[pins["face"]] = (pins["weight"] > 0) & (actions[step] == ACTION)
        if actions[step] != ACTION:
            moves.update(zip(pins["before"].tolist(), people[pins["face"]].tolist(), strict=True))
    heirs = dict(move for move, _ in reversed(moves.most_common()))
    heirs = {person: heirs[person] for person in np.setdiff1d(list(heirs), people).tolist()}
    by_label, former = dict[int, bool](), defaultdict[int, list[str]](list)
    for person, step, name in history.db.execute("SELECT person, step, name FROM names ORDER BY step"):
        if actions[step] == ACTION and by_label.get(person):
            del former[person][-1:]
        by_label[person] = bool(name) and actions[step] == ACTION
        former[person] += [name.casefold()] if name else []
    answers = {(heirs.get(person, person), key) for person, keys in former.items() for key in keys}
    return labelled, {person for person, so in by_label.items() if so}, answers


def _relabelled(roll: Roll, movable: Wanted, labelled: np.ndarray) -> list[tuple[int, str]]:
    """The people whose labelled faces all have one new label, as when their folder has been renamed."""
    totals = Counter(roll.people[labelled].tolist())
    changed = Counter((int(roll.people[row]), key) for key, rows in movable.items() for row in rows if labelled[row])
    return [pair for pair, count in changed.items() if count == totals[pair[0]]]


def _find_owners(
    roll: Roll, wanted: Wanted, former: set[tuple[int, str]], owners: dict[str, int], named: set[int]
) -> None:
    """Give each label that is nobody's name to the person who has most of its faces, if that one can take it."""
    votes = Counter((key, person) for key in wanted for person in roll.people[wanted[key]].tolist() if person != NOBODY)
    favourites = {person: key for key, person in owners.items() if person not in named}
    for (key, person), _ in votes.most_common():
        favourites.setdefault(person, key)  # a stray label names nobody, even if the commonest is another's name
        if key not in owners and ((person, key) in former or (person not in named and favourites[person] == key)):
            owners[key] = person


def _lacks_name(person: int, key: str, names: dict[int, str], former: set[tuple[int, str]]) -> bool:
    """A name that the user has taken away is not given back."""
    return person not in names and (person, key) not in former
