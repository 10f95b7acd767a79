"""The path that a large library takes, on small ones."""

from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pairclust import build_graph, cluster, evaluate, read_model
from pairclust.formats import Faces
from pairclust.knn import extend
from pairclust.knn.keys import EMPTY, rows_of
from pairclust.library import Library, linking
from pairclust.library.people import _inherit
from pairclust.library.roll import Roll
from pairclust.library.store import reading, writing

STORED = Path(__file__).parents[1] / "link" / "stored"


@pytest.fixture(autouse=True)
def as_if_large(monkeypatch):
    monkeypatch.setattr(linking, "WHOLE_UP_TO", 0)
    monkeypatch.setattr(extend, "EXACT_PRODUCTS", 0)
    monkeypatch.setattr(import_module("pairclust.link.incremental.adding"), "SPARE", 0)


def grown(folder, x, adds, model=None):
    library, half = Library(folder / "library"), -(-len(x) // 2)
    for rows in np.arange(half), *np.array_split(np.arange(half, len(x)), adds):
        library.add(Faces(x[rows], rows), model=model)
    with reading(library.path) as store:
        assert store.fact("linked") == half
    return library


@pytest.mark.parametrize("name", ["lfw-dlib", "rof-arcface"])
def test_small_adds_stay_close_to_clustering_at_once(tmp_path, real_set, name):
    x, y = real_set(name, "train")
    ours, theirs = evaluate(y, grown(tmp_path, x, 12).snapshot().labels), evaluate(y, cluster(x).labels)
    assert ours["pairwise_f"] > theirs["pairwise_f"] - 0.015 and ours["bcubed_f"] > theirs["bcubed_f"] - 0.015


def test_a_model_of_the_papers_method_grows_and_searches(tmp_path):
    model, x = read_model(STORED / "paper-1.safetensors"), np.load(STORED / "faces.npz")["embeddings"]
    library = grown(tmp_path, x, 8, model)
    people = library.snapshot().labels
    assert evaluate(cluster(x, model).labels, people)["bcubed_f"] > 0.93
    linked = np.flatnonzero(np.bincount(people)[people] > 1)  # this small model leaves many faces alone
    nearby = x[linked] + 0.01 * np.random.default_rng(0).normal(size=x[linked].shape)
    assert np.mean([match.person for match in library.search(nearby)] == people[linked]) > 0.95
    assert library.forget(person=people[0]) == (people == people[0]).sum()


def test_the_lists_stay_those_of_an_exact_search_through_adds_and_forgetting(tmp_path, crowd):
    library = grown(tmp_path, crowd.x, 10)
    for forgotten in [], crowd.of(3):
        for row in forgotten[:5]:
            library.forget(face=row)
        with reading(library.path) as store:
            linked = linking.load(Roll(store))
            rows = np.flatnonzero(linked.homes >= 0)
            keys = linked.lists.of(rows)
        assert (keys != EMPTY).all() and (keys[:, :-1] > keys[:, 1:]).all() and np.isin(rows_of(keys), rows).all()
        assert not (rows_of(keys) == rows[:, None]).any()
        assert (rows_of(keys)[:, :10] == rows[build_graph(crowd.x[rows], 10).ids]).mean() > 0.97


@pytest.mark.parametrize("mistake", ["merged", "split"])
def test_an_early_mistake_heals(library, crowd, look, mistake):
    own, other = (rows[rows < 400] for rows in (crowd.of(0), crowd.of(1)))
    with writing(library.path, 0) as store:
        roll = Roll(store)
        if mistake == "merged":
            roll.clusters[other], roll.people[other] = roll.clusters[own[0]], roll.people[own[0]]
        else:  # the second half takes over the cluster of a person who in turn joins a third
            third = crowd.of(2)[0]
            roll.clusters[own[::2]], roll.people[own[::2]] = roll.clusters[other[0]], roll.people[other[0]]
            roll.clusters[other], roll.people[other] = roll.clusters[third], roll.people[third]
        roll.save()
    library.add(crowd.faces(400 + np.flatnonzero(crowd.y[400:] < 3)))
    who = look.who(library)
    assert len({who[row] for row in own}) == len({who[row] for row in other}) == 1 and who[own[0]] != who[other[0]]


def test_copies_follow_their_first_and_outlive_it(library, crowd, look):
    near = crowd.x[[5] * 40 + [400] * 40] + 0.002 * np.random.default_rng(0).normal(size=(80, 64))
    for rows in np.r_[0:20, 40:60], np.r_[20:40, 60:80]:
        library.add(Faces(near[rows], np.array([f"face-{1000 + row}" for row in rows])))
    assert library.forget(face="face-5") == 1
    library.add(crowd.faces(slice(401, 450)))
    who = look.who(library)
    for start, original in (1000, 5), (1040, 400):
        mate = next(row for row in crowd.of(crowd.y[original]) if row != original)
        assert {who[row] for row in range(start, start + 40)} == {who[mate]}


def test_a_small_add_rewrites_no_array(library, crowd, look):
    before = look.files(library)
    library.add(crowd.faces(slice(400, 405)))
    after = look.files(library)
    assert all(after[name].startswith(old) for name, old in before.items() if name.endswith(".bin"))


@settings(max_examples=200)
@given(st.lists(st.tuples(st.integers(0, 5), st.integers(-1, 5)), min_size=1, max_size=30))
def test_ids_go_to_the_largest_overlaps(faces):
    expected = {}
    for cluster_, person in sorted(set(faces), key=lambda pair: (-faces.count(pair), pair[1], pair[0])):
        if person >= 0 and cluster_ not in expected and person not in expected.values():
            expected[cluster_] = person
    heirs = _inherit(*np.array(faces).T)
    assert {cluster_: person for cluster_, person in enumerate(heirs.tolist()) if person >= 0} == expected
