"""The stages as plain functions, in this process."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pairclust
from flows import runs, sets, store
from flows.demo import write_demo
from flows.params import load_params
from flows.private import keep_out_of_git
from flows.split import validation_faces
from pairclust import Faces
from pairclust.formats import read_clusters
from pairclust.synthetic import generate

EMBEDDINGS, LABELS = generate(400, 50, dim=16)


def people(chosen):
    rows = np.isin(LABELS, chosen)
    return Faces(EMBEDDINGS[rows], labels=LABELS[rows])


@given(st.integers(0, 25), st.integers(0, 1000))
def test_validation_people_are_neither_training_nor_test_people(shared, seed):
    known, test = people(range(40)), people(range(40 - shared, 50))
    held = validation_faces(known, test, 0.3, seed)
    assert held.any()
    assert not set(known.labels[held]) & {*known.labels[~held], *test.labels}


def test_a_set_that_grows_keeps_most_of_its_validation_people():
    small, large, test = people(range(40)), people(range(44)), people(range(44, 50))
    before, after = (set(known.labels[validation_faces(known, test, 0.3, 0)]) for known in (small, large))
    assert len(before - after) <= 2 < len(before)


def test_ingest_keeps_every_face_with_its_label(here, small_sets):
    here.stages("ingest")
    source = pairclust.read_faces(small_sets / "train.npz")
    kept = [zip(sets.load_array(part), sets.load_array(part, "labels"), strict=True) for part in store.PARTS[:2]]
    expected = sorted(zip(map(bytes, source.embeddings), source.labels, strict=True))
    assert sorted((bytes(row), label) for part in kept for row, label in part) == expected


def test_the_default_method_clusters_without_test_labels_or_validation_people(here, small_sets):
    embeddings = pairclust.read_faces(small_sets / "test.npz").embeddings
    np.save("data/mine/new.npy", embeddings)
    here.set(ingest={"test": "new.npy", "validation_share": 0}, mine={"method": "relational"})
    assert "seconds" in here.stages()
    assert len(store.CLUSTERS.read_text().splitlines()) == len(embeddings) + 1
    (run,) = here.runs()
    assert run.data.metrics["infer.faces"] == len(embeddings)
    assert "evaluate.bcubed_f" not in run.data.metrics


def test_infer_keeps_tracks_whole(here, small_sets):
    embeddings = pairclust.read_faces(small_sets / "test.npz").embeddings
    tracks = np.where(np.arange(len(embeddings)) < 10, 0, -1)
    np.savez("data/mine/new.npz", embeddings=embeddings, tracks=tracks)
    here.set(ingest={"test": "new.npz"})
    here.stages()
    assert len(set(read_clusters(store.CLUSTERS).labels[:10])) == 1


def test_a_folder_of_photos_is_clustered_without_training(here, real_data, photo_settings):
    for person in ("p01", "p04"):
        shutil.copytree(real_data / "photos" / person, f"data/album/{person}")
    here.set(ingest={"folder": "data/album", "train": None, "test": ".", "embedding": photo_settings})
    assert "seconds" in here.stages()
    assert all(Path(path).is_file() for path in sets.load_test().places.paths)
    assert len(read_clusters(store.CLUSTERS).labels) >= len(list(Path("data/album").glob("*/*")))
    assert "UklGR" in store.REPORT.read_text()  # a thumbnail
    assert store.load_json(store.RUN)["model_uri"] == "the bundled model"


@pytest.mark.parametrize(
    ("embeddings", "message"), [(np.ones((4, 7)), "7 dimensions"), (np.eye(32)[:4] * [[1], [1], [0], [1]], "row 2")]
)
def test_bad_input_is_named_on_the_console_only_and_is_not_retried(here, capsys, embeddings, message):
    np.savez("data/mine/test.npz", embeddings=embeddings)
    fault = here.stages("ingest")
    error = capsys.readouterr().err
    assert error.startswith("Error: data/mine/test.npz: ")
    assert message in error.lower()
    assert not fault.passing
    assert "test.npz" not in fault.text


def test_the_demo_tests_on_other_people_and_is_always_the_same(here):
    files = [here.root / f"data/demo/{part}.npz" for part in ("train", "test")]
    write_demo()
    first = [file.read_bytes() for file in files]
    write_demo()
    assert [file.read_bytes() for file in files] == first
    assert not set(np.load(files[0])["labels"]) & set(np.load(files[1])["labels"])


def test_photos_anywhere_in_the_checkout_are_kept_out_of_git(here):
    (folder := Path("my [2024] photos")).mkdir()
    for name in ("a.jpg", "more.dvc"):
        (folder / name).touch()
    keep_out_of_git(folder)
    assert here.run("git", "ls-files", "--others", "--exclude-standard") == f"{folder}/more.dvc\n"


def test_ingest_always_looks_into_linked_folders_since_dvc_does_not(here):
    assert not runs._may_be_stale("ingest", load_params())
    Path("data/mine/more").symlink_to(here.folder / "project/flows")
    assert runs._may_be_stale("ingest", load_params())


def test_iqmeans_is_a_stage_once_params_name_a_job(here):
    labels = np.arange(600) % 6
    points = np.eye(8)[labels] * 9 + np.random.default_rng(0).normal(0, 0.1, (600, 8))
    Path("data/shards").mkdir()
    for number, shard in enumerate(np.split(points, 2)):
        np.save(f"data/shards/{number}.npy", shard)
    np.savetxt("data/shards/labels.txt", labels, "%d")
    assert "iqmeans" not in here.run("dvc", "stage", "list", "--name-only")
    here.set(iqmeans={"themes": {"folder": "data/shards", "labels": "labels.txt", "k": 6}})
    assert here.ran(here.run("make", "run", "STAGES=record_iqmeans")) == ["iqmeans@themes", "record_iqmeans@themes"]
    with np.load("outputs/iqmeans/themes/themes.npz") as found:
        distortion = np.square(points - found["centroids"][found["labels"]]).sum(axis=1).mean()
    (run,) = here.runs("pairclust-iqmeans")
    logged = run.data.metrics
    assert (logged["final_k"], logged["purity"], logged["distortion"]) == (6, 1, pytest.approx(distortion, rel=0.01))
    times = [point.value for point in here.client.get_metric_history(run.info.run_id, "iteration.seconds")]
    assert logged["seconds_per_iteration"] == pytest.approx(np.mean(times))
    assert here.client.list_artifacts(run.info.run_id) == []
