"""A library that the first release wrote. It must open and work in every later one, so never write it again.

It was made from generated faces, with the stored model relational-1: three adds, of which the last was linked in part,
a person forgotten, and the corrections in `STEPS`. format-1.npz has what went in and what came out.
"""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from pairclust import InputError, read_model
from pairclust.formats import Faces
from pairclust.library import Library, folder

STORED = Path(__file__).with_name("stored")
NAMES = {5: "Person A", 3: "Person Ç"}
STEPS = [
    "naming people by their labels",
    "naming person 3",
    "merging people 3 and 7",
    "moving a face to nobody",
    "moving a face to person 20",
    "naming person 3",
]


@pytest.fixture
def old(tmp_path):
    return Library(shutil.copytree(STORED / "format-1", tmp_path / "old"))


@pytest.fixture(scope="module")
def given():
    with np.load(STORED / "format-1.npz") as arrays:
        return SimpleNamespace(**arrays)


def test_it_holds_what_it_held(old, given):
    faces, people, confidence, names = old.snapshot()
    assert faces.ids.tolist() == given.ids.tolist() and people.tolist() == given.people.tolist()
    assert names == NAMES and faces.embedder == "generated"
    assert np.allclose(faces.embeddings, given.embeddings, atol=1e-3) and np.allclose(confidence, given.confidence)
    at = faces.ids.tolist().index(f"{179:020x}-x50y40")
    assert (faces.places.paths[at], faces.places.scores[at]) == ("/photos/é 179.jpg", 0.75)
    assert faces.places.boxes[at].tolist() == [179, 2, 30, 40] and faces.photo_ids[faces.photos[at]] == f"{179:020x}"


def test_it_knows_its_faces_its_model_and_whom_it_forgot(old, given):
    model = read_model(STORED.parents[1] / "link" / "stored" / "relational-1.safetensors")
    for faces, counts in [
        (Faces(given.embeddings, given.ids), (0, 192, 0)),
        (given.embeddings[-20:], (0, 20, 0)),  # these came without ids
        (given.forgotten, (0, 0, 8)),
        (Faces(given.later[:8], given.forgotten_ids), (0, 0, 8)),
    ]:
        assert old.add(faces, embedder="generated", model=model)[:3] == counts
    with pytest.raises(InputError, match="from generated"):
        old.add(given.later, embedder="other")


def test_it_searches_grows_forgets_and_rebuilds(old, given, either_way):
    expected = [np.bincount(given.people[given.truth == person] + 1).argmax() - 1 for person in given.later_truth]
    assert np.mean([match.person for match in old.search(given.later)] == np.array(expected)) > 0.85
    old.add(given.later, embedder="generated")
    assert np.mean(old.snapshot().labels[192:] == expected) > 0.85
    assert old.forget(face=given.ids[-1]) == 1
    old.rebuild()
    _, people, _, names = old.snapshot()
    corrected = np.flatnonzero(np.isin(given.people[:172], (-1, 3, 20)))
    assert names == NAMES and np.array_equal(people[corrected], given.people[corrected])
    assert np.mean(people[:191] == given.people[:191]) > 0.95


def test_its_corrections_can_be_undone(old):
    assert [old.undo() for _ in STEPS] == STEPS[::-1]
    _, people, _, names = old.snapshot()
    assert not names and 7 in people and not {-1, 20} & set(people)


def layout(library):
    with closing(sqlite3.connect(library.path / "records.sqlite")) as db:
        queries = "sql FROM sqlite_master", "name, width FROM arrays", "key, typeof(value) FROM facts"
        return [set(db.execute(f"SELECT {query}")) for query in queries]


def test_the_layout_changes_only_with_the_formats_number(tmp_path, given):
    new = Library(tmp_path / "new")
    new.add(given.embeddings, embedder="generated")
    assert layout(new) == layout(Library(shutil.copytree(STORED / f"format-{folder.FORMAT}", tmp_path / "stored")))
