"""The real `dvc repro`, run a few times in one workspace."""

import json
from types import SimpleNamespace

import mlflow
import numpy as np
import pytest

import pairclust
from flows.hashes import sha256
from flows.store import STAGES
from pairclust import Mining, Training


@pytest.fixture(scope="module")
def history(workspace):
    """A first run, a second with no change, and a third with another power."""
    workspace.set(mine={"method": "paper"}, train={"epochs": 10})
    ran = [workspace.repro(), workspace.repro()]
    clusters = np.loadtxt(workspace.root / "outputs/clusters.csv", int, delimiter=",", skiprows=1, usecols=1)
    workspace.set(infer={"power": 1})
    ran.append(workspace.repro())
    uri = f"sqlite:///{workspace.root / 'mlflow.db'}"
    client = mlflow.MlflowClient(uri, uri)
    runs = client.search_runs([client.get_experiment_by_name("pairclust").experiment_id], order_by=["start_time"])
    return SimpleNamespace(ran=ran, clusters=clusters, uri=uri, client=client, runs=runs)


def test_only_what_a_change_touches_runs_again(history):
    assert history.ran == [list(STAGES), [], ["infer", "evaluate"]]


def test_the_pipeline_gives_what_the_library_gives(history, small_sets):
    known, test = (pairclust.read_faces(small_sets / name) for name in ("train.npz", "test.npz"))
    model = pairclust.learn(known.embeddings, known.labels, Mining(method="paper"), Training(epochs=10)).model
    assert np.array_equal(history.clusters, pairclust.cluster(test.embeddings, model).labels)
    scores = pairclust.evaluate(test.labels, history.clusters)
    assert history.runs[0].data.metrics["evaluate.pairwise_f"] == pytest.approx(scores["pairwise_f"])


def test_each_run_is_complete_although_stages_were_cached(history, workspace, small_sets):
    assert [run.data.params["infer.power"] for run in history.runs] == ["5.0", "1.0"]
    for run in history.runs:
        assert run.info.status == "FINISHED"
        assert all(f"{stage}.seconds" in run.data.metrics for stage in STAGES)
        assert len(history.client.get_metric_history(run.info.run_id, "train.loss")) > 1
        assert run.data.tags["mlflow.source.git.commit"] == workspace.run("git", "rev-parse", "HEAD").stdout.strip()
        assert run.data.tags["sha256.test"] == sha256(small_sets / "test.npz")


def test_one_model_is_registered_once_and_can_be_used(history, small_sets, monkeypatch):
    assert [run.data.tags["model_uri"] for run in history.runs] == ["models:/pairclust/1"] * 2
    monkeypatch.setenv("MLFLOW_TRACKING_URI", history.uri)
    model = mlflow.pyfunc.load_model("models:/pairclust/1")
    assert np.array_equal(model.predict(pairclust.read_faces(small_sets / "test.npz").embeddings), history.clusters)


def test_no_face_or_name_reaches_mlflow_or_git(history, workspace):
    stored = [path for path in (workspace.root / "mlruns").rglob("*") if path.is_file()]
    assert {path.suffix for path in stored} <= {"", ".csv", ".py", ".safetensors", ".txt", ".yaml"}
    for path in (*stored, workspace.root / "mlflow.db", workspace.root / "dvc.lock"):
        assert b"secret-" not in path.read_bytes(), path
    assert workspace.run("git", "status", "--porcelain").stdout.split() == ["M", "params.yaml", "??", "dvc.lock"]


def test_dvc_and_the_summary_show_the_scores(history, workspace):
    score = history.runs[-1].data.metrics["evaluate.bcubed_f"]
    shown = json.loads(workspace.run("dvc", "metrics", "show", "--json").stdout)[""]["data"]
    assert shown["outputs/metrics/evaluate.json"]["data"]["bcubed_f"] == score
    summary = workspace.run("python", "-m", "flows", "summary").stdout
    assert f"{score:.4f}" in summary
    assert "outputs/clusters.csv" in summary
