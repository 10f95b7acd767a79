import numpy as np
import pytest

from pairclust import InputError
from pairclust.formats import Faces
from pairclust.library import Library
from pairclust.library.roll import Roll
from pairclust.library.store import writing


def later_runs(library, crowd):
    for rows in slice(400, 500), slice(500, 600):
        library.add(crowd.faces(rows))
        yield
    library.rebuild()
    yield


def labelled(crowd, names):
    texts, codes = np.unique(list(names.values()), return_inverse=True)
    return crowd.faces(list(names), labels=codes, names=texts)


def test_a_merge_holds_and_takes_in_new_faces_of_both(library, crowd, look, either_way):
    who = look.who(library)
    first, second = who[crowd.of(0)[0]], who[crowd.of(1)[0]]
    library.name(second, "Person A")
    assert library.merge(first, second) == second
    for _ in later_runs(library, crowd):
        assert {person for row, person in look.who(library).items() if crowd.y[row] < 2} == {second}
    assert library.snapshot().names == {second: "Person A"}


def test_a_split_parts_two_people_for_good_and_can_be_undone(library, crowd, look, either_way):
    first, second, who = crowd.of(0)[0], crowd.of(1)[0], look.who(library)
    both = library.merge(who[first], who[second])
    library.name(both, "Person A")
    merged = look.state(library)
    library.split(f"face-{first}", f"face-{second}")
    assert library.undo() == f"splitting person {both}"
    assert look.state(library) == merged
    other = library.split(f"face-{first}", f"face-{second}")
    for _ in later_runs(library, crowd):
        found = {(crowd.y[row], person) for row, person in look.who(library).items() if crowd.y[row] < 2}
        assert found == {(0, both), (1, other)}
    assert library.snapshot().names == {both: "Person A"}


def test_forgetting_someone_who_was_split_off_erases_the_name_left_behind(library, crowd, look):
    first, second, who = crowd.of(0)[0], crowd.of(1)[0], look.who(library)
    library.name(library.merge(who[first], who[second]), "Person B")
    other = library.split(f"face-{first}", f"face-{second}")
    library.name(look.who(library)[first], "Person A")
    library.forget(person=other)
    assert b"Person B" not in b"".join(look.files(library).values())
    assert list(library.snapshot().names.values()) == ["Person A"]


def test_a_split_leaves_a_face_where_the_user_put_it(library, crowd, look):
    (first, *_), (placed, second, *_), who = crowd.of(0), crowd.of(1), look.who(library)
    with pytest.raises(InputError, match="two of that person's faces"):
        library.split(f"face-{first}", f"face-{second}")
    library.move(f"face-{placed}", who[first])
    both = library.merge(who[first], who[second])
    library.split(f"face-{first}", f"face-{second}")
    assert look.who(library)[placed] == both != look.who(library)[second]


@pytest.mark.parametrize("to", ["new", "nobody", "another"])
def test_a_removed_face_never_returns(library, crowd, look, either_way, to):
    (face, *mates), who = crowd.of(0), look.who(library)
    target = library.move(f"face-{face}", who[crowd.of(1)[0]] if to == "another" else to)
    for _ in later_runs(library, crowd):
        now = look.who(library)
        assert now[face] == target != who[face]
        assert {now[row] for row in mates if row in now} == {who[face]}
    assert library.search(crowd.x[[face]])[0].person == (None if to == "nobody" else target)


def test_different_names_part_one_cluster_for_good(library, crowd, look, either_way):
    a, b, *_ = crowd.of(0)
    library.add(labelled(crowd, {a: "Person A", b: "Person B"}), names=True)
    for _ in later_runs(library, crowd):
        who, names = look.who(library), library.snapshot().names
        assert (names[who[a]], names[who[b]]) == ("Person A", "Person B")
    with pytest.raises(InputError, match="different names"):
        library.merge(who[a], who[b])
    library.name(who[b], "")
    assert library.merge(who[b], who[a]) == who[a]


def test_labels_are_names_only_on_request_and_spread(library, crowd, look):
    before = look.who(library)
    faces = labelled(crowd, {crowd.of(0)[-1]: "Person A", crowd.of(1)[0]: "Person B", crowd.of(2)[0]: "person  b"})
    library.add(faces)
    assert library.snapshot().names == {}
    library.add(faces, names=True)
    who, names, files = look.who(library), library.snapshot().names, look.files(library)
    assert sorted(names.values()) == ["Person A", "Person B"] and who[crowd.of(0)[0]] == before[crowd.of(0)[0]]
    assert all(names.get(who[row]) == {0: "Person A", 1: "Person B", 2: "Person B"}.get(crowd.y[row]) for row in who)
    library.add(faces, names=True)
    assert look.files(library) == files
    library.undo()
    assert library.snapshot().names == {} and before.items() <= look.who(library).items()


