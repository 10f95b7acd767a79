import base64
import io
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from pairclust import InputError
from pairclust.formats import write_clusters, write_faces
from pairclust.library import Library
from pairclust.metrics import evaluate
from pairclust.report import choosing, thumbnails, write_report
from pairclust.settings import Compute

PHOTOS = {"a.jpg": [0, 1], "b.jpg": [0], "c.jpg": [1], "d/e.jpg": [0, 2]}


def pictures(data):
    """The bytes of each face's thumbnail, by id."""
    return {data["faces"]["id"][int(face)]: base64.b64decode(text) for face, text in data["photos"]["picture"].items()}


def test_people_come_by_size_with_their_least_certain_faces_last(tmp_path, content):
    labels, confidence = np.array([7, 10**17 + 1, -1, 10**17 + 1, 10**17 + 1]), np.array([1, 0.4, 0, 0.999, 0.7])
    write_report(tmp_path / "r.html", None, labels, confidence, names={7: "Person A"})
    data = content(tmp_path / "r.html")
    assert data["clusters"]["number"] == ["100000000000000001", "7", "-1"]
    assert data["clusters"]["name"] == ["", "Person A", ""]
    assert data["faces"] == {"id": ["3", "4", "1", "0", "2"], "confidence": [99, 70, 40, 100, 0]}


def test_without_confidences_the_odd_face_comes_last(tmp_path, content, faces_of):
    write_report(tmp_path / "r.html", faces_of([0, 0, 1, 0, 0]), np.zeros(5, int), None)
    assert content(tmp_path / "r.html")["faces"]["id"][-1] == "2"


def test_thumbnails_show_the_face_and_each_photo_is_decoded_once_and_small(tmp_path, content, album, monkeypatch):
    faces, labels = album(tmp_path / "secret-folder", PHOTOS)
    sizes, decode = [], thumbnails.decode
    monkeypatch.setattr(thumbnails, "decode", lambda *given: sizes.append((image := decode(*given)).size) or image)
    write_report(tmp_path / "r.html", faces, labels, None)
    assert sizes == [(450, 300)] * len(PHOTOS)
    found = pictures(content(tmp_path / "r.html"))
    assert found.keys() == set(faces.ids)
    for picture in found.values():
        image = Image.open(io.BytesIO(picture))
        assert np.allclose([image.getpixel((56, 56)), image.getpixel((56, 3))], [(255, 0, 0), (0, 0, 255)], atol=30)
        assert b"private" not in picture
    assert "secret-folder" not in (tmp_path / "r.html").read_text()


def turn(path):
    tags = Image.Exif()
    tags[0x0112] = 3
    block, data = tags.tobytes(), path.read_bytes()
    path.write_bytes(data[:2] + b"\xff\xe1" + (len(block) + 2).to_bytes(2) + block + data[2:])


@pytest.mark.parametrize(
    "change",
    [
        Path.unlink,
        turn,
        lambda path: path.write_bytes(b"not a photo"),
        lambda path: path.write_bytes(path.with_name("c.jpg").read_bytes()),
    ],
)
def test_a_missing_or_changed_photo_gives_a_placeholder(tmp_path, content, album, change):
    faces, labels = album(tmp_path, PHOTOS)
    change(tmp_path / "b.jpg")
    counts = write_report(tmp_path / "r.html", faces, labels, None)
    assert (counts["thumbnails"], counts["placeholders"]) == (5, 1)
    assert pictures(content(tmp_path / "r.html"))[faces.ids[2]] == b""


def test_boxes_that_make_no_sense_give_placeholders(tmp_path, album):
    faces, labels = album(tmp_path, PHOTOS)
    faces.places.boxes[:4] = [0, 0, np.nan, np.nan], [5e3, 0, 9, 9], [9, 9, -5, 0], [0, 0, np.inf, np.inf]
    faces.places.boxes[4:] = [-40, -40, 80, 80], [0, 0, 900, 600]  # These are only at the edge.
    assert write_report(tmp_path / "r.html", None, labels, None, places=faces.places)["placeholders"] == 4


