import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from pairclust import InputError, cluster, evaluate, read_model
from pairclust.formats import Faces, Places
from pairclust.library import Library, is_library, linking
from pairclust.synthetic import Population, generate

MODELS = Path(__file__).parents[1] / "link" / "stored"


def test_new_faces_join_known_people_or_form_new_ones(tmp_path, crowd, look, either_way):
    library, first = Library(tmp_path / "library"), np.flatnonzero(crowd.y[:450] < 26)
    library.add(crowd.faces(first))
    before = look.who(library)
    for rows in np.array_split(np.setdiff1d(np.arange(600), first), 2):
        counts = library.add(crowd.faces(rows))
    after = look.who(library)
    assert (counts.added, counts.faces) == (len(rows), 600)
    assert evaluate(crowd.y, [after[row] for row in range(600)])["bcubed_f"] > 0.97
    assert np.mean([after[row] == person for row, person in before.items()]) > 0.98
    library.rebuild()
    assert np.mean([after[row] == person for row, person in look.who(library).items()]) > 0.98


@pytest.mark.parametrize("stored", [None, "relational-1"])
def test_a_new_person_stays_whole_in_a_large_library(tmp_path, monkeypatch, stored):
    model = stored and read_model(Path(__file__).parents[1] / "link" / "stored" / f"{stored}.safetensors")
    monkeypatch.setattr(linking, "WHOLE_UP_TO", 0)
    x, y = generate(6000, 100, 128, 0, Population(rank=1, twins=0, drift=0.1, noise=0.75, repeats=0, size_spread=0.4))
    library = Library(tmp_path / "library")
    library.add(x[y < 88], model=model)
    for person in range(88, 100):
        library.add(new := x[y == person][:30])
        assert np.bincount(library.snapshot().labels[-len(new) :]).max() >= 0.9 * len(new)


@pytest.mark.parametrize(("name", "with_ids"), [("cfp-facenet", True), ("rof-arcface", False)])
def test_ten_adds_in_any_order_equal_clustering_at_once(tmp_path, real_set, name, with_ids):
    x, library = np.unique(real_set(name, "train")[0][:1500], axis=0), Library(tmp_path / "library")
    order = np.random.default_rng(0).permutation(len(x))
    for rows in np.array_split(order, 10):
        library.add(Faces(x[rows], rows if with_ids else None))
    people = library.snapshot().labels
    assert evaluate(cluster(x).labels[order], people)["pairwise_f"] == 1
    library.rebuild()
    assert np.array_equal(library.snapshot().labels, people)


def test_a_new_library_numbers_its_people_as_cluster_does(library, crowd):
    assert np.array_equal(library.snapshot().labels, cluster(crowd.x[:400]).labels)


def test_a_forgotten_face_stays_out_when_its_numbers_are_rounded(tmp_path, crowd):
    library = Library(tmp_path / "library")
    library.add(crowd.x[:400])
    gone = library.snapshot().labels == 0
    library.forget(person=0)
    assert library.add(crowd.x[:400][gone].round(6)).forgotten == gone.sum()
    assert library.add(crowd.x[400:]).added == 200


def test_adding_the_same_input_again_changes_no_byte(library, crowd, look):
    library.add(crowd.x[400:450])
    before = look.files(library)
    assert library.add(crowd.faces(slice(400)))[:2] == (0, 400)
    assert library.add(crowd.x[400:450].astype(float))[:2] == (0, 50)
    assert library.add(Faces(np.empty((0, 0)))).faces == 450
    assert look.files(library) == before


def test_inputs_without_ids_do_not_collide_and_keep_their_repeats(tmp_path, crowd):
    library = Library(tmp_path / "library")
    assert library.add(crowd.x[[0, 1, 2, 0]]).added == 4
    assert library.add(crowd.x[3:7]).added == 4
    assert library.add(crowd.x[:10])[:2] == (3, 7)


def test_an_id_is_the_same_as_a_number_and_as_text(tmp_path, crowd):
    library = Library(tmp_path / "library")
    library.add(Faces(crowd.x[:3], np.array([7, 8, 9])))
    assert library.add(Faces(crowd.x[:3], np.array(["7", "8", "9"]))).added == 0
    assert library.add(Faces(crowd.x[:3] + 1e-3, np.array([7.0, 8.0, 9.0]))).added == 0
    assert library.snapshot().faces.ids.tolist() == [7, 8, 9]