def test_corrections_overrule_labels(library, crowd, look):
    kept, removed, *_, later = crowd.of(0)
    faces = labelled(crowd, {kept: "Person A", removed: "Person A"})
    library.add(faces, names=True)
    person = look.who(library)[kept]
    library.move(f"face-{removed}", "new")
    library.name(person, "Renamed")
    assert library.add(labelled(crowd, dict.fromkeys([kept, removed, later], "Person A")), names=True).overruled == 1
    who = look.who(library)
    assert who[kept] == who[later] == person != who[removed] and library.snapshot().names == {person: "Renamed"}


def test_the_old_label_of_someone_merged_away_leads_to_the_merged_person(library, crowd, look):
    (a, b, *_), later = crowd.of(0), crowd.of(0)[-1]
    library.add(labelled(crowd, {a: "Person A", b: "Person B"}), names=True)
    who = look.who(library)
    library.name(who[b], "")
    library.merge(who[a], who[b])
    assert library.add(labelled(crowd, {later: "Person B"}), names=True).overruled == 0
    assert look.who(library)[later] == who[a] and library.snapshot().names == {who[a]: "Person A"}


def test_a_corrected_label_replaces_the_earlier_one(library, crowd, look):
    right = dict.fromkeys(crowd.of(0)[:4], "Person A") | dict.fromkeys(crowd.of(1)[:4], "Person B")
    library.add(labelled(crowd, right), names=True)
    before = look.who(library), library.snapshot().names
    for wrong in {crowd.of(0)[0]: "Person B"}, {crowd.of(0)[0]: "Person C"}:
        assert library.add(labelled(crowd, right | wrong), names=True).overruled == 0
        assert library.snapshot().names[look.who(library)[crowd.of(0)[0]]] == wrong[crowd.of(0)[0]]
        assert library.add(labelled(crowd, right), names=True).overruled == 0
        assert (look.who(library), library.snapshot().names) == before


def test_a_renamed_folder_renames_its_person_unless_the_user_has(library, crowd, look):
    who, rows = look.who(library), crowd.of(0)[:4]
    for text in "Person A", "Person B", "Person A":
        library.add(labelled(crowd, dict.fromkeys(rows, text)), names=True)
        assert look.who(library) == who and library.snapshot().names == {who[rows[0]]: text}
    library.name(who[rows[0]], "Person C")
    for text in "Person A", "Person D":
        library.add(labelled(crowd, dict.fromkeys(rows, text)), names=True)
        assert look.who(library) == who and library.snapshot().names == {who[rows[0]]: "Person C"}
    library.add(labelled(crowd, dict.fromkeys([*rows, later := crowd.of(0)[-1]], "Person D")), names=True)
    assert look.who(library)[later] == who[rows[0]]


@pytest.mark.parametrize("correction", ["name", "merge", "move", "confirm", "split"])
def test_no_changed_label_moves_a_face_of_someone_whom_the_user_has_corrected(library, crowd, look, correction):
    rows, others = crowd.of(0)[:4], crowd.of(1)[:4]
    library.add(labelled(crowd, dict.fromkeys(rows, "Person A") | dict.fromkeys(others, "Person B")), names=True)
    who = look.who(library)
    {
        "name": lambda: library.name(who[rows[0]], "Person C"),
        "merge": lambda: library.merge(who[rows[0]], who[crowd.of(2)[0]]),
        "move": lambda: library.move(f"face-{rows[0]}", who[others[0]]),
        "confirm": lambda: library.move(f"face-{rows[0]}", who[rows[0]]),
        "split": lambda: library.split(f"face-{rows[0]}", f"face-{rows[1]}"),
    }[correction]()
    before = look.state(library)
    assert library.add(labelled(crowd, dict.fromkeys(rows, "Person B")), names=True).overruled >= 3
    assert look.state(library) == before


def test_labels_that_trade_places_rename_their_people(library, crowd, look):
    who, first, second = look.who(library), crowd.of(0)[0], crowd.of(1)[0]
    for ours, theirs in "AB", "BC", "CB":
        library.add(labelled(crowd, {first: ours, second: theirs}), names=True)
        assert look.who(library) == who and library.snapshot().names == {who[first]: ours, who[second]: theirs}


