"""The stages as plain functions, in this process."""

import shutil
from importlib import import_module

import mlflow
import numpy as np
import pytest

import pairclust
from flows import store
from flows.demo import write_demo


@pytest.fixture
def here(workspace, small_sets, monkeypatch):
    monkeypatch.chdir(workspace.root)
    monkeypatch.setenv("PREFECT_HOME", workspace.env["PREFECT_HOME"])
    shutil.copytree(small_sets, "data/mine", dirs_exist_ok=True)
    workspace.run("git", "restore", "params.yaml")
    yield workspace
    mlflow.set_tracking_uri(None)


def run(stage):
    return getattr(import_module(f"flows.{stage}"), stage).fn()


def test_validation_people_are_not_training_people(here, small_sets):
    assert run("ingest").is_completed()
    train, validation = store.load_part("train"), store.load_part("validation")
    assert len(validation)
    assert not set(train.labels) & set(validation.labels)
    source = pairclust.read_faces(small_sets / "train.npz")
    row_of = {face: row for row, face in enumerate(source.ids)}
    rows = [row_of[face] for part in (train, validation) for face in part.ids]
    assert sorted(rows) == list(range(len(source)))
    assert np.array_equal(np.vstack([train.embeddings, validation.embeddings]), source.embeddings[rows])


def test_the_default_method_clusters_without_test_labels_or_validation_people(here, small_sets):
    embeddings = pairclust.read_faces(small_sets / "test.npz").embeddings
    np.save("data/mine/new.npy", embeddings)
    uri = f"sqlite:///{here.root / 'elsewhere.db'}"
    here.set(ingest={"test": "new.npy", "validation_share": 0}, train={"epochs": 1}, tracking={"uri": uri})
    assert all(run(stage).is_completed() for stage in store.STAGES)
    assert len(store.CLUSTERS.read_text().splitlines()) == len(embeddings) + 1
    logged = mlflow.MlflowClient(uri).get_run(store.load_json(store.RUN)["run_id"]).data.metrics
    assert logged["infer.faces"] == len(embeddings)
    assert "evaluate.bcubed_f" not in logged


@pytest.mark.parametrize(
    ("embeddings", "message"), [(np.ones((4, 7)), "7 dimensions"), (np.eye(32)[:4] * [[1], [1], [0], [1]], "row 2")]
)
def test_ingest_names_the_users_file(here, capsys, embeddings, message):
    np.savez("data/mine/test.npz", embeddings=embeddings)
    assert run("ingest").is_failed()
    error = capsys.readouterr().err
    assert error.startswith("Error: data/mine/test.npz: ")
    assert message in error.lower()


def test_the_demo_tests_on_other_people_and_is_always_the_same(here):
    files = [here.root / f"data/demo/{part}.npz" for part in ("train", "test")]
    write_demo()
    first = [file.read_bytes() for file in files]
    write_demo()
    assert [file.read_bytes() for file in files] == first
    assert not set(np.load(files[0])["labels"]) & set(np.load(files[1])["labels"])
