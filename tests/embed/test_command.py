"""From a folder to people, as a user runs it."""

import subprocess
import sys

import cv2
import numpy as np
import pytest

from pairclust.cli import main
from pairclust.embed import forget_faces
from pairclust.embed.records import overlaps
from pairclust.formats import read_clusters, read_faces
from pairclust.inputs import load_faces
from pairclust.metrics import evaluate
from pairclust.settings import Embedding

DLIB = "benchmarks.dlib_recogniser:recognise"


def run(*words):
    with pytest.raises(SystemExit) as stop:
        main([str(word) for word in words])
    assert stop.value.code == 0


def test_real_photos_go_from_folder_to_gallery(real_data, tmp_path, capsys):
    photos, table, people = real_data / "photos", tmp_path / "faces.parquet", tmp_path / "people.csv"
    models = ["--face-models", real_data / "yunet", "--recogniser", DLIB]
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
    detector = cv2.FaceDetectorYN.create(str(next((real_data / "yunet").glob("*.onnx"))), "", (250, 250), 0.7)
    for path in set(faces.places.paths):
        boxes = faces.places.boxes[faces.places.paths == path]
        for row in detector.detect(cv2.imread(path))[1]:
            assert overlaps(row[:4], boxes).max() > 0.2, path


def test_a_label_file_is_matched_to_a_folder_by_id(album, real_data, tmp_path):
    settings = Embedding(face_models=str(real_data / "yunet"), recogniser=DLIB)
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


def test_an_older_table_brings_back_no_forgotten_face_and_follows_moved_photos(album, real_data, tmp_path, capsys):
    models, people = ["--face-models", real_data / "yunet", "--recogniser", DLIB], tmp_path / "people.csv"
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
