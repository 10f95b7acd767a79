"""The real `make run` and DVC. One workspace goes through a project's life, and the tests look at what was noted."""

import json
import shutil
import socket
from types import SimpleNamespace

import mlflow
import numpy as np
import pytest

import pairclust
from flows.hashes import sha256
from flows.store import CLUSTERS, MEASURED, STAGES
from pairclust import Mining, Training, link

# Between one output and the next. "run" kills DVC and make too, as a power cut would, and so leaves their locks.
KILLS = {
    "ingest": ["os.rename validation stage"],
    "knn": ["os.rename test.npz run"],
    "mine": ["os.rename examples.npz stage"],
    "train": ["os.rename loss.csv run"],
    "infer": ["os.rename infer.json stage"],
    "evaluate": ["os.rename report.html run"],
    "record": ["open trained_on.txt run"],
}


def results(root):
    """The hash of each output, apart from the times and the id of the MLflow run."""
    files = {str(path.relative_to(root)): path for path in (root / "outputs").rglob("*") if path.is_file()}
    figures = {name: json.loads(files.pop(name).read_text()) for name in list(files) if name.endswith(".json")}
    figures = {name: values | {"seconds": 0, "run_id": 0} for name, values in figures.items()}
    return figures | {name: sha256(path) for name, path in files.items()}


@pytest.fixture(scope="module")
def workspace(new_workspace):
    return new_workspace()


@pytest.fixture(scope="module")
def first(workspace):
    """A first run in which every stage is killed once, and then a run with nothing new."""
    for stage, points in KILLS.items():
        workspace.kill(stage, *points)
    started = workspace.run("git", "rev-parse", "HEAD").strip()
    killed = [workspace.run("make", "run", fails=True) for _ in KILLS]
    output, again = workspace.run("make", "run"), workspace.run("make", "run")
    return SimpleNamespace(
        killed=killed,
        output=output,
        again=again,
        started=started,
        untracked=workspace.run("git", "status", "--porcelain", "--untracked-files=all").split()[1::2],
        commit=workspace.commit(),
        results=results(workspace.root),
        clusters=pairclust.formats.read_clusters(workspace.root / CLUSTERS).labels,
        runs=workspace.runs(),
    )


def test_a_killed_run_goes_on_where_it_was_and_ends_like_an_undisturbed_one(first, workspace, here):
    ran = [workspace.ran(output) for output in (*first.killed, first.output)]
    assert ran == [list(STAGES[max(at - 1, 0) : at + 1]) for at in range(len(STAGES) + 1)]
    assert "ingest failed. Its process was killed" in first.killed[0]
    here.stages()
    assert first.results == results(here.root)
    assert [run.info.status for run in first.runs] == ["FINISHED"]
    assert len(workspace.client.get_metric_history(first.runs[0].info.run_id, "train.loss")) == 10


def test_a_run_with_nothing_new_runs_no_stage_and_still_prints_the_scores(first, workspace):
    assert workspace.ran(first.again) == []
    assert f"{first.runs[0].data.metrics['evaluate.bcubed_f']:.4f}" in first.again
    assert "outputs/report.html" in first.again


def test_the_pipeline_gives_what_the_library_gives(first, workspace, small_sets):
    test = pairclust.read_faces(small_sets / "test.npz")
    embeddings, labels = (np.load(workspace.root / f"outputs/faces/train/{n}.npy") for n in ("embeddings", "labels"))
    mining = Mining(method="paper")
    people = link.Labelled(
        embeddings, labels, pairclust.build_graph(embeddings, link.neighbours_needed(labels, mining))
    )
    model = link.train(people, link.mine(people, mining), None, Training(epochs=10)).model
    assert np.array_equal(first.clusters, pairclust.cluster(test.embeddings, model).labels)
    scores = pairclust.evaluate(test.labels, first.clusters)
    assert first.runs[0].data.metrics["evaluate.pairwise_f"] == pytest.approx(scores["pairwise_f"])


def test_git_is_offered_only_hashes(first, workspace):
    assert set(first.untracked) == {"dvc.lock", "data/mine.dvc"}
    assert "secret-" not in (workspace.root / "dvc.lock").read_text()


