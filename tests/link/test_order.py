"""The same faces give the same people, in whatever order they come."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pairclust import build_graph, cluster
from pairclust.knn.cells import renumber
from pairclust.knn.codes import directions
from pairclust.link.order import linking_order
from pairclust.synthetic import Population, generate

HARD = Population(twins=0.3, noise=0.9, drift=0.7)  # many decisions are close


def check_shuffled(x, order, photos):
    plain, shuffled = cluster(x, photos=photos), cluster(x[order], photos=photos[order])
    np.testing.assert_array_equal(renumber(plain.labels[order]), shuffled.labels)
    np.testing.assert_array_equal(plain.confidence[order], shuffled.confidence)


@settings(max_examples=15)
@given(st.integers(1, 900), st.sampled_from([16, 64]), st.sampled_from([0, 10]), st.integers(0, 99))
def test_the_order_of_the_rows_makes_no_difference(count, dim, shift, seed):
    rng, x = np.random.default_rng(seed), generate(count, count // 8 + 1, dim, seed, HARD)[0]
    x = np.vstack([x, x[: count // 10]]) + shift / dim
    photos = np.r_[np.full(count // 10, -1), rng.integers(-1, count, count - count // 10), np.full(count // 10, -1)]
    check_shuffled(x, rng.permutation(len(x)), photos)


def test_nor_does_it_for_real_faces(real_set):
    x = real_set("cfp-arcface", "train")[0]
    check_shuffled(x, np.random.default_rng(0).permutation(len(x)), np.full(len(x), -1))


def test_a_given_graph_is_put_in_the_same_order():
    x = generate(900, 100, 32, 0, HARD)[0]
    np.testing.assert_array_equal(cluster(x, graph=build_graph(x, 40)).labels, cluster(x).labels)


@pytest.mark.parametrize("saved", [lambda x: x.round(7), lambda x: 23.7 * x])
def test_rounding_and_scaling_keep_the_order(saved):
    x, rows = generate(2000, 100, 128)[0], np.arange(2000)
    np.testing.assert_array_equal(*(linking_order(directions(each)[0], rows) for each in (x, saved(x))))
