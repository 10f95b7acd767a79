"""A label is limited evidence."""

import numpy as np
import pytest

from pairclust.formats import Faces
from pairclust.library import Clash, Library
from pairclust.library.roll import Roll
from pairclust.library.store import writing


@pytest.fixture
def full(tmp_path, crowd):
    library = Library(tmp_path / "library")
    library.add(crowd.faces(slice(600)))
    return library


@pytest.fixture
def label(crowd):
    """`label(library, A=rows, B=rows)`"""

    def label(library, **rows):
        codes = np.repeat(np.arange(len(rows)), list(map(len, rows.values())))
        faces = crowd.faces(np.concatenate(list(rows.values())), labels=codes, names=np.array(list(rows)))
        return library.add(faces, names=True)

    return label


def called(library, name):
    faces, people, _, names = library.snapshot(embeddings=False)
    return {int(face[5:]) for face, person in zip(faces.ids, people.tolist(), strict=True) if names.get(person) == name}


def rewire(library, rows, cluster=None):
    """A mistake of the linking's: `rows` are in that cluster, or in a new one."""
    with writing(library.path, 0) as store:
        roll = Roll(store)
        roll.clusters[rows] = roll.clusters.max() + 1 if cluster is None else roll.clusters[cluster]
        roll.save()


@pytest.mark.parametrize(("right", "wrong"), [(2, 1), (12, 1), (12, 2), (12, 3)])
def test_wrong_labels_take_only_their_own_faces(full, crowd, label, look, right, wrong):
    strays, before = crowd.of(1)[:wrong], look.who(full)
    added = label(full, A=[*crowd.of(0)[:right], *strays])
    assert added.clashes == tuple(Clash(f"face-{row}", "A", None) for row in strays)
    assert called(full, "A") == {*crowd.of(0), *strays}
    assert look.who(full)[crowd.of(1)[-1]] == before[crowd.of(1)[-1]]
    full.name(before[crowd.of(0)[0]], "B")  # which confirms the stray faces too
    full.rebuild()
    assert called(full, "B") == {*crowd.of(0), *strays}


def test_a_wrong_label_does_not_take_a_small_cluster_nor_its_later_faces(tmp_path, crowd, label, either_way):
    library, rows = Library(tmp_path / "library"), crowd.of(1)
    library.add(crowd.faces(np.setdiff1d(np.arange(600), rows[3:])))
    label(library, A=[*crowd.of(0)[:10], rows[0]])
    assert called(library, "A") == {*crowd.of(0), rows[0]}
    library.add(crowd.faces(rows))
    assert called(library, "A") == {*crowd.of(0), rows[0]}


@pytest.mark.parametrize(("elsewhere", "right", "wrong"), [(0, 8, 1), (1, 1, 1), (8, 8, 2), (12, 1, 3)])
def test_wrong_labels_among_right_ones_do_not_share_out_the_cluster(full, crowd, label, elsewhere, right, wrong):
    strays = crowd.of(1)[-wrong:]
    added = label(full, A=[*crowd.of(0)[:elsewhere], *strays], B=crowd.of(1)[:right])
    assert called(full, "B") == set(crowd.of(1)) - set(strays)
    assert {f"face-{row}" for row in strays} <= {clash.face for clash in added.clashes}
    assert wrong > right or Clash(f"face-{strays[0]}", "A", "B") in added.clashes


def test_a_name_is_taken_back_once_more_labels_show_that_it_was_wrong(full, crowd, label):
    assert not label(full, A=crowd.of(1)[:1]).clashes
    assert called(full, "A") == set(crowd.of(1))
    label(full, A=crowd.of(0)[:10])
    assert called(full, "A") == {*crowd.of(0), crowd.of(1)[0]}


def test_one_label_in_each_of_two_unlike_looks_names_both_and_is_reported(full, crowd, label):
    added = label(full, A=[crowd.of(0)[0], crowd.of(1)[0]])
    assert called(full, "A") == {*crowd.of(0), *crowd.of(1)} and len(added.clashes) == 2


def test_one_label_is_enough_for_a_cluster_that_resembles_the_named_one(full, crowd, label):
    rewire(full, part := crowd.of(0)[-6:])
    assert not label(full, A=[*crowd.of(0)[:10], part[0]]).clashes
    assert called(full, "A") == set(crowd.of(0))


def test_one_label_is_enough_for_another_person_who_is_in_the_cluster(full, crowd, label):
    rewire(full, crowd.of(1), crowd.of(0)[0])
    assert label(full, A=crowd.of(0)[:6], B=crowd.of(1)[:1]).clashes == (Clash(f"face-{crowd.of(1)[0]}", "B", "A"),)
    assert (called(full, "A"), called(full, "B")) == (set(crowd.of(0)), set(crowd.of(1)))


def test_a_merge_settles_a_clash_and_the_same_labels_then_change_nothing(full, crowd, label, look):
    rows = [*crowd.of(0)[:10], crowd.of(1)[0]]
    clashes, files = label(full, A=rows).clashes, look.files(full)
    assert label(full, A=rows).clashes == clashes and look.files(full) == files
    full.merge(*(look.who(full)[crowd.of(person)[-1]] for person in range(2)))
    assert not label(full, A=rows).clashes and called(full, "A") == {*crowd.of(0), *crowd.of(1)}


def test_the_counts_still_unpack(full, crowd, label):
    added, known, forgotten, moved, overruled, faces, _ = label(full, A=crowd.of(0))
    assert (added, known, forgotten, moved, overruled, faces) == (0, len(crowd.of(0)), 0, 0, 0, 600)


def test_the_command_lists_the_clashes_as_plain_text(command, crowd):
    labels, ids = np.full(600, "", "U1"), np.array([f"\x1b{row}" for row in range(600)])
    labels[[*crowd.of(0)[:10], stray := crowd.of(1)[0]]] = "A"
    np.savez("faces.npz", embeddings=crowd.x, labels=labels, ids=ids)
    code, out, err = command("library", "add", "lib", "faces.npz", "--names")
    assert code == 0 and out.splitlines()[-1].split() == ["labels", "that", "clash", "1"]
    assert rf"'\x1b{stray}' has the label 'A'" in err and "\x1b" not in err


def test_a_wrong_label_seldom_spreads_among_real_faces(tmp_path, real_set):
    x, y = real_set("pins-arcface", "train")
    people, labels = np.unique(y), np.full(len(y), -1)
    for code, (person, other) in enumerate(zip(people[::2], people[1::2], strict=False)):
        labels[[*np.flatnonzero(y == person)[:30], np.flatnonzero(y == other)[0]]] = code
    library = Library(tmp_path / "library")
    library.add(Faces(x, labels=labels), names=True)
    _, found, _, names = library.snapshot()
    named = np.isin(found, list(names))
    assert named[np.isin(y, people[:-1:2])].mean() > 0.9 and named[np.isin(y, people[1::2])].mean() < 0.05


def test_labels_of_forgotten_faces_name_nobody(tmp_path, crowd, label):
    library = Library(tmp_path / "library")
    library.add(crowd.faces([0]))
    library.forget(face="face-0")
    assert label(library, A=[0]) == (0, 0, 1, 0, 0, 0, 0)
