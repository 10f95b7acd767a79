"""An input's labels as names. They replace earlier labels, and yield to the user's corrections."""

from collections import Counter, defaultdict

import numpy as np

from pairclust.library.claims import LABELLED, VOUCHED_FOR, Claims
from pairclust.library.corrections import clean_name
from pairclust.library.history import History
from pairclust.library.intake import look_up
from pairclust.library.people import assign_people, new_people
from pairclust.library.roll import NOBODY, Roll
from pairclust.library.views import Clash

PASSES = 4  # moving some faces can change whom another label stands for, and the same input again must change nothing

Wanted = dict[str, list[int]]  # the faces that have each label, in lower case


def name_by_labels(roll: Roll, faces: np.ndarray, labels: np.ndarray, texts: np.ndarray) -> int:
    """Pin each of `faces` to the person called `texts[label]`. Returns how many earlier corrections overruled."""
    history, wanted = History(roll), defaultdict(list)
    cleaned = {label: clean_name(str(texts[label])) for label in np.unique(labels).tolist()}
    spelling = {text.casefold(): text for text in reversed(cleaned.values())}
    for face, label in zip(faces.tolist(), labels.tolist(), strict=True):
        wanted[cleaned[label].casefold()].append(face)
    wanted.pop("", None)
    former = _former_names(history)
    with history.step("naming people by their labels") as (weights, names):
        for _ in range(PASSES):
            before = roll.people.copy(), weights.copy(), dict(names)
            owners = _owners(roll, wanted, weights, names, former)
            for key, rows in wanted.items():
                if movable := [row for row in rows if weights[row] in (0, LABELLED)]:
                    owners[key] = owners[key] if key in owners else int(new_people(roll, 1)[0])
                    roll.people[movable], weights[movable] = owners[key], LABELLED
                if key in owners and (owners[key], key) not in former:
                    names.setdefault(owners[key], spelling[key])
            if np.array_equal(roll.people, before[0]) and np.array_equal(weights, before[1]) and names == before[2]:
                break
            assign_people(roll, history.binding(weights, names))
    return sum(person != owners.get(key) for key, rows in wanted.items() for person in roll.people[rows].tolist())


def find_clashes(roll: Roll, faces: np.ndarray) -> tuple[Clash, ...]:
    """Those of the labelled `faces` whose cluster has another name as often, or is unlike the rest of their name."""
    history = History(roll)
    weights, names = history.weights(), history.names()
    claims = Claims(roll, history.binding(weights, names))
    asked = np.isin(claims.pinned, faces) & (weights[claims.pinned] == LABELLED)
    others = np.append(claims.people, NOBODY)[claims.rivals]
    contested = np.isin(others, list(names)) & (claims.shots[claims.rivals] >= claims.shots)
    clashing = contested | claims.unlike(np.setdiff1d(claims.of_pins[asked], np.flatnonzero(contested)))
    found = np.flatnonzero(asked & clashing[claims.of_pins])
    rows, others = claims.pinned[found].tolist(), np.where(contested, others, NOBODY)[claims.of_pins[found]].tolist()
    ids, people = dict(look_up(roll.store, "id", "row", rows)), roll.people[rows].tolist()
    return tuple(
        Clash(ids[row], names.get(person, ""), names.get(other))
        for row, person, other in zip(rows, people, others, strict=True)
    )


def _former_names(history: History) -> set[tuple[int, str]]:
    """Each person whom the user has corrected, with every name, in lower case, of it or of someone merged into it."""
    people, weights, moves = history.roll.people, history.weights(), Counter[tuple[int, int]]()
    names = history.db.execute("SELECT person, name FROM names WHERE name IS NOT NULL").fetchall()
    gone = np.setdiff1d([person for person, _ in names], people)
    for _, pins in history.steps():
        pins = pins[np.isin(pins["before"], gone)]
        moves.update(zip(pins["before"].tolist(), people[pins["face"]].tolist(), strict=True))
    heirs = dict(move for move, _ in reversed(moves.most_common()))  # who has most of the faces of each that is gone
    corrected = set(people[(weights > 0) & (weights != LABELLED)].tolist())
    found = {(heirs.get(person, person), name.casefold()) for person, name in names}
    return {(person, key) for person, key in found if person in corrected}


def _owners(
    roll: Roll, wanted: Wanted, weights: np.ndarray, names: dict[int, str], former: set[tuple[int, str]]
) -> dict[str, int]:
    """The person that each label stands for, if any does. People who are to be renamed lose their entry in `names`."""
    renamed = _one_label(roll, wanted, weights == LABELLED, weights > 0)
    for person, key in renamed.items():
        if names.get(person, key).casefold() != key:
            del names[person]
    vouched = weights == VOUCHED_FOR
    aliases = former | set(_one_label(roll, wanted, vouched, vouched).items())
    owners, favourites = {text.casefold(): person for person, text in names.items()}, dict(renamed)
    votes = Counter((person, key) for key in wanted for person in roll.people[wanted[key]].tolist() if person != NOBODY)
    for (person, key), _ in votes.most_common():
        favourites.setdefault(person, key)  # a stray label names nobody, even if the commonest is another's name
        if (person, key) in aliases or (person not in names and favourites[person] == key):
            owners.setdefault(key, person)
    return owners


def _one_label(roll: Roll, wanted: Wanted, earlier: np.ndarray, among: np.ndarray) -> dict[int, str]:
    """The people all of whose faces `among` are `earlier` ones and now have one label, as in a renamed folder."""
    totals = Counter(roll.people[among].tolist())
    counts = Counter((int(roll.people[row]), key) for key, rows in wanted.items() for row in rows if earlier[row])
    return {person: key for (person, key), count in counts.items() if count == totals[person]}