def test_without_pillow_the_page_says_what_to_install(tmp_path, content, album, monkeypatch):
    faces, labels = album(tmp_path, PHOTOS)
    for name in ("report.thumbnails", "embed.identity", "embed.photos"):
        monkeypatch.delitem(sys.modules, f"pairclust.{name}")
    monkeypatch.setitem(sys.modules, "PIL", None)
    write_report(tmp_path / "r.html", faces, labels, None)
    assert "[photos]" in content(tmp_path / "r.html")["trouble"]


def test_the_file_holds_no_embedding_and_does_not_depend_on_threads(tmp_path, faces_of):
    labels = np.arange(400) % 40
    faces = faces_of(labels)
    wide = type(faces)(np.tile(faces.embeddings, 16))
    for name, given, threads in (("one", faces, 1), ("two", faces, 2), ("wide", wide, 2)):
        write_report(tmp_path / name, given, labels, None, compute=Compute(threads=threads))
    assert (tmp_path / "one").read_bytes() == (tmp_path / "two").read_bytes()
    assert (tmp_path / "wide").stat().st_size == pytest.approx((tmp_path / "one").stat().st_size, abs=300)


def test_a_large_set_lists_a_bounded_choice_with_all_that_the_page_refers_to(tmp_path, content, faces_of, monkeypatch):
    monkeypatch.setattr(choosing, "MOST_LISTED", 1500)
    rng, truth = np.random.default_rng(0), np.arange(20_000) % 2000
    labels, confidence = np.where(rng.random(20_000) < 0.02, rng.integers(3000, size=20_000), truth), rng.random(20_000)
    write_report(tmp_path / "r.html", faces_of(truth, labels=truth), labels, confidence, names={int(labels.max()): "A"})
    data = content(tmp_path / "r.html")
    rows, numbers = np.array(data["faces"]["id"], int), np.array(data["clusters"]["number"], int)
    assert len(rows) == 1500
    assert "A" in data["clusters"]["name"]
    assert np.array_equal(labels[rows], numbers.repeat(data["clusters"]["listed"]))
    assert rows[data["clusters"]["listed"][0] - 1] == np.where(labels == numbers[0], confidence, 2).argmin()
    for merge in data["truth"]["merges"]:
        assert len({labels[rows[face]] for part in merge["parts"] for face in part["faces"]}) == 1
    assert len(data["geometry"]["pairs"]) == 50
    for first, second in (numbers[pair["clusters"]] for pair in data["geometry"]["pairs"]):
        assert set(truth[labels == first]) & set(truth[labels == second])


def test_columns_of_another_length_are_refused(tmp_path, faces_of):
    with pytest.raises(InputError, match="3 embeddings for 2 cluster labels"):
        write_report(tmp_path / "r.html", faces_of([0, 0, 1]), np.array([0, 0]), None)
    assert not list(tmp_path.iterdir())


def test_the_command_takes_what_each_input_adds(run, tmp_path, content, album):
    faces, labels = album(tmp_path / "photos", PHOTOS)
    write_faces("faces.parquet", faces)
    write_clusters("plain.csv", labels[::-1], np.ones(6), faces.ids[::-1])
    write_clusters("placed.csv", labels, np.ones(6), faces.ids, places=faces.places)
    truth = ["007", "B", "007", "B", "B", "C"]
    Path("truth.csv").write_text("id,label\n" + "".join(map("{},{}\n".format, faces.ids, truth, strict=True)))
    expected = evaluate([0, 1, 0, 1, 1, 2], labels)

    def report(*words):
        assert run("report", "-o", "r.html", *words) == (0, "")
        return content(tmp_path / "r.html")

    assert [report("plain.csv")[part] for part in ("photos", "geometry", "scores")] == [None] * 3
    assert report("placed.csv")["counts"]["thumbnails"] == 6
    assert report("placed.csv", "--thumbnails", 2)["counts"]["thumbnails"] == 2
    for words in ([], ["--faces", "faces.parquet"]):
        data = report("plain.csv", "--labels", "truth.csv", *words)
        assert data["scores"] == pytest.approx(expected)
        shown = dict(zip(data["faces"]["id"], np.array(data["truth"]["names"])[data["truth"]["ofFace"]], strict=True))
        assert shown == dict(zip(faces.ids, truth, strict=True))
        assert bool(data["geometry"]) == bool(data["photos"]) == bool(words)


