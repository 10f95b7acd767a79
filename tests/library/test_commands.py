import csv
import shutil
import subprocess
import sys

import numpy as np
import pytest

from pairclust.library import Library, folder


@pytest.fixture
def run(command):
    def run(*words, code=0):
        done = command("library", *words)
        assert done.code == code, done.err
        return done.err if code else done.out

    return run


def exported(run):
    run("export", "lib", "-o", "out.csv")
    with open("out.csv", newline="") as file:  # noqa: PTH123
        return list(csv.DictReader(file))


def test_every_command(run, crowd):
    labels = np.where(np.arange(400) == crowd.of(0)[0], "=Person A", "")
    np.savez("a.npz", embeddings=crowd.x[:400], ids=np.arange(400), labels=labels)
    np.save("b.npy", np.vstack([crowd.x[crowd.of(0)[-1]], np.random.default_rng(0).normal(size=64)]))
    assert run("add", "lib", "a.npz", "--names", "--embedder", "mine").split()[:2] == ["added", "400"]
    rows = exported(run)
    assert list(rows[0]) == ["id", "cluster", "confidence", "name"] and [int(row["id"]) for row in rows] == [
        *range(400)
    ]
    a, b, c = (rows[crowd.of(person)[0]]["cluster"] for person in range(3))
    assert {row["name"] for row in rows if row["cluster"] == a} == {"'=Person A"}  # no formula for a spreadsheet

    _, known, stranger = (line.split("\t") for line in run("search", "lib", "b.npy").splitlines())
    assert (known[1], known[3], stranger[1], stranger[3]) == (a, "=Person A", "-1", "nobody known")
    assert run("search", "lib", "b.npy", "-o", "found.csv").split() == ["known", "1", "nobody", "known", "1"]
    assert "from mine, and these are from other" in run("add", "lib", "b.npy", "--embedder", "other", code=1)
    assert "Add --names" in run("add", "lib", "a.npz", "--labels", "a.npz", code=1)

    run("name", "lib", b, "Person B")
    assert "different names" in run("merge", "lib", a, b, code=1)
    assert f"now person {b}" in run("merge", "lib", c, b)
    assert run("people", "lib").splitlines()[1].split("\t")[::2] == [b, "Person B"]
    run("move", "lib", 0, "--to", "Nobody")
    run("rebuild", "lib", "--model", "bundled")
    assert exported(run)[0]["cluster"] == "-1"
    assert "moving a face to nobody" in run("undo", "lib")
    assert "now person" in run("split", "lib", crowd.of(1)[0], crowd.of(2)[0])
    assert "splitting" in run("undo", "lib")
    assert "old reports" in run("forget", "lib", "--person", b)
    assert "forgotten" in run("add", "lib", "a.npz", "--embedder", "mine")
    assert len(exported(run)) == 400 - np.isin(crowd.y[:400], (1, 2)).sum()


def test_corrections_do_not_wait_for_numba(library):
    script = (
        "import sys; from pairclust.cli import app;"
        f"app(['library', 'name', {str(library.path)!r}, '0', 'Person A'], standalone_mode=False);"
        "assert 'numba' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True, timeout=120)
    assert library.snapshot().names == {0: "Person A"}


def shrunk(crops):
    """A recogniser that needs no download."""
    small = crops.reshape(len(crops), 7, 16, 7, 16, 3).mean((2, 4, 5)).reshape(len(crops), -1)
    return small - small.mean(1, keepdims=True)


def mirrored(crops):
    return shrunk(crops[:, :, ::-1])


def test_a_library_whose_first_add_was_cut_short_has_no_embedder(tmp_path):
    assert Library(tmp_path / "lib").embedder is None
    folder.create(tmp_path / "lib")
    assert Library(tmp_path / "lib").embedder is None


def test_photos_may_move_or_go_missing_and_are_forgotten_in_the_cache_too(run, real_data, tmp_path, cache, monkeypatch):
    pytest.importorskip("cv2")
    monkeypatch.setitem(sys.modules, "shrinking", sys.modules[__name__])
    (album := tmp_path / "album").mkdir()
    for person in 1, 4, 6:
        shutil.copy(real_data / "photos" / f"p{person:02}" / "00.jpg", album / f"{person}.jpg")
    add = "add", "lib", album, "--face-models", real_data / "yunet", "--recogniser", "shrinking:shrunk"
    run(*add)
    first, _, last = (row["id"] for row in exported(run))
    run("name", "lib", run("move", "lib", first, "--to", "new").split()[-1][:-1], "Person A")
    (album / "1.jpg").rename(album / "renamed.jpg")
    (album / "4.jpg").unlink()
    assert "moved" in run(*add)
    assert "as before" in run(*add[:-1], "shrinking:mirrored", code=1)
    rows = exported(run)
    assert len(rows) == 3 and (rows[0]["name"], rows[0]["path"]) == ("Person A", str(album / "renamed.jpg"))

    def cached():
        """Whether the cache holds eight floats in the direction of the last face's first eight."""
        data = (cache / "faces.sqlite").read_bytes()
        for shift in range(4):
            floats = np.frombuffer(data[shift : shift - 4], "<f4")
            with np.errstate(all="ignore"):
                windows = np.lib.stride_tricks.sliding_window_view(floats, 8)
                if (np.abs(windows / np.linalg.norm(windows, axis=1, keepdims=True) - start).max(axis=1) < 2e-3).any():
                    return True
        return False

    start = Library("lib").snapshot().faces.embeddings[2, :8]
    start /= np.linalg.norm(start)
    assert cached()
    run("forget", "lib", "--face", last)
    assert not cached()
    for _ in range(2):
        run(*add)
        assert len(exported(run)) == 2 and not cached()
        (cache / "faces.sqlite").unlink()


def test_a_folder_with_nothing_to_add_is_no_error_but_a_missing_one_is(run, real_data, tmp_path, monkeypatch):
    image = pytest.importorskip("PIL.Image")
    pytest.importorskip("cv2")
    monkeypatch.setitem(sys.modules, "shrinking", sys.modules[__name__])
    album = tmp_path / "album"
    add = "add", "lib", album, "--face-models", real_data / "yunet", "--recogniser", "shrinking:shrunk"
    assert "album" in run(*add, code=1) and not (tmp_path / "lib").exists()
    album.mkdir()
    assert run(*add).split()[:2] == ["added", "0"]
    image.new("RGB", (200, 200)).save(album / "night.jpg")
    assert run(*add, "--names", "--folder-labels").split()[:2] == ["added", "0"]
    shutil.copy(real_data / "photos" / "p01" / "00.jpg", album)
    assert run(*add).split()[:2] == ["added", "1"]
    run("forget", "lib", "--face", exported(run)[0]["id"])
    assert run(*add).split()[:6] == ["added", "0", "known", "0", "forgotten", "1"]
