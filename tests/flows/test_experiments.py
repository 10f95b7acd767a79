import numpy as np
import pytest

from experiments.__main__ import app
from experiments.growth import growing_sets
from experiments.rivals import RIVALS, Task
from pairclust import build_graph, evaluate
from pairclust.cli.shell import run


@pytest.fixture(scope="module")
def workspace(new_workspace):
    return new_workspace()


@pytest.fixture
def experiment(workspace, monkeypatch, capsys):
    """Run an experiment, and return the runs that it logged for its rows, in order."""
    monkeypatch.chdir(workspace.root)

    def experiment(name, *words):
        with pytest.raises(SystemExit, match=r"^0$"):
            run(app, "experiments", [name, "data/mine/train.npz", "data/mine/test.npz", *words, "--epochs", "3"])
        out = capsys.readouterr().out
        client, parent = workspace.client, out.split()[-1].rstrip(".")
        assert out.startswith((workspace.root / f"outputs/experiments/{name}.md").read_text())
        found = client.search_runs(
            [client.get_run(parent).info.experiment_id],
            f"tags.mlflow.parentRunId = '{parent}'",
            order_by=["start_time"],
        )
        assert all(f"{row.data.metrics['bcubed_f']:.4f}" in out for row in found)
        return [row.data for row in found]

    return experiment


def test_features(experiment):
    rows = experiment("features")
    assert [row.params["features"] for row in rows] == ["original", "weighted-neighbour", "combined"]
    assert len({row.metrics["pair_accuracy"] for row in rows}) > 1


def test_power(experiment):
    rows = experiment("power", "--power", "0", "--power", "7")
    assert [row.params["power"] for row in rows] == ["0", "7"]
    assert rows[0].metrics != rows[1].metrics


def test_growth_cuts_one_file_and_takes_several_whole(experiment):
    assert [row.metrics["people"] for row in experiment("growth", "--method", "paper")] == [5, 14, 23, 32, 40]
    rows = experiment("growth", "data/mine/train.npz", "--method", "paper")
    assert [row.params["test"] for row in rows] == ["test.npz", "train.npz"]


def test_baselines(experiment, workspace):
    rows = experiment("baselines", "--method", "paper", "--rival", "hac", "--rival", "k-means")
    assert [row.params["method"] for row in rows] == ["hac", "k-means", "pairclust paper"]
    assert (workspace.root / "outputs/experiments/thresholds-1.png").read_bytes().startswith(b"\x89PNG")


def test_growing_sets_are_nested_and_hold_whole_people():
    labels = np.r_[-1, np.arange(200) % 18]
    masks = [mask for _, mask in growing_sets(labels, seed=0)]
    assert [len(set(labels[mask])) for mask in masks] == [2, 6, 10, 14, 18]
    assert all(not set(labels[mask]) & set(labels[~mask]) for mask in masks)
    assert (np.diff(np.array(masks, int), axis=0) >= 0).all()


@pytest.mark.parametrize("name", RIVALS)
def test_each_rival_separates_people_who_are_far_apart(name):
    if name == "infomap":
        # Importing Infomap before faiss crashes the process.
        pytest.importorskip("faiss")
        pytest.importorskip("infomap", reason="the bench extra is not installed")
    labels = np.arange(60) % 6
    embeddings = np.eye(32)[labels] + np.random.default_rng(0).normal(0, 0.03, (60, 32))
    sweep = RIVALS[name].sweep(Task(embeddings, build_graph(embeddings, 20), people=6, seed=0))
    assert max(evaluate(labels, found)["pairwise_f"] for _, found in sweep) == 1
