"""Tracks across adds, corrections and forgetting."""

from dataclasses import replace

import numpy as np
import pytest

from pairclust import InputError
from pairclust.formats import Faces, read_faces, write_faces
from pairclust.library import Library


@pytest.fixture
def track(crowd):
    """`track(rows)` is an input of one track, numbered 1."""
    return lambda rows, **more: crowd.faces(rows, tracks=np.ones(len(rows), int), **more)


def later(crowd, person):
    return crowd.of(person)[crowd.of(person) >= 400]


def stored_tracks(library):
    faces = library.snapshot().faces
    return [set(faces.ids[faces.tracks == code]) for code in range(len(faces.track_ids))]


def named(rows):
    return {f"face-{row}" for row in rows}


def test_tracks_and_frames_are_numbered_anew_in_each_add(library, crowd, look, track, either_way):
    parts = later(crowd, 0)[:2], later(crowd, 0)[2:4], later(crowd, 1)[:2]
    for rows in parts:
        library.add(track(rows, photos=np.arange(2), photo_ids=np.array(["0", "1"])))
    who = look.who(library)
    assert stored_tracks(library) == list(map(named, parts))
    assert who[parts[0][0]] == who[parts[1][0]] != who[parts[2][0]]


def test_a_track_with_a_known_face_continues_the_stored_one(library, crowd, look, track, either_way):
    first, second, third = (later(crowd, person)[0] for person in range(3))
    library.add(track([first, second]))
    library.add(track([second, third]))
    who, files = look.who(library), look.files(library)
    assert stored_tracks(library) == [named([first, second, third])]
    assert who[first] == who[second] == who[third]
    library.add(track([second, third]))
    assert look.files(library) == files


def test_known_faces_can_be_given_tracks_later_and_join_two_tracks(library, crowd, look, track, either_way):
    rows = [crowd.of(person)[0] for person in range(4)]
    for some in rows[:2], rows[2:], rows[1:3]:
        assert library.add(track(some)).added == 0
    assert stored_tracks(library) == [named(rows)] and len({look.who(library)[row] for row in rows}) == 1


def test_a_snapshot_can_be_saved_with_its_tracks(library, crowd, track, tmp_path):
    library.add(track(later(crowd, 0)))
    write_faces(tmp_path / "faces.npz", library.snapshot().faces)
    (copy := Library(tmp_path / "copy")).add(read_faces(tmp_path / "faces.npz"))
    assert stored_tracks(copy) == stored_tracks(library) == [named(later(crowd, 0))]
    with pytest.raises(InputError, match="tracks have shape"):
        library.add(crowd.faces([0, 1], tracks=np.arange(3)))


def test_forgetting_a_frame_leaves_the_rest_of_its_track_and_no_trace(library, crowd, look, track, either_way):
    rows = later(crowd, 0)[:3]
    library.add(track(rows, track_ids=np.array(["", "secret"])))
    assert library.forget(face=f"face-{rows[0]}") == 1
    assert stored_tracks(library) == [named(rows[1:])] and library.snapshot().faces.track_ids.tolist() == ["401"]
    assert library.add(track(rows))[:3] == (0, 2, 1)
    library.forget(person=look.who(library)[rows[1]])
    assert library.snapshot().faces.tracks is None and b"secret" not in b"".join(look.files(library).values())


def test_a_burst_outlives_each_of_its_frames(library, crowd, look, either_way):
    frames = crowd.x[400] + 0.003 * np.random.default_rng(0).normal(size=(4, 64))
    library.add(Faces(frames, np.array([f"face-{row}" for row in range(1000, 1004)])))
    person = look.who(library)[1000]
    for row in range(1000, 1003):
        assert library.forget(face=f"face-{row}") == 1
        assert library.search(crowd.x[400])[0].person == look.who(library)[1003] == person


def test_a_search_finds_each_frame_of_a_track(library, crowd, look, track):
    rows = [*later(crowd, 0), later(crowd, 1)[0]]
    library.add(track(rows))
    assert [match.face for match in library.search(crowd.x[rows])] == [f"face-{row}" for row in rows]


def test_only_a_correction_of_its_own_faces_cuts_a_track(library, crowd, look, track):
    rows, (first, second) = [*later(crowd, 0)[:3], later(crowd, 1)[0]], (crowd.of(person)[0] for person in range(2))
    library.add(track(rows))
    who = look.who(library)
    library.merge(who[first], who[second])
    library.split(f"face-{first}", f"face-{second}")
    assert {look.who(library)[row] for row in rows} == {look.who(library)[first]}

    library.move(f"face-{rows[-1]}", look.who(library)[second])
    library.add(track([*rows, fresh := later(crowd, 1)[1]]))
    who = look.who(library)
    assert who[rows[-1]] == who[second] != who[rows[0]] == who[fresh]


def test_a_wrong_label_takes_its_track_and_no_more(tmp_path, crowd):
    labels, tracks, rows = np.full(600, -1), np.full(600, -1), crowd.of(1)[:4]
    labels[[*crowd.of(0)[:10], *rows[:3]]], tracks[rows] = 0, 0
    library = Library(tmp_path / "library")
    library.add(crowd.faces(slice(600), labels=labels, names=np.array(["Person A"]), tracks=tracks), names=True)
    _, people, _, names = library.snapshot()
    assert set(np.flatnonzero(np.isin(people, list(names)))) == {*crowd.of(0), *rows}


def test_one_name_does_not_spread_to_two_tracks_of_one_frame(tmp_path, crowd):
    (labels, tracks, frames), library = np.full((3, 600), -1), Library(tmp_path / "library")
    (a, *_, ours), (b, *_, theirs) = crowd.of(0), crowd.of(1)
    labels[[a, b]], tracks[[ours, theirs]], frames[[ours, theirs]] = 0, (0, 1), 0
    faces = crowd.faces(slice(600), photos=frames, tracks=tracks)
    added = library.add(replace(faces, labels=labels, names=np.array(["Person A"])), names=True)
    people = library.snapshot().labels
    assert people[ours] != people[theirs] and {clash.face for clash in added.clashes} == named([a, b])
