"""The GPU's code, run by PyTorch on the CPU, and on CUDA where there is any."""

import os
import subprocess
import sys
from functools import cache

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from pairclust.compute import Pool, open_pool
from pairclust.compute import device as devices
from pairclust.errors import InputError
from pairclust.knn import build_graph, scan_gpu
from pairclust.knn.cells import group_by
from pairclust.knn.codes import encode
from pairclust.knn.graph import graph_of
from pairclust.knn.keys import EMPTY
from pairclust.knn.probe import probe
from pairclust.link import bundled_model
from pairclust.link.constraints import shared_photos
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
    tracks = np.full(800, -1)
    photos = shared_photos(np.arange(800) // 3, tracks)
    faces = prepare(codes, graph_of(codes, model.k, Search(), Pool()), tracks, photos, model, Search(), Pool())
    ours, theirs = (cluster(faces, model, Pool(1, d)) for d in ("cpu", device))
    np.testing.assert_array_equal(ours[0], theirs[0])
    np.testing.assert_allclose(ours[1], theirs[1], atol=1e-3)


def test_asking_for_a_missing_gpu_is_an_error(monkeypatch):
    monkeypatch.setattr("pairclust.compute.device.has_cuda", lambda: False)
    with pytest.raises(InputError, match="no CUDA device"):
        build_graph(np.eye(3), 1, compute=Compute(device="cuda"))


def test_a_gpu_that_pytorch_has_no_code_for_means_the_cpu(monkeypatch, caplog):
    def fail(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device\nAdvice follows")

    monkeypatch.setattr(devices, "_has_gpu", lambda: True)
    monkeypatch.setattr(devices, "has_cuda", cache(devices.has_cuda.__wrapped__))
    monkeypatch.setattr(torch, "ones", fail)
    assert [devices.resolve_device("auto") for _ in range(2)] == ["cpu", "cpu"]
    assert len(caplog.messages) == 1 and "no kernel image" in caplog.text and "Advice" not in caplog.text


def test_a_full_gpu_gets_one_message():
    with pytest.raises(MemoryError, match="set the device to cpu"), open_pool(Compute("cpu")):
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB")


def test_kernels_run_where_they_cannot_be_cached(tmp_path):
    (tmp_path / "sums.py").write_text("from pairclust.compute import kernel\n\nadd = kernel(lambda a, b: a + b)\n")
    (tmp_path / "__pycache__").touch()  # a file in a folder's place stops root too
    env = {name: value for name, value in os.environ.items() if name not in ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME")}
    words, env["HOME"] = [sys.executable, "-c", "import sums; print(sums.add(1, 2))"], str(tmp_path / "sums.py")
    done = subprocess.run(words, cwd=tmp_path, env=env, capture_output=True, text=True, check=True)
    assert done.stdout == "3\n" and done.stderr.count("NUMBA_CACHE_DIR") == 1
