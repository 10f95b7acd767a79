"""Models that earlier releases wrote, trained on generated faces. They must open and work in every later one."""

from pathlib import Path

import numpy as np
import pytest

from pairclust import cluster, evaluate, read_model

STORED = Path(__file__).with_name("stored")


@pytest.mark.parametrize("name", ["relational-1", "paper-1"])
def test_a_stored_model_gives_the_clusters_that_it_gave(name):
    with np.load(STORED / "faces.npz") as stored:
        found = cluster(stored["embeddings"], read_model(STORED / f"{name}.safetensors"))
        assert evaluate(stored[name], found.labels)["bcubed_f"] > 0.98
