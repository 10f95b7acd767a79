import os
import subprocess
import sys
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pairclust.compute import Pool
from pairclust.errors import InputError
from pairclust.knn import build_graph, partition
from pairclust.knn.codes import encode
from pairclust.knn.keys import rows_of
from pairclust.settings import Compute, Search
from pairclust.synthetic import generate


def cosines(x):
    x = x / np.linalg.norm(x.astype(float), axis=1, keepdims=True)
    gram = x @ x.T
    np.fill_diagonal(gram, -2)
    return gram


def recall(x, graph, at=10):
    gram = cosines(x)
    bar = np.partition(gram, -at, axis=1)[:, -at, None]
    return (np.take_along_axis(gram, graph.ids[:, :at], 1) >= bar - 1e-4).mean()


def assert_well_formed(x, graph):
    assert (graph.ids != np.arange(len(x))[:, None]).all()
    assert (graph.ids >= 0).all()
    assert (np.diff(np.sort(graph.ids), axis=1) > 0).all()
    assert (np.diff(graph.similarities, axis=1) <= 0).all()
    np.testing.assert_allclose(graph.similarities, np.take_along_axis(cosines(x), graph.ids, 1), atol=1e-4)


@st.composite
def small_sets(draw):
    count, dim = draw(st.integers(1, 120)), draw(st.sampled_from([1, 2, 7, 32, 33, 200]))
    rng = np.random.default_rng(draw(st.integers(0, 999)))
    distinct = rng.normal(size=(draw(st.integers(1, count)), dim)) * rng.uniform(0.01, 100)
    return distinct[rng.integers(len(distinct), size=count)].astype(draw(st.sampled_from(["f4", "f8", ">f4"])))


@given(small_sets(), st.integers(1, 130), st.sampled_from(["exact", "faiss"]))
def test_exact_backends_agree_with_brute_force(x, k, backend):
    before = x.copy()
    graph = build_graph(x, k, Search(backend))
    assert graph.ids.shape == (len(x), min(k, len(x) - 1))
    assert_well_formed(x, graph)
    best = -np.sort(-cosines(x), axis=1)[:, : graph.ids.shape[1]]
    np.testing.assert_allclose(graph.similarities, best, atol=1e-4)
    np.testing.assert_array_equal(x, before)


@given(small_sets(), st.integers(1, 130), st.integers(1, 40))
def test_using_each_product_twice_changes_nothing(x, k, block):
    whole = build_graph(x, k)
    with patch("pairclust.knn.exact.BLOCK_ROWS", (block + 3, block + 3)):
        np.testing.assert_array_equal(build_graph(x, k).ids, whole.ids)


@given(small_sets(), st.integers(1, 130))
def test_the_partitioned_search_fills_every_list(x, k):
    graph = build_graph(x, k, Search("partitioned"))
    assert graph.ids.shape == (len(x), min(k, len(x) - 1))
    assert_well_formed(x, graph)


SHAPES = {
    "people": lambda: generate(5000, 80, 64)[0],
    "few faces a person": lambda: generate(5000, 1250, 64)[0],
    "no structure": lambda: np.random.default_rng(0).normal(size=(5000, 64)),
    "one person": lambda: generate(5000, 1, 64)[0],
    "mostly copies": lambda: generate(500, 20, 64)[0][np.r_[np.arange(500), np.zeros(4500, int)]],
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("target", [0.9, 0.99])
def test_the_partitioned_search_meets_and_reports_its_recall(shape, target):
    x = SHAPES[shape]()
    graph = build_graph(x, 20, Search("partitioned", target))
    assert_well_formed(x, graph)
    assert recall(x, graph) >= target
    assert graph.recall == pytest.approx(recall(x, graph), abs=(1 - target) / 2)


def test_the_inverted_file_of_faiss_widens_to_the_recall(monkeypatch):
    monkeypatch.setattr("pairclust.knn.faiss_backend.FLAT_UP_TO", 100)
    x = generate(3000, 700, 32)[0]
    graph = build_graph(x, 20, Search("faiss"))
    assert_well_formed(x, graph)
    assert recall(x, graph) >= 0.985


def test_the_search_among_many_centroids_finds_most_of_the_nearest():
    x = generate(4000, 200, 32)[0]
    codes = encode(x, Pool())
    found = partition.roughly_nearest(codes[:500], codes[500:], 1, 100, Pool(), np.random.default_rng(0))
    assert (rows_of(found[:, 0]) == (x[:500] @ x[500:].T).argmax(axis=1)).mean() > 0.95


@pytest.mark.parametrize("backend", ["exact", "partitioned"])
def test_threads_do_not_change_the_graph(backend):
    x = generate(4000, 300, 32)[0]
    one, many = (build_graph(x, 15, Search(backend), Compute(threads=threads)) for threads in (1, 5))
    np.testing.assert_array_equal(one.ids, many.ids)


def test_a_processor_without_wide_vectors_finds_the_same_graph(tmp_path):
    x = generate(300, 30, 70)[0]
    np.save(tmp_path / "x.npy", x)
    code = "import numpy as np, pairclust.knn as knn; np.save('ids.npy', knn.build_graph(np.load('x.npy'), 9).ids)"
    generic = {**os.environ, "NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=generic, check=True)
    np.testing.assert_array_equal(np.load(tmp_path / "ids.npy"), build_graph(x, 9).ids)


@pytest.mark.parametrize(("value", "fault"), [(np.nan, "NaN"), (np.inf, "infinity"), (0, "all zeros")])
def test_a_row_without_a_direction_is_named(value, fault):
    x = np.ones((20_000, 64), np.float16)
    x[17_001] = value
    with pytest.raises(InputError, match=f"row 17001 .*{fault}"):
        build_graph(x, 3)


def test_a_job_that_cannot_fit_is_refused_with_its_size(monkeypatch):
    monkeypatch.setattr("pairclust.compute.memory.available_memory", lambda: 8e9)
    with pytest.raises(InputError, match=r"needs about \d+\.\d GB of memory, and 8\.0 GB"):
        build_graph(np.broadcast_to(np.float32(1), (100_000_000, 256)), 80)
