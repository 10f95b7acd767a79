import os
import shutil
from pathlib import Path, PureWindowsPath
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pairclust import InputError
from pairclust.formats import Places, write_clusters, write_faces
from pairclust.report import export_photos
from pairclust.report.folders import check_destination, plan
from pairclust.report.ledger import LEDGER
from pairclust.report.people import rank_people

PHOTOS = {"x/a.jpg": [0, 1], "y/A.JPG": [0], "y/b.jpg": [1, 1], "y/c.jpg": [2], "y/d.jpg": [3]}
SORTED = {
    "person 0/a.jpg": "x/a.jpg",
    "person 0/A (2).JPG": "y/A.JPG",
    "person 1/a.jpg": "x/a.jpg",
    "person 1/b.jpg": "y/b.jpg",
    "_others/c.jpg": "y/c.jpg",
    "_others/d.jpg": "y/d.jpg",
}
AWKWARD = ["../x", "..", ".", "/", "CON", "nul.txt", "a", "A", "a.", " a", "é", "e\u0301", "ß", "SS", "长" * 300, "-rf"]
AWKWARD += ["_others", "person 0", LEDGER, "a (1)", "a\\b", "\udcff", "a\0b", "COM1 .x"]


def files(folder):
    found = (path for path in folder.rglob("*") if path.name != LEDGER and not path.is_dir())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in found}


@pytest.fixture
def case(tmp_path, album):
    root, out = tmp_path / "photos", tmp_path / "sorted"
    faces, labels = album(root, PHOTOS)

    def export(labels=labels, to=out, **options):
        return export_photos(to, np.array(labels), faces.places, ids=faces.ids, **options)

    originals = files(root)
    wanted = {path: originals[source] for path, source in SORTED.items()}
    return SimpleNamespace(root=root, out=out, faces=faces, labels=labels, export=export, wanted=wanted)


def test_each_photo_goes_to_each_of_its_people_and_the_originals_stay_untouched(case):
    def state():
        return files(case.root), [(path.stat().st_ctime_ns, path.stat().st_nlink) for path in case.root.rglob("*")]

    before = state()
    for links in (False, True, False):  # The last run copies where links to the originals stood.
        assert case.export(links=links)["added"] == 6
        assert files(case.out) == case.wanted
        assert {(case.out / path).is_symlink() for path in SORTED} == {links}
        assert case.export(links=links)["added"] == 0
    (case.out / "person 0/a.jpg").write_bytes(b"edited")
    assert state() == before


def test_singles_get_a_folder_when_named_or_asked_for(case):
    case.export(names={2: "Person C"})
    assert {"Person C/c.jpg", "_others/d.jpg"} <= files(case.out).keys()
    case.export([0, 1, 0, 1, 1, 2, -1], singles=True)
    assert {"person 2/c.jpg", "_others/d.jpg"} <= files(case.out).keys()


@pytest.mark.parametrize("links", [False, True])
def test_a_rerun_leaves_what_a_first_run_would(case, tmp_path, links):
    case.export(links=links)
    (case.out / "person 1/.DS_Store").write_bytes(b"")
    for to in (case.out, tmp_path / "fresh"):
        case.export([5, 5, 0, 5, 5, 0, 0], to, names={5: "Person A"}, links=links)
    assert files(case.out) == files(tmp_path / "fresh")
    assert sorted(os.listdir(case.out)) == [LEDGER, "Person A", "person 0"]  # noqa: PTH208


@pytest.mark.parametrize(
    "path", ["notes.txt", "person 0/mine.jpg", "person 0/a.jpg", "person 0/deep/a.jpg", "new/a.jpg"]
)
def test_a_file_that_the_user_added_or_edited_stops_the_run_before_any_change(case, path):
    case.export()
    (case.out / path).parent.mkdir(exist_ok=True)
    (case.out / path).write_bytes(b"mine")
    before = files(case.out)
    with pytest.raises(InputError, match="Move it elsewhere"):
        case.export([9] * 7)
    assert files(case.out) == before


def test_a_folder_replaced_by_a_link_is_not_followed(case, tmp_path):
    case.export()
    (case.out / "person 0").rename(tmp_path / "moved")
    (case.out / "person 0").symlink_to(tmp_path / "moved")
    with pytest.raises(InputError, match="not made by"):
        case.export([9] * 7)
    assert len(files(tmp_path / "moved")) == 2


@pytest.mark.parametrize("to", ["photos", "photos/new", "photos/x/new", "alias/new", ".", "photos/x/a.jpg", "no/new"])
def test_a_destination_among_or_round_the_photos_is_refused(case, tmp_path, to):
    (tmp_path / "alias").symlink_to(case.root)
    before = set(tmp_path.rglob("*"))
    with pytest.raises(InputError, match=r"outside it|new or empty|Create it"):
        case.export(to=tmp_path / to)
    assert set(tmp_path.rglob("*")) == before


def test_photos_from_all_over_a_home_folder_do_not_rule_it_out(case, monkeypatch):
    monkeypatch.setattr(Path, "home", lambda: case.root)
    check_destination(case.root / "new", case.faces.places.paths, [])
    with pytest.raises(InputError, match="outside it"):
        check_destination(case.root / "x/new", case.faces.places.paths, [])