def test_a_sweep_gives_complete_runs_and_leaves_the_checkout_alone(first, workspace, small_sets):
    output = workspace.run("make", "sweep", "SET=infer.power=5.0,1")
    assert workspace.ran(output) == ["infer", "evaluate", "record"]  # 5.0 is what the first run had
    assert workspace.run("git", "status", "--porcelain") == ""
    assert sha256(workspace.root / CLUSTERS) == first.results[str(CLUSTERS)]
    runs = workspace.runs()[:2]
    assert [run.data.params["infer.power"] for run in runs] == ["5.0", "1.0"]
    assert runs[1].info.run_name == "infer.power=1"
    assert [run.data.tags["mlflow.source.git.commit"] for run in runs] == [first.started, first.commit]
    for run in runs:
        assert all(f"{stage}.seconds" in run.data.metrics for stage in MEASURED)
        assert run.data.tags["sha256.test"] == sha256(small_sets / "test.npz")
        assert run.data.tags["model_uri"] == "models:/pairclust/1"


def test_a_fresh_clone_pulls_everything_and_reruns_nothing(first, workspace):
    clone, remote = workspace.folder / "clone", ("dvc", "remote", "add", "--local", "-d", "store", "../remote")
    workspace.run(*remote)
    workspace.run("dvc", "push")
    workspace.run("git", "clone", "--quiet", ".", str(clone))
    shutil.copy(workspace.root / ".dvc/config.local", clone / ".dvc")
    assert "run `dvc pull` first" in workspace.run("flows", "check", cwd=clone, fails=True)
    workspace.run("dvc", "pull", cwd=clone)
    assert sha256(clone / "data/mine") == sha256(workspace.root / "data/mine")
    assert results(clone) == first.results
    assert workspace.run("dvc", "repro", cwd=clone).count("didn't change") == len(STAGES) + 1


def test_a_dvc_experiment_is_a_run_too_and_its_diffs_and_plots_show(first, workspace):
    output = workspace.run("dvc", "exp", "run", "--name", "large", "--set-param", "infer.min_size=2")
    assert workspace.ran(output) == ["infer", "evaluate", "record"]
    run = workspace.runs()[-1]
    assert (run.info.run_name, run.data.tags["mlflow.source.git.commit"]) == ("large", first.commit)
    changed = json.loads(workspace.run("dvc", "params", "diff", "--json"))
    assert changed == {"params.yaml": {"infer.min_size": {"old": 1, "new": 2, "diff": 1}}}
    left = json.loads(workspace.run("dvc", "metrics", "diff", "--json"))["outputs/metrics/infer.json"]["unassigned"]
    assert left["new"] == run.data.metrics["infer.unassigned"] > left["old"]
    workspace.run("dvc", "plots", "show")
    page = (workspace.root / "dvc_plots/index.html").read_text()
    assert all(text in page for text in ("Training loss", "Cluster sizes", '"loss"', '"clusters"'))
    assert "secret-" not in workspace.run("git", "log", "--all", "--patch", "--", ":!src")


def test_the_checkout_can_be_moved(first, workspace, small_sets, monkeypatch):
    workspace.root = workspace.root.rename(workspace.root.with_name("moved here"))
    assert workspace.ran(workspace.run("make", "run")) == []
    assert f"{workspace.root}/.venv" in (workspace.root / ".venv/pyvenv.cfg").read_text()
    out = workspace.folder / "again.csv"
    words = "cluster", "mine/test.npz", "--model", "models:/pairclust/1", "-o", str(out)
    workspace.run("pairclust", *words, cwd=workspace.root / "data")
    assert sha256(out) == first.results[str(CLUSTERS)]
    monkeypatch.setenv("MLFLOW_TRACKING_URI", workspace.client.tracking_uri)
    model = mlflow.pyfunc.load_model("models:/pairclust/1")
    assert np.array_equal(model.predict(pairclust.read_faces(small_sets / "test.npz").embeddings), first.clusters)


def test_nothing_reaches_for_the_network(first, workspace):
    workspace.run("pairclust", "cluster", "data/mine/test.npz", "-o", str(workspace.folder / "plain.csv"))
    with socket.create_server(("127.0.0.1", 0)) as server:  # to show that a connection would have been noted
        workspace.run("python", "-c", f"import socket; socket.create_connection({server.getsockname()})")
    assert workspace.addresses().keys() - {"::1"} == {"127.0.0.1"}, workspace.addresses()
