"""Models that earlier releases wrote. They must open and work in every later one."""

from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

from pairclust import cluster, evaluate, read_model
from pairclust.link.network import forward
from pairclust.link.relational.features import Added

STORED = Path(__file__).with_name("stored")


@pytest.mark.parametrize("name", ["relational-1", "paper-1"])
def test_a_stored_model_gives_the_clusters_that_it_gave(name):
    with np.load(STORED / "faces.npz") as stored:
        found = cluster(stored["embeddings"], read_model(STORED / f"{name}.safetensors"))
        assert evaluate(stored[name], found.labels)["bcubed_f"] > 0.98


@pytest.mark.parametrize(
    ("added", "penalty"),
    [
        (Added(0, 0, 0, 0, 0.7, 0.4, 2, 0.5, 0, 0), 0),
        (Added(0, 0, 0, 0, 0.6, 0.5, 2, 0.5, 2, 0), 18),
        (Added(0, 0, 0, 0, 0.7, 0.5, 1, 0.5, 0, 1), (9.4 - 8.2 * 0.5) / 0.57),
        (Added(0, 0, 0, 0, 0.7, 0.5, 2, 0.5, 0, 0), 100),
    ],
    ids=["plain", "two shared photos", "a search", "the veto"],
)
def test_a_format_1_scorer_gives_its_old_logits_less_its_old_rules(added, penalty):
    tensors, model = (load(STORED / "relational-1.safetensors") for load in (safetensors.numpy.load_file, read_model))
    old = [(tensors[f"pairs.{at}.weights"], tensors[f"pairs.{at}.biases"]) for at in range(len(model.layers))]
    features = np.random.default_rng(0).normal(size=(50, len(model.layers[0][0]))).astype(np.float32)
    features[:, -len(added) :] = added
    expected = forward(old, features[:, : len(old[0][0])]) - [penalty, 0]
    np.testing.assert_allclose(forward(model.layers, features), expected, atol=1e-3)


def test_a_format_2_model_gives_the_clusters_that_it_gave():
    with np.load(STORED / "faces.npz") as stored:
        found = cluster(stored["embeddings"], read_model(STORED / "relational-2.safetensors"))
    assert evaluate(np.loadtxt(STORED / "relational-2.txt", int), found.labels)["bcubed_f"] > 0.98