def test_bad_input_is_refused_and_changes_nothing(library, crowd, look):
    before, broken = look.files(library), crowd.x[400:410].copy()
    broken[3, 5] = np.nan
    for faces, options, message in [
        (crowd.x[400:410, :32], {}, "64 dimensions, and these have 32"),
        (broken, {}, "row 3 .* NaN"),
        (Faces(crowd.x[400:402], np.array(["fresh", "face-5"])), {}, "row 1 .* 'face-5', .* in the library"),
        (Faces(crowd.x[400:402], np.array(["twice", "twice"])), {}, "row 1 .* in an earlier row"),
        (Faces(crowd.x[400:402], np.array(["one"])), {}, "one a face"),
        (crowd.faces(slice(400, 410), embedder="other"), {}, "the library does not name an embedder"),
        (crowd.x[400:410], {"names": True}, "needs labels"),
        (crowd.x[400:410], {"model": read_model(MODELS / "relational-1.safetensors")}, "rebuild --model"),
    ]:
        with pytest.raises(InputError, match=message):
            library.add(faces, **options)
        assert look.files(library) == before


def test_a_refused_first_add_leaves_no_folder(tmp_path):
    with pytest.raises(InputError, match="all zeros"):
        Library(tmp_path / "library").add(np.zeros((3, 8)))
    assert not is_library(tmp_path / "library") and not list(tmp_path.glob("library"))


def test_only_the_librarys_embedder_is_taken(tmp_path, crowd):
    library = Library(tmp_path / "library")
    library.add(crowd.x[:20], embedder="first")
    for faces, declared, message in [
        (crowd.x[20:30], "second", "from first, and these are from second"),
        (Faces(crowd.x[20:30], embedder="second"), None, "from first, and these are from second"),
        (Faces(crowd.x[20:30], embedder="second"), "first", "from second, not first"),
        (crowd.x[20:30], None, "say so with --embedder"),
    ]:
        with pytest.raises(InputError, match=re.escape(message)):
            library.add(faces, embedder=declared)
    assert library.add(Faces(crowd.x[20:30], embedder="first")).added == 10
    assert library.snapshot().faces.embedder == "first"


def test_a_moved_photo_keeps_its_name_and_gets_its_new_path(tmp_path, crowd):
    def album(rows, *folders):
        paths = np.array([f"/{folder}/{row}\udcff.jpg" for folder in folders for row in rows], object)
        places = Places(paths, np.ones((len(paths), 4), np.float32), np.ones(len(paths), np.float32))
        return crowd.faces(np.tile(rows, len(folders)), places=places)

    library = Library(tmp_path / "library")
    library.add(album(np.arange(100), "old"))
    library.name(library.snapshot().labels[0], "Person A")
    assert library.add(album(np.arange(10), "copy", "old")).moved == 0
    assert library.add(album(np.arange(10), "new")).moved == 10
    faces, labels, _, names = library.snapshot()
    assert faces.places.paths[[0, 99]].tolist() == [
        "/new/0\udcff.jpg",
        "/old/99\udcff.jpg",
    ]  # 99 was missing, and stays
    assert names[labels[0]] == "Person A"


def photographed(crowd, rows, spot="x50y50", box=1, noise=0):
    """Faces with the ids that photos give: one photo each."""
    ids, paths = (np.array([text.format(row) for row in rows], object) for text in ("{:020x}-" + spot, "/{}.jpg"))
    places = Places(paths, np.full((len(ids), 4), box, np.float32), np.ones(len(ids), np.float32))
    return Faces(crowd.x[rows] + noise * np.random.default_rng(0).normal(size=(len(ids), 64)), ids, places=places)


def test_a_turned_photo_keeps_its_faces_and_gets_new_boxes_however_their_embeddings_change(tmp_path, crowd):
    library = Library(tmp_path / "library")
    library.add(photographed(crowd, range(100)))
    assert library.add(photographed(crowd, [0], box=2, noise=0.1))[:4] == (0, 1, 0, 0)
    assert library.snapshot().faces.places.boxes[:2, 0].tolist() == [2, 1]


def test_a_face_whose_box_has_shifted_is_still_known_or_forgotten(tmp_path, crowd):
    library = Library(tmp_path / "library")
    library.add(photographed(crowd, range(100)))
    library.forget(face=f"{0:020x}-x50y50")
    assert library.add(photographed(crowd, range(100), "x49y51", noise=0.005))[:3] == (0, 99, 1)
    assert library.add(photographed(crowd, range(2), "x52y50", noise=1))[:3] == (2, 0, 0)  # others, standing beside


