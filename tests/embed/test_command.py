"""From a folder to people, as a user runs it."""

import subprocess
import sys

import cv2
import numpy as np
import pytest
from PIL import Image

from pairclust.cli import main
from pairclust.embed import forget_faces
from pairclust.embed.records import overlaps
from pairclust.formats import read_clusters, read_faces
from pairclust.inputs import load_faces
from pairclust.metrics import evaluate
from pairclust.settings import Embedding


def run(*words):
    with pytest.raises(SystemExit) as stop:
        main([str(word) for word in words])
    assert stop.value.code == 0


def test_real_photos_go_from_folder_to_gallery(real_data, face_models, tmp_path, capsys):
    photos, table, people = real_data / "photos", tmp_path / "faces.parquet", tmp_path / "people.csv"
    models = ["--face-models", face_models]
    run("embed", photos, "-o", table, "--folder-labels", *models)
    assert "photos 169 newly embedded 169" in " ".join(capsys.readouterr().out.split())
    run("cluster", photos, "-o", people, *models)
    run("report", people, "--faces", table, "-o", tmp_path / "people.html")
    faces = read_faces(table)
    central = faces.labels >= 0
    scores = evaluate(faces.labels[central], read_clusters(people, faces).labels[central])
    assert central.sum() == 169 < len(faces)
    assert min(scores["pairwise_f"], scores["bcubed_f"]) >= 0.95

    # No face of a plain search is lost, not even one that the photo's edge cuts off.
    detector = cv2.FaceDetectorYN.create(str(next(face_models.glob("*yunet*"))), "", (250, 250), 0.7)
    for path in set(faces.places.paths):
        boxes = faces.places.boxes[faces.places.paths == path]
        for row in detector.detect(cv2.imread(path))[1]:
            assert overlaps(row[:4], boxes).max() > 0.2, path


def test_a_label_file_is_matched_to_a_folder_by_id(album, face_models, tmp_path):
    settings = Embedding(face_models=str(face_models))
    ids = load_faces(album, embedding=settings).ids
    rows = [f"{face},Person {name}\n" for face, name in zip(ids, "ABAC", strict=True)]
    (tmp_path / "labels.csv").write_text("id,label\n" + "".join(rows[::-1]))
    faces = load_faces(album, tmp_path / "labels.csv", embedding=settings)
    assert faces.names[faces.labels].tolist() == [f"Person {name}" for name in "ABAC"]


def test_without_the_extra_files_load_and_photos_get_one_message(tmp_path):
    np.save(tmp_path / "faces.npy", np.eye(3))
    script = """
import sys
sys.modules.update(cv2=None, PIL=None, pillow_heif=None, huggingface_hub=None, onnxruntime=None)
from pairclust.cli import main
from pairclust.inputs import load_faces
print(len(load_faces("faces.npy")))
main(["embed", ".", "-o", "faces.npz"])
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout) == (1, "3\n")
    assert done.stderr.count("\n") == 1 and "pip install '.[photos]'" in done.stderr


def test_an_older_table_brings_back_no_forgotten_face_and_follows_moved_photos(album, face_models, tmp_path, capsys):
    models, people = ["--face-models", face_models], tmp_path / "people.csv"
    run("cluster", album, "-o", people, *models)
    forget_faces(read_clusters(people).ids[:1])
    run("export", people, "--faces", album, "-o", tmp_path / "sorted", *models)
    assert sorted(path.name for path in (tmp_path / "sorted").rglob("*.jpg")) == ["b.jpg", "c.jpg", "d.jpg"]
    run("report", people, "--faces", album, "-o", tmp_path / "people.html", *models)
    assert "thumbnails 3 placeholders 0" in " ".join(capsys.readouterr().out.split())

    moved = album.rename(tmp_path / "moved")
    run("report", people, "-o", tmp_path / "people.html")
    assert "If the photos have moved, name their new folder (--faces)." in capsys.readouterr().err
    run("report", people, "--faces", moved, "-o", tmp_path / "people.html", *models)
    assert "have moved" not in capsys.readouterr().err


@pytest.mark.parametrize("angle", [90, 180, 270])
def test_a_photo_that_is_turned_without_a_tag_gives_its_face_upright(portraits, face_models, tmp_path, angle):
    for number, portrait in enumerate(portraits):
        (photo := Image.new("RGB", (420, 300))).paste(Image.open(portrait), (150, 20))
        photo.save(tmp_path / f"{number} a.png")
        photo.rotate(angle, expand=True).save(tmp_path / f"{number} b.png")
    faces = load_faces(tmp_path, embedding=Embedding(face_models=str(face_models)))
    assert len(faces) == 8 and np.vecdot(faces.embeddings[::2], faces.embeddings[1::2]).min() > 0.99
    for upright, (left, top, width, height) in faces.places.boxes.reshape(4, 2, 4).round():
        (mask := Image.new("L", (420, 300))).paste(255, tuple(map(int, (*upright[:2], *upright[:2] + upright[2:]))))
        box = mask.rotate(angle, expand=True).getbbox()
        np.testing.assert_allclose([left, top, left + width, top + height], box, atol=2)


def test_a_table_of_crops_gets_thumbnails_and_is_exported(album, command, tmp_path):
    rows = [f'album/{name}.jpg,"{vector}"' for name, vector in zip("abcd", np.eye(4).tolist(), strict=True)]
    (tmp_path / "crops.csv").write_text("\n".join(["crop,embedding", *rows]))
    assert command("cluster", "crops.csv", "-o", "people.csv").code == 0
    shown = command("report", "people.csv", "--faces", "crops.csv", "-o", "people.html").out
    assert "thumbnails 4 placeholders 0" in " ".join(shown.split())
    (tmp_path / "sorted").mkdir()
    assert command("export", "people.csv", "--faces", "crops.csv", "-o", "sorted").code == 0
    assert sorted(path.name for path in (tmp_path / "sorted").rglob("*.jpg")) == [f"{name}.jpg" for name in "abcd"]


def test_photos_are_embedded_where_no_cache_can_be_kept(embed, album, monkeypatch, caplog):
    monkeypatch.delenv("PAIRCLUST_CACHE")
    monkeypatch.setenv("XDG_CACHE_HOME", str(album / "a.jpg"))
    assert len(embed(album / "b.jpg").faces) == 1
    assert "Set PAIRCLUST_CACHE" in caplog.text