def test_a_split_parts_two_people_who_had_one_label(library, crowd, look):
    who, rows = look.who(library), [row for row in range(400) if crowd.y[row] < 2]
    library.add(labelled(crowd, dict.fromkeys(rows, "Person A")), names=True)
    library.split(f"face-{crowd.of(0)[0]}", f"face-{crowd.of(1)[0]}")
    assert len({(who[row], look.who(library)[row]) for row in rows}) == 2


def test_one_stray_label_does_not_name_a_person_whose_other_labels_are_overruled(library, crowd, look):
    removed, stray, *rest = crowd.of(1)[:8]
    library.move(f"face-{removed}", "nobody")
    labels = dict.fromkeys([*crowd.of(0)[:9], *rest], "Person A") | {stray: "Person B"}
    assert library.add(labelled(crowd, labels), names=True).overruled == 7
    assert library.snapshot().names == {look.who(library)[crowd.of(0)[0]]: "Person A"}


def test_a_name_outlives_the_face_that_brought_it(library, crowd, look):
    a, b, *_ = crowd.of(0)
    library.add(labelled(crowd, {a: "Person A", b: "Person B"}), names=True)
    follower = next(row for row, person in look.who(library).items() if person == look.who(library)[a] and row != a)
    library.forget(face=f"face-{a}")
    library.rebuild()
    assert library.snapshot().names[look.who(library)[follower]] == "Person A"


def test_one_face_named_by_the_way_does_not_name_its_true_owner(tmp_path, crowd, look):
    library, (stray, *rest) = Library(tmp_path / "library"), crowd.of(0)
    library.add(crowd.faces(np.r_[stray, np.flatnonzero(crowd.y > 0)]))
    host = look.who(library)[crowd.of(1)[0]]
    with writing(library.path, 0) as store:  # a mistake of the linking's
        roll = Roll(store)
        roll.people[0] = host
        roll.save()
    library.name(host, "Person A")
    library.add(crowd.faces(rest))
    who = look.who(library)
    assert who[stray] == host and host not in {who[row] for row in rest}


def test_undo_goes_back_step_by_step(library, crowd, look):
    who, states = look.who(library), []
    a, b = who[crowd.of(0)[0]], who[crowd.of(1)[0]]
    for correct in [
        lambda: library.name(a, "Person A"),
        lambda: library.move(f"face-{crowd.of(0)[0]}", "nobody"),
        lambda: library.merge(a, b),
        lambda: library.name(a, "Person B"),
        lambda: library.move(f"face-{crowd.of(0)[0]}", "new"),
    ]:
        states.append(look.state(library))
        correct()
    used = look.who(library)[crowd.of(0)[0]]
    for state in reversed(states):
        library.undo()
        assert look.state(library) == state
    with pytest.raises(InputError, match="no correction to undo"):
        library.undo()
    assert library.move("face-0", "new") > used


def test_undoing_a_merge_after_later_adds_parts_the_new_faces_too(library, crowd, look, either_way):
    who = look.who(library)
    people = [who[crowd.of(person)[0]] for person in (0, 1)]
    library.merge(*people)
    library.add(crowd.faces(slice(400, 600)))
    assert library.undo().startswith("merging")
    who = look.who(library)
    assert [{who[row] for row in crowd.of(person)} for person in (0, 1)] == [{person} for person in people]


def test_impossible_corrections_are_refused(library, look):
    library.name(0, "Person A")
    before = look.files(library)
    for correct, message in [
        (lambda: library.name(1, " person a"), "person 0 has that name"),
        (lambda: library.name(1, "x" * 1001), "at most 1000"),
        (lambda: library.name(1, "\x1b[2J"), "printable"),
        (lambda: library.name(-1, "Person B"), "no person -1"),
        (lambda: library.merge(0, 10**30), "no person"),
        (lambda: library.merge(1, 1), "two people"),
        (lambda: library.move("face-0' OR 1 --", "new"), "no face with the id"),
        (lambda: library.move("face-0", "elsewhere"), "to new or to nobody"),
        (lambda: library.forget(), "either a face or a person"),
        (lambda: library.search(Faces(np.ones((1, 3)))), "64 dimensions"),
    ]:
        with pytest.raises(InputError, match=message):
            correct()
    assert look.files(library) == before
