"""The corrections so far, as a stack of steps. Each pins some faces to people, and may give or take names."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from pairclust.errors import InputError
from pairclust.library.people import assign_people
from pairclust.library.roll import NOBODY, Roll

PIN = np.dtype([("face", "<i4"), ("before", "<i4"), ("weight", "<f4")])


class History:
    def __init__(self, roll: Roll) -> None:
        self.roll, self.store, self.db = roll, roll.store, roll.store.db

    def steps(self) -> list[tuple[int, np.ndarray]]:
        rows = self.db.execute("SELECT step, pins FROM steps ORDER BY step").fetchall()
        return [(step, np.frombuffer(pins, PIN)) for step, pins in rows]

    def weights(self) -> np.ndarray:
        """Each face's weight as a pin, and 0 if it is free."""
        weights = np.zeros(len(self.roll), np.float32)
        for _, pins in self.steps():
            weights[pins["face"]] = pins["weight"]
        return weights

    def names(self) -> dict[int, str]:
        """The name of each person who has one, and has faces."""
        latest = dict(self.db.execute("SELECT person, name FROM names ORDER BY step"))
        people = np.array([person for person, name in latest.items() if name], np.int32)
        return {person: latest[person] for person in people[np.isin(people, self.roll.people)].tolist()}

    def binding(self, weights: np.ndarray, names: dict[int, str]) -> np.ndarray:
        """`weights`, with pins for any named person whose own have all been forgotten."""
        loose = np.isin(self.roll.people, np.setdiff1d(np.array(list(names), int), self.roll.people[weights > 0]))
        return np.where(loose, np.float32(1), weights)

    @contextmanager
    def step(self, action: str) -> Iterator[tuple[np.ndarray, dict[int, str]]]:
        """Record what the block does to the weights and the names that it is given, and to `roll.people`."""
        people, weights, names = self.roll.people.copy(), self.weights(), self.names()
        new_weights, new_names = weights.copy(), dict(names)
        yield new_weights, new_names
        faces = np.flatnonzero((people != self.roll.people) | (weights != new_weights))
        renamed = [person for person in {*names, *new_names} if names.get(person) != new_names.get(person)]
        if len(faces) or renamed:
            pins = np.empty(len(faces), PIN)
            pins["face"], pins["before"], pins["weight"] = faces, people[faces], new_weights[faces]
            entry = action, self.store.fact("runs"), pins.tobytes()
            step = self.db.execute("INSERT INTO steps (action, runs, pins) VALUES (?, ?, ?)", entry).lastrowid
            self.db.executemany("INSERT INTO names VALUES (?, ?, ?)", [(p, step, new_names.get(p)) for p in renamed])

    def undo(self) -> str:
        last = self.db.execute("SELECT step, action, runs, pins FROM steps ORDER BY step DESC LIMIT 1").fetchone()
        if last is None:
            raise InputError("there is no correction to undo. Adding, rebuilding and forgetting cannot be undone.")
        (step, action, runs), pins = last[:3], np.frombuffer(last[3], PIN)
        for table in "steps", "names":
            self.db.execute(f"DELETE FROM {table} WHERE step = ?", (step,))
        people, touched = self.roll.people, np.isin(self.roll.people, self.roll.people[pins["face"]])
        people[pins["face"]], touched[pins["face"]] = pins["before"], False
        if runs != self.store.fact("runs"):
            weights = self.binding(self.weights(), self.names())
            # Faces that came to these people since must not outvote the earlier ones on who keeps an id.
            people[touched & (weights == 0)] = NOBODY
            assign_people(self.roll, weights)
        return action

    def erase(self, faces: np.ndarray) -> None:
        """Take `faces` out of every step, with every name that was theirs alone. Call it before they leave the roll."""
        gone = np.zeros(len(self.roll), bool)
        gone[faces] = True
        people, steps = self.roll.people, self.steps()
        past = np.concatenate([np.empty(0, PIN), *(pins for _, pins in steps)])
        emptied = np.setdiff1d(people[gone], people[~gone])
        # People who were merged away live on in the history, until most of the faces that they had are forgotten.
        had, whose = np.divmod(np.unique(past["face"].astype(np.int64) << 32 | (past["before"] + 1)), 2**32)
        former, places = np.unique(whose - 1, return_inverse=True)
        vanished = np.setdiff1d(former[2 * np.bincount(places, gone[had]) > np.bincount(places)], people[~gone])
        kept = {person: name for person, name in self.names().items() if person not in emptied}
        rows, doomed = self.db.execute("SELECT person, step, name FROM names").fetchall(), {*emptied, *vanished}
        # Someone who was split from another person may have left an old name in that one's past.
        hosts = set(past["before"][np.isin(people[past["face"]], emptied)].tolist())
        texts = {name for person, _, name in rows if person in doomed | hosts} - set(kept.values())
        self.db.executemany("DELETE FROM names WHERE person = ?", [(int(person),) for person in doomed])
        self.db.executemany("UPDATE names SET name = NULL WHERE name = ?", [(text,) for text in texts])
        for step, pins in steps:
            if gone[pins["face"]].any():
                self.db.execute("UPDATE steps SET pins = ? WHERE step = ?", (pins[~gone[pins["face"]]].tobytes(), step))
        self.db.execute("DELETE FROM steps WHERE length(pins) = 0 AND step NOT IN (SELECT step FROM names)")