@pytest.mark.parametrize("lose", [Path.unlink, lambda path: shutil.copy(path.with_name("c.jpg"), path)])
def test_the_last_copy_of_a_photo_is_never_deleted(case, lose):
    case.export()
    lose(case.root / "y/b.jpg")
    assert case.export()["missing or changed"] == 1
    assert files(case.out) == case.wanted
    for _ in range(2):
        assert case.export(names={1: "Person B"})["last copies kept"] == 1
        assert files(case.out)["_originals missing/b.jpg"] == case.wanted["person 1/b.jpg"]
        assert os.listdir(case.out / "Person B") == ["a.jpg"]  # noqa: PTH208
    (case.root / "y/b.jpg").write_bytes(case.wanted["person 1/b.jpg"])
    case.export()
    assert files(case.out) == case.wanted


@pytest.mark.parametrize("step", [1, -1])
def test_a_path_that_has_held_two_pictures_goes_only_to_the_people_in_it_now(tmp_path, album, step):
    """A library keeps the faces of a photo that another has since overwritten."""
    out, photo = tmp_path / "out", tmp_path / "photos/a.jpg"
    old, _ = album(photo.parent, {"a.jpg": [0]})
    export_photos(out, np.array([0]), old.places, ids=old.ids, singles=True)
    first = photo.read_bytes()
    new, _ = album(photo.parent, {"a.jpg": [1, 2]})
    places = Places(*(np.concatenate(columns)[::step] for columns in zip(old.places, new.places, strict=True)))
    for _ in range(2):
        counts = export_photos(out, np.arange(3)[::step], places, ids=np.r_[old.ids, new.ids][::step], singles=True)
        found = {path.parent.name: path.read_bytes() for path in out.glob("*/a.jpg")}
        assert found == {"_originals missing": first, "person 1": photo.read_bytes(), "person 2": photo.read_bytes()}
        assert counts["missing or changed"] == 1


def test_a_replaced_photo_is_noticed_under_a_relative_path(tmp_path, album, monkeypatch):
    monkeypatch.chdir(tmp_path)
    faces, people = album(Path("photos"), {"a.jpg": [0], "b.jpg": [1]})
    shutil.copy("photos/b.jpg", "photos/a.jpg")
    assert export_photos("out", people, faces.places, ids=faces.ids)["missing or changed"] == 1


def test_a_moved_photo_leaves_no_stale_copy_and_an_absent_disk_changes_nothing(case, tmp_path):
    case.export()
    case.root.rename(tmp_path / "moved")
    with pytest.raises(InputError, match="disk"):
        case.export([9] * 7)
    assert files(case.out) == case.wanted
    case.faces.places.paths[:] = [
        path.replace(str(case.root), str(tmp_path / "moved")) for path in case.faces.places.paths
    ]
    case.export()
    assert files(case.out) == case.wanted


def test_a_run_that_broke_off_is_finished_by_the_next(case, monkeypatch):
    copies, copy = iter(range(3)), shutil.copyfile

    def copy_a_few(source, target):
        if next(copies, None) is None:
            raise OSError(28, "No space left on device")
        copy(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(shutil, "copyfile", copy_a_few)
        with pytest.raises(InputError, match="No space"):
            case.export()
    (case.out / ".0123456789ab.part").write_bytes(b"half")
    with (case.out / LEDGER).open("a") as ledger:
        ledger.write('\n["person 1/b')
    assert case.export()["added"] == 3
    assert files(case.out) == case.wanted


def test_copies_that_cannot_fit_are_refused_at_once(case, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
    with pytest.raises(InputError, match="--links"):
        case.export()
    assert not case.out.exists()


def test_a_private_photo_gives_a_private_copy(case):
    (case.root / "y/b.jpg").chmod(0o400)
    case.export()
    assert (case.out / "person 1/b.jpg").stat().st_mode & 0o777 == 0o600


@given(st.lists(st.sampled_from(AWKWARD) | st.text(min_size=1), min_size=1, max_size=12))
def test_any_names_give_distinct_safe_paths(names):
    paths = np.array([f"/photos/{place}/{name.replace('/', '_')}x" for place, name in enumerate(names)], object)
    by_name = plan(rank_people(np.arange(len(names)), dict(enumerate(names))), paths, 2)
    by_file = plan(rank_people(np.zeros(len(names), int)), paths, 1)
    for part, planned in enumerate((by_name, by_file)):
        assert len({path.split("/")[part].casefold() for path in planned}) == len(names)
        for path in planned:
            assert len(PureWindowsPath(path).parts) == 2
            for name in path.split("/"):
                assert len(name.encode()) < 256
                assert not (name[0] in ".- " or name[-1] in ". " or set(name) & set('<>:"|?*\0\n'))
                assert name.split(".")[0].strip().upper() not in ("CON", "NUL", "COM1")


def test_awkward_names_on_a_real_disk(tmp_path, album):
    faces, labels = album(tmp_path / "photos", {f"\udcff\n{n}.jpg": [n] for n in range(len(AWKWARD))})
    for added in (len(AWKWARD), 0):
        counts = export_photos(tmp_path / "sorted", labels, faces.places, names=dict(enumerate(AWKWARD)))
        assert (counts["folders"], counts["added"]) == (len(AWKWARD), added)
    assert {path.name for path in tmp_path.iterdir()} == {"photos", "sorted"}


def test_the_command_finds_the_photos_in_either_file(run, case):
    write_faces("faces.parquet", case.faces)
    write_clusters("plain.csv", case.labels, np.ones(7), case.faces.ids)
    write_clusters("placed.csv", case.labels, np.ones(7), case.faces.ids, places=case.faces.places)
    code, message = run("export", "plain.csv", "-o", "sorted")
    assert code == 1
    assert "--faces" in message
    for words in (["plain.csv", "--faces", "faces.parquet"], ["placed.csv", "--links"]):
        assert run("export", *words, "-o", "sorted") == (0, "")
        assert files(case.out) == case.wanted
