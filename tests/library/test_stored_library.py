"""Libraries as each format first wrote them. They must work in every later release, so never write them again.

Both were made from generated faces, and the .npz beside each has what went in and what came out.
- format-1 has the stored model relational-1: three adds, of which the last was linked in part, a person forgotten, and
  the corrections in `STEPS`. format-1-bundled.safetensors is the bundled model that this format would have copied.
- format-2 has the bundled model, tracks and a name.
"""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from pairclust import InputError, cluster, evaluate, link, read_model
from pairclust.formats import Faces
from pairclust.library import Library, folder, linking
from pairclust.library.store import reading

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


def test_the_layout_changes_only_with_the_formats_number(tmp_path, crowd):
    new = Library(tmp_path / "new")
    new.add(crowd.x, embedder="generated")
    assert layout(new) == layout(Library(shutil.copytree(STORED / f"format-{folder.FORMAT}", tmp_path / "stored")))


def format_of(library):
    return json.loads((library.path / "library.json").read_text())["format"]


def test_reading_and_refused_or_empty_changes_leave_format_1_as_it_is(old, given, look):
    files = look.files(old)
    assert old.people() and old.snapshot().names and len(old.search(given.later[:2])) == 2
    assert old.add(Faces(given.embeddings, given.ids), embedder="generated").added == 0
    with pytest.raises(InputError, match="has that name"):
        old.name(3, "Person A")
    assert look.files(old) == files


def test_the_first_change_converts_format_1(old, look):
    *before, names = look.state(old)
    old.name(5, "Person B")
    *after, renamed = look.state(old)
    assert (format_of(old), after[:3], renamed) == (folder.FORMAT, before[:3], names | {5: "Person B"})
    assert layout(old)[1] >= {("faces", 7)}


@pytest.mark.parametrize("marked", [False, True])
def test_a_conversion_that_fails_leaves_the_old_state(old, look, monkeypatch, marked):
    def fail(path, mark=folder.mark):
        if marked:
            mark(path)
        raise InputError("the disk is full.")

    before = look.state(old)
    with monkeypatch.context() as patch, pytest.raises(InputError, match="full"):
        patch.setattr(folder, "mark", fail)
        old.name(5, "Person B")
    assert look.state(old) == before
    old.name(5, "Person B")
    assert format_of(old) == folder.FORMAT and old.snapshot().names[5] == "Person B"


@pytest.fixture
def upgrade(monkeypatch):
    """Gives the package another bundled model, and returns it."""

    def upgrade():
        model = read_model(STORED.parents[1] / "link" / "stored" / "relational-1.safetensors")
        monkeypatch.setattr(link, "bundled_model", lambda: model)
        return model

    return upgrade


def test_the_old_bundled_model_gives_way_to_the_present_one_and_to_later_ones(old, given, look, upgrade):
    with closing(sqlite3.connect(old.path / "records.sqlite")) as db, db:
        copy = (STORED / "format-1-bundled.safetensors").read_bytes()
        db.execute("UPDATE facts SET value = ? WHERE key = 'model'", (copy,))
    files = look.files(old)
    assert old.model is link.bundled_model() and look.files(old) == files
    old.add(given.later, embedder="generated")
    _, people, _, names = old.snapshot()
    corrected = np.flatnonzero(np.isin(given.people[:172], (-1, 3, 20)))
    assert names == NAMES and np.array_equal(people[corrected], given.people[corrected])
    assert np.mean(people[:192] == given.people) > 0.9
    assert upgrade() is old.model


def test_a_model_from_a_file_stays_through_an_upgrade(old, tmp_path, crowd, upgrade):
    copy, own = link.Model.from_bytes(link.bundled_model().to_bytes()), old.model.to_bytes()
    (new := Library(tmp_path / "new")).add(crowd.x[:20], model=copy)
    old.name(5, "Person B")
    assert old.model.to_bytes() == own != copy.to_bytes()
    later = upgrade()
    assert new.model.to_bytes() == copy.to_bytes()
    new.rebuild(later)
    assert new.model is later


def test_the_first_add_after_an_upgrade_links_everything(library, crowd, monkeypatch, upgrade):
    monkeypatch.setattr(linking, "WHOLE_UP_TO", 0)
    model = upgrade()
    library.add(crowd.faces(slice(400, 405)))
    assert evaluate(cluster(crowd.x[:405], model).labels, library.snapshot().labels)["pairwise_f"] == 1
    library.add(crowd.faces(slice(405, 410)))
    with reading(library.path) as store:
        assert store.fact("linked") == 405


def test_format_2_holds_its_tracks_and_works(tmp_path, either_way):
    library = Library(shutil.copytree(STORED / "format-2", tmp_path / "library"))
    with np.load(STORED / "format-2.npz") as arrays:
        given = SimpleNamespace(**arrays)
    faces, people, _, names = library.snapshot()
    assert faces.ids.tolist() == given.ids.tolist() and people.tolist() == given.people.tolist()
    assert np.allclose(faces.embeddings, given.embeddings, atol=1e-3) and library.model is link.bundled_model()
    assert (
        np.array_equal(faces.tracks < 0, given.tracks < 0) and evaluate(given.tracks, faces.tracks)["pairwise_f"] == 1
    )
    assert names == {people[given.truth == 0][0]: "Person A"}
    expected = np.array([people[given.truth == person][0] for person in given.later_truth])
    assert np.mean([match.person for match in library.search(given.later)] == expected) > 0.85
    library.add(given.later, embedder="generated")
    assert np.mean(library.snapshot().labels == np.r_[people, expected]) > 0.95
