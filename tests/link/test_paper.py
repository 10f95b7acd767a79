"""Each of the paper's equations against a slow reference, and the method as a whole."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from pairclust.compute import Pool
from pairclust.errors import InputError
from pairclust.knn import build_graph
from pairclust.knn.cells import components
from pairclust.knn.codes import encode
from pairclust.knn.density import first_denser_neighbour, rank_weighted_density
from pairclust.link import cluster, learn
from pairclust.link.paper.features import face_features, pair_features
from pairclust.link.paper.mining import balanced_pairs, default_k, same_person_pairs
from pairclust.metrics import evaluate
from pairclust.settings import Mining, Training
from pairclust.synthetic import generate

seeds = st.integers(0, 999)


@given(seeds, st.integers(1, 12), st.sampled_from(["original", "weighted-neighbour", "combined"]))
def test_equations_1_and_2(seed, k, design):
    x = generate(30, 5, 10, seed)[0]
    graph = build_graph(x, k)

    def described(i):
        weighted = x[i] + sum(float(x[i] @ x[j]) * x[j] for j in graph.ids[i])
        weighted /= np.linalg.norm(weighted)
        return {"original": [x[i]], "weighted-neighbour": [weighted], "combined": [x[i], weighted]}[design]

    pairs = np.random.default_rng(seed).integers(30, size=(8, 2))
    found = pair_features(face_features(encode(x, Pool()), graph, design, Pool()), 10, pairs, "cpu")
    expected = [np.concatenate(described(a) + described(b)) for a, b in pairs]
    np.testing.assert_allclose(found / 10**0.5, expected, atol=1e-3)


@given(seeds, st.integers(1, 12), st.sampled_from([0, 0.5, 1, 5, 7]))
def test_equations_3_to_5(seed, k, power):
    similarities = build_graph(generate(30, 5, 10, seed)[0], k).similarities
    expected = [sum((k - j) ** power * float(row[j - 1]) for j in range(1, k + 1)) for row in similarities]
    np.testing.assert_allclose(rank_weighted_density(similarities, power) * k**power, expected, rtol=1e-6, atol=1e-9)


@given(seeds)
def test_pairs_and_components_of_algorithm_1(seed):
    rng = np.random.default_rng(seed)
    ids, density = build_graph(rng.normal(size=(40, 3)), 4).ids, rng.integers(5, size=40).astype(float)
    links = first_denser_neighbour(ids, density)
    assert list(links) == [next((j for j in ids[i] if (density[j], -j) > (density[i], -i)), -1) for i in range(40)]
    rows = np.flatnonzero(links >= 0)
    expected = connected_components(coo_array((np.ones(len(rows)), (rows, links[rows])), (40, 40)))[1]
    np.testing.assert_array_equal(components(links), expected)


@given(st.lists(st.integers(-1, 4), min_size=1, max_size=25), st.integers(1, 80))
def test_same_person_pairs_are_all_of_them_up_to_the_cap(labels, cap):
    every = {(a, b) for a, b in combinations(range(len(labels)), 2) if labels[a] == labels[b] >= 0}
    found = {tuple(sorted(pair)) for pair in same_person_pairs(np.array(labels), cap, np.random.default_rng(0))}
    assert found <= every
    assert len(found) == min(cap, len(every))


def test_k_widens_until_the_negatives_balance_the_positives():
    x, labels = generate(300, 6, 16)
    pairs, same = balanced_pairs(
        encode(x, Pool()), labels, build_graph(x, 3).ids, 10**6, Pool(), np.random.default_rng(0)
    )
    sizes = np.bincount(labels)
    assert len(pairs) == 2 * same.sum() == (sizes * (sizes - 1)).sum()
    np.testing.assert_array_equal(labels[pairs[:, 0]] == labels[pairs[:, 1]], same[:, 0])
    a, b = pairs[same[:, 0] == 0].T
    assert np.mean(np.sum(x[a] * x[b], axis=1)) > np.mean((x @ x.T)[labels[:, None] != labels])


def test_k_follows_the_cluster_sizes():
    assert [default_k(np.arange(2000) // size) for size in (2, 20, 200)] == [5, 15, 80]


@pytest.fixture(scope="module")
def trained():
    x, labels = generate(2000, 200, 32)
    known = labels % 2 == 0
    return learn(x[known], labels[known], Mining("paper"), Training(epochs=30)), x[~known], labels[~known]


def test_it_learns_to_cluster_other_people(trained):
    (model, losses, scores), x, labels = trained
    assert losses[-1] < losses[0] / 2
    assert scores["pair_accuracy"] > 0.7
    assert evaluate(labels, cluster(x, model).labels)["bcubed_f"] > 0.7


def test_one_face_fewer_faces_than_k_and_copies(trained):
    model, x = trained[0].model, trained[1]
    assert list(cluster(x[:1], model).labels) == [0]
    assert len(cluster(x[:3], model).labels) == 3
    for copies in (2, 3, 50):
        labels = cluster(np.repeat(x[:40], copies, axis=0), model).labels.reshape(40, copies)
        assert (labels == labels[:, :1]).all()


def test_another_dimension_is_refused(trained):
    with pytest.raises(InputError, match="64 dimensions, and the model was trained on 32"):
        cluster(np.ones((5, 64)), trained[0].model)
