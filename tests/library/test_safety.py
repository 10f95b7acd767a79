"""Kills, full disks, other processes, and erasing."""

import json
import os
import resource
import shutil
import signal
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest

from pairclust import Compute, InputError
from pairclust.formats import Faces, Places
from pairclust.library import Library, is_library, linking, store

ONE = Compute(threads=1)  # a forked child has none of its parent's threads
pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


def in_child(work):
    """The id of a process that does `work`, and exits with 0, or with 1 after an InputError."""
    if child := os.fork():
        return child
    code = 2
    try:
        work()
        code = 0
    except InputError:
        code = 1
    finally:
        os._exit(code)


def exit_code(child):
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def copy_of(library, folder):
    shutil.rmtree(folder, ignore_errors=True)
    return Library(shutil.copytree(library.path, folder))


@pytest.fixture
def changes(library, crowd, look, tmp_path, monkeypatch):
    """Each kind of change, the state that it leaves, and the seconds that it takes."""
    monkeypatch.setattr(linking, "WHOLE_UP_TO", 0)
    library.name(0, "Person A")
    library.move("face-3", "new")
    found = []
    for change in [
        lambda library: library.add(crowd.faces(slice(400, 450)), compute=ONE),
        lambda library: library.add(crowd.faces(slice(400, 600)), compute=ONE),
        lambda library: library.forget(person=0, compute=ONE),
        lambda library: library.merge(1, 2),
        lambda library: library.rebuild(compute=ONE),
    ]:
        for _ in range(2):  # the first time loads the kernels
            copy, start = copy_of(library, tmp_path / "copy"), time.perf_counter()
            change(copy)
        found.append((change, time.perf_counter() - start, look.state(copy)))
    return found


def check_survivor(copy, change, old, new, look):
    state = look.state(copy)
    assert state in (old, new)
    if state == old:
        change(copy)
    assert look.state(copy) == new


def test_fifty_kills_at_random_moments_lose_nothing(library, changes, look, tmp_path):
    rng, old, kills, attempt = np.random.default_rng(0), look.state(library), 0, 0
    while kills < 50:
        (change, seconds, new), copy = changes[attempt % len(changes)], copy_of(library, tmp_path / "copy")
        child = in_child(lambda: change(copy))  # noqa: B023
        time.sleep(rng.uniform(0, 1.5 * seconds) * min(1, 60 / (attempt + 1)))
        os.kill(child, signal.SIGKILL)
        kills, attempt = kills + (exit_code(child) == -signal.SIGKILL), attempt + 1
        check_survivor(copy, change, old, new, look)


def die_at(moment):
    """Be killed at this one of the syncs, removals and statements that end a transaction."""
    left, connect = iter(range(moment)), sqlite3.connect

    def tick():
        if next(left, None) is None:
            os.kill(os.getpid(), signal.SIGKILL)

    def traced(*arguments, **options):
        db = connect(*arguments, **options)
        db.set_trace_callback(lambda text: text.startswith(("COMMIT", "VACUUM", "DELETE FROM facts")) and tick())
        return db

    def ticking(function):
        return lambda *arguments, **options: (tick(), function(*arguments, **options))[1]

    os.fsync, os.unlink, sqlite3.connect = ticking(os.fsync), ticking(os.unlink), traced


def test_a_first_add_that_is_killed_at_any_step_can_be_repeated(tmp_path, crowd):
    Library(tmp_path / "warm").add(crowd.x[:20], compute=ONE)
    for moment in range(99):
        library = Library(tmp_path / str(moment))
        code = exit_code(in_child(lambda: (die_at(moment), library.add(crowd.x[:20], compute=ONE))))  # noqa: B023
        assert not is_library(library.path) or len(library.snapshot().labels) in (0, 20)
        assert library.add(crowd.x[:20]).faces == 20
        if not code:
            break
    assert 5 < moment < 98


def test_a_full_disk_leaves_the_old_or_the_new_state(library, changes, look, tmp_path):
    old, refusals = look.state(library), 0
    for change, _, new in changes:
        for limit in 0, 5_000, 60_000, 110_000, 250_000:
            copy = copy_of(library, tmp_path / "copy")
            code = exit_code(
                in_child(lambda: (resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)), change(copy)))  # noqa: B023
            )
            assert code in (0, 1)
            refusals += code
            check_survivor(copy, change, old, new, look)
    assert refusals >= 15


def test_a_second_writer_waits_or_is_told_to_while_readers_see_the_old_state(library, crowd, look):
    old = look.state(library)
    with ThreadPoolExecutor(1) as other:
        with library._changing() as roll:
            roll.store.db.execute("DELETE FROM faces WHERE row = 0")
            roll.store.db.execute("INSERT INTO faces (row, id) VALUES (0, 'face-1000')")
            assert look.state(library) == old
            with pytest.raises(InputError, match="another process is changing"):
                Library(library.path, wait=0).name(0, "Person A")
            waiting = other.submit(library.name, 0, "Person A")
            time.sleep(0.1)
            assert not waiting.done()
        waiting.result()
    assert library.snapshot().names == {0: "Person A"} and 1000 in look.who(library)


def test_writers_and_readers_at_once(tmp_path, crowd):
    Library(tmp_path / "warm").add(crowd.x[:50], compute=ONE)
    library = Library(tmp_path / "library")

    def add(start):
        for at in range(start, start + 150, 50):
            library.add(crowd.faces(slice(at, at + 50)), compute=ONE)
            faces = library.snapshot().faces
            rows = [int(face[5:]) for face in faces.ids]
            assert len(rows) % 50 == 0 and np.allclose(faces.embeddings, crowd.x[rows], atol=1e-4)

    children = [in_child(lambda start=start: add(start)) for start in range(0, 600, 150)]
    assert [exit_code(child) for child in children] == [0] * 4 and len(library.snapshot().labels) == 600


