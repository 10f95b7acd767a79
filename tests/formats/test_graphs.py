import numpy as np
import pytest

from pairclust import Graph, InputError
from pairclust.formats import Gaps, read_graph, write_graph

K = 5


@pytest.fixture
def rows():
    values = np.random.default_rng(0).normal(size=(40, 8)).astype(np.float32)
    return values / np.linalg.norm(values, axis=1, keepdims=True)


def nearest(rows, k=K + 1):
    """Neighbours and cosines, the face itself included."""
    ids = np.argsort(-rows @ rows.T, axis=1, kind="stable")[:, :k]
    return ids, np.take_along_axis(rows @ rows.T, ids, axis=1)


def cached(path, ids, values):
    np.savez_compressed(path, data=np.stack([ids, values], axis=1))
    return path


@pytest.mark.parametrize("tool", ["learn-to-cluster", "FaceMap", "padded"])
def test_cached_graphs(tmp_path, rows, tool):
    ids, cosines = nearest(rows)
    data = {
        "learn-to-cluster": (ids, 1 - cosines),
        "FaceMap": (ids[:, 1:], cosines[:, 1:]),
        "padded": (np.c_[ids, np.full(40, -1)], np.c_[1 - cosines, np.full(40, 3.4e38)]),
    }[tool]
    graph = read_graph(cached(tmp_path / "faiss_k_5.npz", *data), rows, K)
    assert np.array_equal(graph.ids, ids[:, 1:])
    assert np.allclose(graph.similarities, cosines[:, 1:], atol=1e-6)


def test_copies_may_push_a_face_out_of_its_own_row(tmp_path, rows):
    rows[:9] = rows[0]
    ids, cosines = nearest(rows)
    graph = read_graph(cached(tmp_path / "a.npz", ids, 1 - cosines), rows, K)
    assert (graph.ids[:9] < 9).all()
    assert (graph.ids != np.arange(40)[:, None]).all()


def test_a_graph_of_other_faces_is_refused(tmp_path, rows):
    ids, cosines = nearest(rows)
    path = cached(tmp_path / "a.npz", ids, 1 - cosines)
    for others, k, message in (
        (rows[::-1], K, "not of these faces in this order"),
        (rows[:30], K, "has 40 faces, and the input has 30"),
        (rows, 32, "5 neighbours a face"),
    ):
        with pytest.raises(InputError, match=rf"a\.npz: .*{message}"):
            read_graph(path, others, k)


def test_a_truncated_graph_is_refused(tmp_path, rows):
    ids, cosines = nearest(rows)
    with pytest.raises(InputError, match="cut short"):
        read_graph(cached(tmp_path / "a.npz", ids[:30], 1 - cosines[:30]), rows)
    path = cached(tmp_path / "a.npz", ids, 1 - cosines)
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(InputError, match="cut short"):
        read_graph(path, rows)


def test_a_graph_with_gaps_counts_the_rows_of_the_input(tmp_path):
    graph = Graph(np.array([[2], [0], [1]], np.int32), np.array([[0.5], [0.25], [1]], np.float32), 1.0)
    write_graph(tmp_path / "a.npz", graph, Gaps(np.array([0, 3]), None))
    with np.load(tmp_path / "a.npz") as arrays:
        assert arrays["ids"].ravel().tolist() == [-1, 4, 1, -1, 2]
    np.testing.assert_equal(tuple(read_graph(tmp_path / "a.npz")), tuple(graph))