def test_the_command_takes_labels_from_the_faces_and_keeps_row_numbers_past_a_gap(run, tmp_path, content):
    Path("faces.csv").write_text('label,embedding\nA,"[1,0,0]"\nA,\nA,"[1,0.1,0]"\nB,"[0,0,1]"\n')
    Path("clusters.txt").write_text("5\n-1\n5\n8\n")
    assert run("report", "clusters.txt", "-o", "r.html", "--faces", "faces.csv")[0] == 0
    data = content(tmp_path / "r.html")
    assert (sorted(data["faces"]["id"]), data["gaps"], data["truth"]["names"]) == (["0", "2", "3"], 1, ["", "A", "B"])


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["absent.csv", "-o", "r.html"], "absent.csv: there is no such file"),
        ([".", "-o", "r.html"], "not a library"),
        (["c.txt", "-o", "c.txt"], "overwrite an input"),
        (["c.txt", "-o", "photo.jpg"], ".html"),
        (["c.txt", "-o", "r.html", "--faces", "three.npy"], "three.npy"),
    ],
)
def test_bad_input_gets_one_message(run, words, complaint):
    Path("c.txt").write_text("0\n1\n")
    np.save("three.npy", np.eye(3))
    code, message = run("report", *words)
    assert (code, message.count("\n"), Path("r.html").exists()) == (1, 1, False)
    assert complaint in message


def test_a_folder_that_changed_since_the_clustering_is_matched_by_id(run, tmp_path, content, album, monkeypatch):
    old, labels = album(tmp_path / "photos", {**PHOTOS, "f.jpg": [3], "g.jpg": [4]})
    write_clusters("clusters.csv", labels, np.ones(8), old.ids, places=old.places)
    Path("truth.csv").write_text("id,label\n" + "".join(map("{},{}\n".format, old.ids, labels, strict=True)))
    shutil.rmtree("photos")
    new, _ = album(tmp_path / "moved", {**PHOTOS, "more.jpg": [5, 5]})
    new.ids[6:] = "new", "newer"
    monkeypatch.setattr("pairclust.inputs.load_faces", lambda *_, **__: new)
    assert run("report", "clusters.csv", "--faces", "moved", "--labels", "truth.csv", "-o", "r.html") == (0, "")
    data = content(tmp_path / "r.html")
    assert [data["counts"][name] for name in ("faces", "thumbnails", "placeholders")] == [8, 6, 2]
    assert (data["scores"]["pairwise_f"], data["geometry"]["pairs"]) == (1, [])
    assert run("export", "clusters.csv", "--faces", "moved", "-o", "sorted") == (0, "")
    assert len(list(Path("sorted").glob("*/*.jpg"))) == 6


def test_both_commands_take_a_library(run, tmp_path, content, album):
    faces, _ = album(tmp_path / "photos", {f"{number}.jpg": [number % 3] for number in range(15)})
    Library("lib").add(faces)
    snapshot = Library("lib").snapshot()
    person = snapshot.labels[list(snapshot.faces.ids).index(faces.ids[0])]
    assert run("library", "name", "lib", person, "Person A")[0] == 0
    assert run("report", "lib", "-o", "r.html")[0] == run("export", "lib", "-o", "sorted")[0] == 0
    data = content(tmp_path / "r.html")
    assert (data["library"], data["counts"]["thumbnails"], data["scores"]) == ("lib", 15, None)
    assert data["clusters"]["number"][data["clusters"]["name"].index("Person A")] == str(person)
    assert {path.name for path in Path("sorted/Person A").iterdir()} == {f"{n}.jpg" for n in range(0, 15, 3)}
