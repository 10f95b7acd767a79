"""Any mix of operations, against a plain record of what the user has said."""

import tempfile
from collections import defaultdict
from importlib import import_module

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from pairclust import InputError
from pairclust.formats import Faces
from pairclust.library import Library, linking
from pairclust.library.store import reading
from pairclust.synthetic import Population, generate

# Hard to tell apart, so that the linking often changes its mind.
X = generate(300, 25, 16, 0, Population(noise=0.8, twins=0.3))[0]
picks, texts = st.integers(0, 10**6), st.sampled_from(["A", "B", "C", "D", "E", "F"])
populated = precondition(lambda self: any(person >= 0 for person in self.who.values()))


class Keeper(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder, self.patches = tempfile.TemporaryDirectory(), pytest.MonkeyPatch()
        self.library, self.offered = Library(self.folder.name), 0
        self.who, self.names, self.forgotten, self.retired = {}, {}, set(), set()
        self.labelled = set()  # only these faces may get another label
        self.said = [({}, {})]  # after each correction: the person that each face must have, and the names

    def teardown(self):
        self.patches.undo()
        self.folder.cleanup()

    def read(self):
        faces, labels, _, self.names = self.library.snapshot(embeddings=False)
        before, self.who = self.who, dict(zip(faces.ids.tolist(), labels.tolist(), strict=True))
        self.retired |= set(before.values()) - set(self.who.values()) - {-1}

    def person(self, pick):
        people = sorted(set(self.who.values()) - {-1})
        return people[pick % len(people)]

    def faces_of(self, *people):
        return {face: person for face, person in self.who.items() if person in people and person >= 0}

    def steps(self):
        return len(step_numbers(self.library))

    def correct(self, change, pins, names):
        """`pins` is a function of the change's result."""
        steps, result = self.steps(), change()
        if self.steps() > steps:
            self.said.append((self.said[-1][0] | pins(result), self.said[-1][1] | names))
        self.read()

    def run(self, change):
        before, retired = self.who, set(self.retired)
        change()
        self.read()
        assert not retired & set(self.who.values())
        now = {frozenset(faces): person for person, faces in members(self.who).items()}
        assert all(now.get(frozenset(faces), person) == person for person, faces in members(before).items())

    @initialize(count=st.sampled_from([1, 30, 150, 150]), spare=st.sampled_from([0, 4096]))
    def start(self, count, spare):
        """As a large library works, with most of its clusters closed or with all of them open."""
        self.patches.setattr(linking, "WHOLE_UP_TO", 0)
        self.patches.setattr(import_module("pairclust.link.incremental.adding"), "SPARE", spare)
        self.add(count)

    @rule(count=st.integers(1, 30))
    def add(self, count):
        self.offered = min(self.offered + count, len(X))
        self.run(lambda: self.library.add(Faces(X[: self.offered], np.arange(self.offered))))

    @rule()
    def rebuild(self):
        self.run(self.library.rebuild)

    @populated
    @rule(pick=picks, text=texts)
    def name(self, pick, text):
        person = self.person(pick)
        if any(other != person and name == text for other, name in self.names.items()):
            with pytest.raises(InputError):
                self.library.name(person, text)
        else:
            self.correct(lambda: self.library.name(person, text), lambda _: self.faces_of(person), {person: text})

    @populated
    @rule(first=picks, second=picks)
    def merge(self, first, second):
        people = self.person(first), self.person(second)
        if people[0] == people[1] or set(people) <= set(self.names):
            with pytest.raises(InputError):
                self.library.merge(*people)
        else:
            self.correct(
                lambda: self.library.merge(*people), lambda kept: dict.fromkeys(self.faces_of(*people), kept), {}
            )

    @populated
    @rule(pick=picks, to=st.one_of(picks, st.sampled_from(["new", "nobody"])))
    def move(self, pick, to):
        face, to = sorted(self.who)[pick % len(self.who)], to if isinstance(to, str) else self.person(to)
        self.correct(lambda: self.library.move(face, to), lambda at: self.faces_of(self.who[face], to) | {face: at}, {})

    @populated
    @rule(pick=picks, first=picks, second=picks)
    def split(self, pick, first, second):
        faces = sorted(self.faces_of(person := self.person(pick)))
        staying, leaving = faces[first % len(faces)], faces[second % len(faces)]
        if staying == leaving:
            with pytest.raises(InputError):
                self.library.split(staying, leaving)
            return
        other = self.library.split(staying, leaving)
        self.read()
        assert sorted(self.faces_of(person, other)) == faces
        self.said.append(
            (self.said[-1][0] | self.faces_of(person, other) | {staying: person, leaving: other}, self.said[-1][1])
        )

    @populated
    @rule(pick=picks, text=texts)
    def label(self, pick, text):
        face, steps = sorted(self.who)[pick % len(self.who)], self.steps()
        faces = Faces(X[[face]], np.array([face]), np.array([0]), names=np.array([text]))
        overruled, (pins, names) = self.library.add(faces, names=True).overruled, self.said[-1]
        self.read()
        assert not overruled or face in self.said[-1][0]
        if self.steps() > steps:
            self.labelled |= {face} - set(pins)
            assert face in self.labelled or self.who[face] == pins[face]
            renamed = {person: name for person, name in self.names.items() if name == text}
            self.said.append((pins | {face: self.who[face]}, self.names | names | renamed))

    @rule()
    def undo(self):
        if self.steps():
            self.library.undo()
            self.said.pop()
            self.read()
            self.retired -= set(self.who.values())

    @populated
    @rule(pick=picks, whole=st.booleans())
    def forget(self, pick, whole):
        face, person, before = sorted(self.who)[pick % len(self.who)], self.person(pick), self.who
        self.forgotten |= set(self.faces_of(person)) if whole else {face}
        numbers = step_numbers(self.library)
        self.library.forget(**{"person": person} if whole else {"face": face})
        self.read()
        assert self.who.items() <= before.items()
        emptied, left = set(before.values()) - set(self.who.values()), step_numbers(self.library)
        said = [said for number, said in zip([0, *numbers], self.said, strict=True) if number in [0, *left]]
        self.said = [(pins, {p: name for p, name in names.items() if p not in emptied}) for pins, names in said]

    @invariant()
    def what_was_said_holds(self):
        pins, names = self.said[-1]
        assert set(self.who) == set(range(self.offered)) - self.forgotten
        assert all(self.who[face] == person for face, person in pins.items() if face in self.who)
        assert {face for face, person in self.who.items() if person < 0} <= set(pins)
        assert len(set(self.names.values())) == len(self.names)
        assert self.names == {person: name for person, name in names.items() if person in self.who.values()}


def members(who):
    people = defaultdict(set)
    for face, person in who.items():
        people[person].add(face)
    return people


def step_numbers(library):
    with reading(library.path) as store:
        return [step for (step,) in store.db.execute("SELECT step FROM steps ORDER BY step")]


TestKeeper = Keeper.TestCase
TestKeeper.settings = settings(max_examples=25, stateful_step_count=30)