def test_a_newer_format_is_refused_untouched(library, crowd, look):
    (library.path / "library.json").write_text(json.dumps({"kind": "pairclust library", "format": 99}))
    (library.path / "lists-99.bin").write_text("of a later release")
    before = look.files(library)
    for use in library.snapshot, library.rebuild, lambda: library.add(crowd.x), lambda: Library(library.path):
        with pytest.raises(InputError, match=r"format 99.*Upgrade"):
            use()
    assert look.files(library) == before and is_library(library.path)


def test_another_folder_is_never_written_into(tmp_path, crowd):
    (folder := tmp_path / "photos").mkdir()
    (folder / "library.json").write_text('{"format": 1}')
    for path in folder, folder / "library.json":
        with pytest.raises(InputError, match="neither a library nor an empty folder"):
            Library(path).add(crowd.x)
    with pytest.raises(InputError, match="no library here"):
        Library(tmp_path / "missing").undo()
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["library.json", "photos"]


@pytest.mark.parametrize("name, size", [("records.sqlite", 0), ("records.sqlite", 5000), ("embeddings-0.bin", 100)])
def test_damage_is_reported_and_not_made_worse(library, crowd, look, name, size):
    os.truncate(library.path / name, size)
    before = look.files(library)
    for use in library.snapshot, lambda: library.add(crowd.x):
        with pytest.raises(InputError, match="damaged"):
            use()
    assert look.files(library) == before


def test_a_library_is_private(library):
    assert not any(path.stat().st_mode & 0o077 for path in (library.path, *library.path.iterdir()))


@pytest.fixture
def secret(tmp_path, crowd, look, either_way):
    """A library with a person who came as one face and was renamed, and the bytes that must go with that person."""
    library, rows = Library(tmp_path / "library"), crowd.of(0)[:6]
    library.add(crowd.faces(np.flatnonzero(crowd.y > 0)))
    for some in rows[:1], rows[1:]:
        ids, paths = (np.array([f"{kind}-{row}" for row in some], object) for kind in ("secret-id", "/secret-path"))
        places = Places(paths, np.ones((len(some), 4), np.float32), np.ones(len(some), np.float32))
        faces = Faces(crowd.x[some], ids, photos=np.arange(len(some)), photo_ids=paths, places=places)
        library.add(faces)
    person = library.move(ids[0], "new")
    for row in rows:
        library.move(f"secret-id-{row}", person)
    library.name(1, "secret-name")  # by mistake
    library.name(1, "Person B")
    for name in "secret-first-name", "secret-name":
        library.name(person, name)
    with store.reading(library.path) as stored:
        codes, centres = stored.array("embeddings")[-6:], stored.array("centres")
        theirs = centres[centres @ crowd.x[rows[0]] > 0.8 * 32767]
        traces = [b"secret", *(row[start : start + 8].tobytes() for row in (*codes, *theirs) for start in (0, 56))]
    assert len(theirs) and all(found(library, [trace]) for trace in traces)
    return library, person, traces, faces


def found(library, traces):
    return [path.name for path in library.path.iterdir() if any(trace in path.read_bytes() for trace in traces)]


def test_forgetting_leaves_no_byte_and_is_not_undone(secret, crowd):
    library, person, traces, faces = secret
    assert library.forget(person=person) == 6
    assert not found(library, traces)
    assert library.add(faces)[:3] == library.add(faces.embeddings)[:3] == (0, 0, 5)
    assert library.snapshot().names == {1: "Person B"}
    with pytest.raises(InputError, match="no correction"):
        for _ in range(20):
            library.undo()
    library.rebuild()
    assert not found(library, traces) and len(library.snapshot().labels) == (crowd.y > 0).sum()


def test_the_name_of_a_merged_part_is_forgotten_though_a_stray_had_left_it(library, crowd, look):
    stray, who = crowd.of(1)[0], look.who(library)
    kept, part = who[crowd.of(0)[0]], who[stray]
    library.name(kept, "secret-name")
    library.name(part, "secret-name, young")
    library.move(f"face-{stray}", "new")
    library.name(part, "")
    library.forget(person=library.merge(kept, part))
    assert not found(library, [b"secret"])


def test_forgetting_that_is_killed_at_any_step_is_finished_by_the_next_reader(secret, look, tmp_path):
    library, person, traces, _ = secret
    old, unfinished = look.state(library), 0
    copy_of(library, tmp_path / "copy").forget(person=person, compute=ONE)
    for moment in range(99):
        copy = copy_of(library, tmp_path / "copy")
        if not exit_code(in_child(lambda: (die_at(moment), copy.forget(person=person, compute=ONE)))):  # noqa: B023
            break
        left = found(copy, traces)
        if look.state(copy) != old:
            unfinished += bool(left)
            assert not found(copy, traces)
    assert unfinished >= 3


def test_forgetting_a_face_takes_its_exact_copies_and_leaves_no_free_page(library, crowd, look):
    library.add(Faces(crowd.x[[7]], np.array(["face-1007"])))
    before = look.who(library)
    assert library.forget(face="face-7") == 2
    assert look.who(library) == {row: person for row, person in before.items() if row % 1000 != 7}
    with closing(sqlite3.connect(library.path / "records.sqlite")) as db:
        assert db.execute("PRAGMA freelist_count").fetchone() == (0,)
