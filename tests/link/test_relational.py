"""The relational method's measures against slow references, and its training."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pairclust.compute import Pool
from pairclust.errors import InputError
from pairclust.knn import build_graph
from pairclust.knn.cells import renumber
from pairclust.knn.codes import decode, encode
from pairclust.link import bundled_model, cluster, hold_out, learn, pretrain
from pairclust.link.contingency import Contingency
from pairclust.link.relational.edges import describe_edges
from pairclust.link.relational.halves import halves
from pairclust.link.relational.links import Link, make_groups
from pairclust.link.relational.shots import graph_of_shots, representatives_of
from pairclust.link.relational.statistics import LOCAL, Stats, draw_cohort, measure
from pairclust.link.training import finetuning as training
from pairclust.metrics import evaluate
from pairclust.settings import Compute, Search, Training
from pairclust.synthetic import Population, generate


@given(st.integers(0, 999), st.integers(2, 40), st.booleans())
def test_the_statistics_agree_with_a_slow_reference(seed, count, in_parts):
    rng, pool, x = np.random.default_rng(seed), Pool(), generate(50, 8, 16, seed)[0]
    codes, (ids, similarities, _) = encode(x, pool), build_graph(x, 6)
    labels = renumber(np.r_[0, 1, rng.integers(count, size=48)])
    parts = renumber(2 * labels + rng.integers(2, size=50) * in_parts)
    clusters, groups = make_groups(codes, labels, pool), make_groups(codes, parts, pool)
    cohort, no_hints = draw_cohort(codes, clusters, rng), (np.empty((1, 0), np.int32), np.zeros(50, int))
    seen = measure(describe_edges(ids, similarities, pool), clusters, cohort, groups, *no_hints, pool)

    flows, weights = np.zeros((50, 50)), 1 / np.arange(1, 7)
    np.put_along_axis(flows, ids, weights / weights.sum(), 1)
    for group, partners in enumerate(seen.partners):
        ours, stats = parts == group, Stats(*seen.stats[group])
        centre = x[ours].sum(axis=0) / np.linalg.norm(x[ours].sum(axis=0))
        others = decode(cohort.codes)[cohort.labels != labels[ours][0], :16] @ centre
        expected = ours.sum(), flows[ours][:, ours].sum(), flows[~ours][:, ours].sum(), others.mean(), others.std()
        found = stats.size, stats.inner_flow, stats.inflow, stats.cohort_mean, stats.cohort_deviation
        assert found == pytest.approx(expected, abs=2e-3)
        for partner, values in zip(partners[partners >= 0], seen.links[group], strict=False):
            theirs, link = (labels == partner) & ~ours, Link(*values)
            total = x[theirs].sum(axis=0)
            out, back = flows[ours][:, theirs], flows[theirs][:, ours].T
            back *= ours.sum() > 1 or out.any()  # a single face attends only to clusters that it has an edge to
            expected = (
                theirs.sum(),
                total @ centre / np.linalg.norm(total),
                out.sum(),
                back.sum(),
                np.sqrt(out * back).sum(),
            )
            assert (link.size, link.cosine, link.flow, link.inflow, link.mutual_flow) == pytest.approx(
                expected, abs=5e-3
            )
            assert (link.edges, link.senders) == ((out > 0).sum(), out.any(axis=1).sum())


@given(st.integers(0, 999))
def test_a_contingency_table_counts_the_pairs_with_equal_values(seed):
    rng = np.random.default_rng(seed)
    ours, theirs, values = rng.integers(5, size=30), rng.integers(5, size=30), np.r_[0, rng.integers(-1, 4, size=29)]
    pairs, equal = rng.integers(5, size=(10, 2)), (values[:, None] == values) & (values >= 0)
    expected = [equal[ours == a][:, theirs == b].sum() for a, b in pairs]
    assert list(Contingency(ours, values).overlap(Contingency(theirs, values), pairs)) == expected


def test_the_local_centre_is_that_of_the_nearest_other_clusters():
    x, pool = generate(30, 8, 16)[0], Pool()
    codes, (ids, similarities, _) = encode(x, pool), build_graph(x, 12)
    faces, no_hints = make_groups(codes, np.arange(30, dtype=np.int32), pool), np.empty((1, 0), np.int32)
    cohort = draw_cohort(codes, faces, np.random.default_rng(0))
    seen = measure(describe_edges(ids, similarities, pool), faces, cohort, faces, no_hints, np.zeros(30, int), pool)
    for face, partners in enumerate(seen.partners):
        for partner, values in zip(partners, seen.links[face], strict=True):
            others, link = x[[other for other in ids[face, :LOCAL] if other != partner]], Link(*values)
            centre = others.mean(axis=0)
            expected = x[face] @ centre, x[partner] @ centre, centre @ centre, x[partner] @ others[0]
            found = link.local_ours, link.local_theirs, link.local_square, link.rival_cosine
            assert found == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("quick_products", [0, 2**28])
@pytest.mark.parametrize("bursts", [60, 1500])
def test_the_graph_of_shots_is_nearly_that_of_their_means(quick_products, bursts, monkeypatch):
    monkeypatch.setattr("pairclust.link.relational.shots.QUICK_PRODUCTS", quick_products)
    rows = np.r_[np.arange(1500), np.arange(bursts)].astype(np.int32)
    x = generate(1500, 40, 32)[0][rows] + 0.02 * np.random.default_rng(0).normal(size=(len(rows), 32))
    shots = make_groups(encode(x, Pool()), rows, Pool())
    graph, means = graph_of_shots(shots, build_graph(x, 32), Search(), Pool()), decode(shots.centres)
    assert (graph.ids[:, :, None] == build_graph(means, 32).ids[:, None]).any(axis=2).mean() > 0.9
    assert (np.diff(np.sort(graph.ids), axis=1) > 0).all()
    np.testing.assert_allclose(graph.similarities, np.vecdot(means[:, None], means[graph.ids]), atol=1e-3)


def test_a_shot_is_represented_by_its_middle_frame():
    frames = np.array([[1, -0.2], [0, 1], [1, 0], [1, 0.3]])
    assert list(representatives_of(encode(frames, Pool()), np.int32([0, 1, 0, 0]), Pool())) == [2, 1]


def test_halves_part_two_people():
    x, labels = generate(200, 2, population=Population(size_spread=0))
    codes = encode(x, Pool())
    assert evaluate(labels, halves(codes, make_groups(codes, np.zeros(200, np.int32), Pool()), Pool()))["bcubed_f"] == 1


def test_threads_do_not_change_the_clusters():
    x = generate(9000, 900, 32)[0]
    one, many = (cluster(x, compute=Compute(threads=threads)) for threads in (1, 3))
    np.testing.assert_array_equal(one.labels, many.labels)
    np.testing.assert_array_equal(one.confidence, many.confidence)


@given(st.lists(st.integers(-1, 30), max_size=150), st.integers(0, 9))
def test_nobody_is_both_trained_and_validated_on(labels, seed):
    labels = np.array(labels, int)
    held = hold_out(labels, seed=seed)
    assert not set(labels[held]) & {-1, *labels[~held]}


@pytest.fixture
def few_episodes(monkeypatch):
    monkeypatch.setattr(training, "EPISODES", 6)


def test_training_improves_on_a_poor_start_and_repeats_itself(few_episodes, monkeypatch):
    *hidden, (weights, biases) = bundled_model().layers
    timid = replace(bundled_model(), layers=(*hidden, (weights, biases - 4)))
    monkeypatch.setattr(training, "bundled_model", lambda: timid)
    x, labels = generate(1500, 150, 32)
    labels[::7] = -1
    first, second = (learn(x, labels, training=Training(learning_rate=3e-3)) for _ in range(2))
    assert first.scores["bcubed_f"] > first.scores["bundled_bcubed_f"]
    assert first.model.to_bytes() == second.model.to_bytes() != timid.to_bytes()


def test_training_that_does_harm_leaves_the_bundled_model(few_episodes):
    x, labels = generate(1500, 150, 64)
    trained = learn(x, labels, training=Training(learning_rate=5, epochs=1))
    assert trained.model.to_bytes() == bundled_model().to_bytes()
    assert trained.scores["pairwise_f"] == trained.scores["bundled_pairwise_f"]


def test_the_least_labels_that_train(few_episodes):
    assert learn(generate(3, 2)[0], np.array([7, 7, 9])).model.to_bytes() == bundled_model().to_bytes()
    with pytest.raises(InputError, match="two labelled people"):
        learn(generate(3, 2)[0], np.array([1, 2, 3]))


def test_pretraining_from_nothing_gives_a_model_that_clusters():
    model = pretrain([generate(1000, 80, 64)], effort=0.004)
    x, labels = generate(1000, 50, seed=5)
    assert evaluate(labels, cluster(x, model).labels)["bcubed_f"] > 0.8