def test_a_face_is_forgotten_under_every_id_that_it_has_come_with(tmp_path, crowd, look, monkeypatch):
    library, erased = Library(tmp_path / "library"), []
    monkeypatch.setattr("pairclust.library.forgetting.forget_faces", erased.extend)
    library.add(photographed(crowd, range(100)))
    shifted = photographed(crowd, range(100), "x53y50", noise=0.005)
    assert library.add(shifted)[:3] == (0, 100, 0)
    files = look.files(library)
    assert library.add(shifted).added == 0 and look.files(library) == files
    library.forget(face=f"{7:020x}-x50y50")
    assert set(erased) == {f"{7:020x}-x50y50", shifted.ids[7]}
    assert not any(f"{7:020x}".encode() in data for data in look.files(library).values())
    assert library.add(shifted)[:3] == (0, 99, 1)


@pytest.mark.parametrize("first", [True, False])
def test_an_add_of_nothing_neither_drops_nor_fixes_the_model(tmp_path, crowd, first):
    library, model = Library(tmp_path / "library"), read_model(MODELS / "relational-1.safetensors")
    library.add(Faces(np.empty((0, 0))), model=read_model(MODELS / "paper-1.safetensors"))
    library.add(Faces(np.empty((0, 0))), model=model if first else None)
    library.add(crowd.x[:20], model=None if first else model)
    assert library.add(crowd.x[20:30], model=model).faces == 30


def test_photos_are_known_across_adds_unless_they_are_only_numbered(tmp_path, crowd):
    library, codes = Library(tmp_path / "library"), np.array([0, 0, 1])
    for start in 0, 3:
        library.add(crowd.faces(slice(start, start + 3), photos=codes, photo_ids=np.array(["a", f"b{start}"])))
        library.add(Faces(crowd.x[start + 10 : start + 13], photos=codes, photo_ids=np.array(["0", "1"])))
    assert library.snapshot().faces.photos.tolist() == [0, 0, 1, 2, 2, 3, 0, 0, 4, 5, 5, 6]


def test_people_who_share_photos_stay_apart(library, crowd, look, either_way):
    rng, centre = np.random.default_rng(0), np.random.default_rng(1).normal(size=64)
    sides = np.tile(0.25 * rng.normal(size=(2, 64)), (20, 1))
    twins = Faces(
        centre + sides + 0.7 * rng.normal(size=(40, 64)), np.array([f"face-{1000 + row}" for row in range(40)])
    )
    library.add(replace(twins, photos=np.arange(40) // 2))
    who = look.who(library)
    assert sum(who[row] == who[row + 1] for row in range(1000, 1040, 2)) <= 2


@pytest.mark.parametrize("rows", [[0], [0, 0], "one person"])
def test_the_smallest_libraries_work(tmp_path, crowd, rows):
    library, own = Library(tmp_path / "library"), crowd.of(crowd.y[0])
    library.add(crowd.x[own[:-1] if rows == "one person" else rows])
    person, *others = (each.id for each in library.people())
    for other in others:  # with no strangers to compare, one generated person can pass for several
        assert library.merge(person, other) == person
    library.name(person, "Person A")
    library.rebuild()
    stranger = crowd.of(crowd.y[0] - 1 if crowd.y[0] else 1)[0]
    assert [match.name for match in library.search(crowd.x[[0, own[-1], stranger]])] == ["Person A", "Person A", None]
    library.forget(person=person)
    assert library.people() == [] and library.search(crowd.x[:1])[0].person is None
    assert library.add(crowd.x[crowd.y != crowd.y[0]]).people == 29
    assert min(other.id for other in library.people()) > person


def test_only_a_rebuild_changes_the_model_and_ids_hold(library, crowd, look):
    before, other = look.who(library), read_model(MODELS / "relational-1.safetensors")
    library.rebuild(other)
    assert np.mean([before[row] == person for row, person in look.who(library).items()]) > 0.98
    assert library.add(crowd.faces(slice(400, 410)), model=other).added == 10
    state = look.files(library)
    with pytest.raises(InputError, match="64 dimensions, and the model"):
        library.rebuild(read_model(MODELS / "paper-1.safetensors"))
    assert look.files(library) == state


def test_a_search_names_known_people_turns_strangers_away_and_changes_nothing(tmp_path, crowd, look):
    library, stored = Library(tmp_path / "library"), np.flatnonzero(crowd.y[:450] < 22)
    library.add(crowd.faces(stored))
    who = look.who(library)
    library.name(who[crowd.of(0)[0]], "Person A")
    before, matches = look.files(library), library.search(crowd.x[450:])
    expected = [who.get(crowd.of(person)[0]) for person in crowd.y[450:]]
    assert np.mean([match.person == person for match, person in zip(matches, expected, strict=True)]) > 0.95
    assert {match.name for match, person in zip(matches, crowd.y[450:], strict=True) if person == 0} == {"Person A"}
    assert all(who[int(match.face[5:])] == match.person for match in matches if match.face)
    assert library.search(crowd.x[450:451])[0].person == matches[0].person
    assert look.files(library) == before
