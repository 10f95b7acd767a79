"""The GPU's code, run by PyTorch on the CPU, and on CUDA where there is any."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from pairclust.compute import Pool
from pairclust.errors import InputError
from pairclust.knn import build_graph, scan_gpu
from pairclust.knn.cells import group_by
from pairclust.knn.codes import encode
from pairclust.knn.graph import graph_of
from pairclust.knn.keys import EMPTY
from pairclust.knn.probe import probe
from pairclust.link import bundled_model
from pairclust.link.relational.method import cluster, prepare
from pairclust.settings import Compute, Search
from pairclust.synthetic import generate

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="PyTorch sees no CUDA device")
on_each_device = pytest.mark.parametrize("device", ["cpu:0", pytest.param("cuda", marks=needs_cuda)])


@on_each_device
@given(seed=st.integers(0, 999), k=st.integers(1, 40), cells=st.integers(1, 9), shared_mean=st.sampled_from([0, 0.5]))
def test_both_kernels_return_the_same_keys(device, seed, k, cells, shared_mean):
    rng = np.random.default_rng(seed)
    codes = encode(generate(150, 10, 24, seed)[0][rng.integers(150, size=400)] + shared_mean, Pool())
    rows, homes = rng.permutation(400)[:60], group_by(rng.integers(cells, size=400), cells)
    probes = rng.permuted(np.tile(np.arange(-1, cells), (60, 1)), axis=1)[:, :3]
    floors = np.where(rng.random(60) < 0.5, EMPTY, 2**60)
    ours, theirs = (probe(codes, rows, codes, homes, probes, k, Pool(1, d), "", floors) for d in ("cpu", device))
    np.testing.assert_array_equal(ours, theirs)


@on_each_device
@pytest.mark.parametrize("backend", ["exact", "partitioned"])
@pytest.mark.parametrize("free_bytes", [2**28, 2**17])
def test_the_graph_is_the_same_also_when_the_data_exceed_the_memory(device, backend, free_bytes, monkeypatch):
    monkeypatch.setattr(scan_gpu, "_free_bytes", lambda device: free_bytes)
    monkeypatch.setattr(scan_gpu, "SURVIVORS", free_bytes)
    codes = encode(generate(1200, 60, 64)[0], Pool())
    ours, theirs = (graph_of(codes, 12, Search(backend), Pool(2, d)) for d in ("cpu", device))
    np.testing.assert_array_equal(ours.ids, theirs.ids)
    np.testing.assert_array_equal(ours.similarities, theirs.similarities)


@on_each_device
def test_the_clusters_are_the_same(device):
    codes, model = encode(generate(800, 60, 64)[0], Pool()), bundled_model()
    faces = prepare(codes, graph_of(codes, model.k, Search(), Pool()), model.gauge, Search(), Pool())
    ours, theirs = (cluster(faces, model, None, Pool(1, d)) for d in ("cpu", device))
    np.testing.assert_array_equal(ours[0], theirs[0])
    np.testing.assert_allclose(ours[1], theirs[1], atol=1e-3)


def test_asking_for_a_missing_gpu_is_an_error(monkeypatch):
    monkeypatch.setattr("pairclust.compute.device.has_cuda", lambda: False)
    with pytest.raises(InputError, match="no CUDA device"):
        build_graph(np.eye(3), 1, compute=Compute(device="cuda"))
