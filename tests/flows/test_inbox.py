import shutil
from pathlib import Path

import numpy as np
import pytest

from flows.faults import Fault, fault_of
from pairclust.library import Library
from pairclust.library.folder import sole_writer


def test_each_file_is_taken_once_and_a_bad_one_does_not_hold_up_the_rest(here, capsys):
    assert here.stages("inbox")["added"] == 0
    shutil.copy("data/mine/train.npz", "data/inbox/b.npz")
    Path("data/inbox/a.npy").write_text("not an array")
    assert not here.stages("inbox").passing
    assert "a.npy" in capsys.readouterr().err
    Path("data/inbox/a.npy").unlink()
    shutil.copy("data/mine/test.npz", "data/inbox/c.npz")
    second, third = here.stages("inbox"), here.stages("inbox")
    assert (second["files_taken_before"], second["library_faces"]) == (1, 900)
    assert (third["files_taken_before"], third["added"]) == (2, 0)
    assert "library_faces 900" in " ".join(capsys.readouterr().out.split())
    np.save("data/inbox/narrow.npy", np.ones((2, 3)))
    assert not here.stages("inbox").passing
    assert "narrow.npy" in capsys.readouterr().err


def test_a_forgotten_person_stays_out_although_the_photos_stay_in_the_inbox(here, real_data, photo_settings):
    here.set(inbox={"embedding": photo_settings})
    for person in ("p01", "p04"):
        shutil.copytree(real_data / "photos" / person, f"data/inbox/{person}")
    faces, library = here.stages("inbox")["added"], Library("data/library")
    gone = library.forget(person=int(library.snapshot().labels[0]))
    again = here.stages("inbox")
    assert (again["added"], again["photos_embedded"], len(library.snapshot().faces)) == (0, 0, faces - gone)


def test_a_library_that_is_in_use_is_a_passing_fault(here, monkeypatch):
    shutil.copytree("data/mine", "data/inbox", ignore=lambda *_: ["train.npz"])
    here.stages("inbox")
    shutil.copy("data/mine/train.npz", "data/inbox")
    monkeypatch.setattr("flows.inbox.Library", lambda path: Library(path, wait=0))
    with sole_writer(Path("data/library"), 0):
        assert here.stages("inbox") == Fault(True, "Another process is changing the library.")


@pytest.mark.parametrize(
    ("error", "passing"),
    [
        (OSError(28, "secret"), True),
        (MemoryError("secret"), True),
        (OSError(2, "secret"), False),
        (KeyError("secret"), False),
    ],
)
def test_a_fault_is_told_without_the_errors_own_text(error, passing):
    fault = fault_of(error)
    assert fault.passing == passing
    assert "secret" not in fault.text
