"""The pair scorer's opinion of given clusters."""

from pathlib import Path

import numpy as np
import pytest

from pairclust.compute import Pool
from pairclust.formats import read_model
from pairclust.knn.codes import encode
from pairclust.link import bundled_model
from pairclust.link.relational import comparison
from pairclust.synthetic import Population, generate

X, TRUTH = generate(4000, 200, 64, 0, Population(twins=0, drift=0.1, fashion=0, noise=0.4, size_spread=0.2))
SPLIT = np.where((TRUTH < 3) & (np.arange(4000) % 2 == 0), 200 + TRUTH, TRUTH)
HALVES = [[0, 200], [1, 201], [2, 202]]


def compare(labels, x=X, model=None, **more):
    return comparison.compare_clusters(encode(x, Pool()), labels, model or bundled_model(), Pool(), **more)


@pytest.mark.parametrize("budget", [1000, 4000])
def test_the_halves_of_a_person_come_first_and_are_probable(monkeypatch, budget):
    monkeypatch.setattr(comparison, "BUDGET", budget)
    found = compare(SPLIT)
    assert sorted(found.pairs[:3].tolist()) == HALVES and found.probabilities[:3].min() > 0.5
    assert np.median(found.probabilities) < 0.05 and len(np.unique(found.pairs, axis=0)) == len(found.pairs)


def test_the_wanted_clusters_of_a_large_set_are_scored_whatever_the_budget(monkeypatch):
    monkeypatch.setattr(comparison, "BUDGET", 100)
    pairs = compare(SPLIT, wanted=np.array([201, 77])).pairs
    assert pairs[0].tolist() == [1, 201] and 77 in pairs and np.isin(pairs, [201, 77]).any(axis=1).all()


def test_tracks_of_one_frame_are_no_pair():
    marks, faces = np.full((2, 4000), -1), [np.flatnonzero(half == SPLIT)[0] for half in HALVES[0]]
    marks[:, faces] = (0, 0), (0, 1)
    assert HALVES[0] not in compare(SPLIT, photos=marks[0], tracks=marks[1]).pairs.tolist()


def test_a_copy_is_certainly_its_original():
    found = compare(np.r_[TRUTH, 200], np.vstack([X, X[:1]]))
    assert (found.pairs[0].tolist(), found.probabilities[0]) == ([TRUTH[0], 200], 1)


@pytest.mark.parametrize("labels", [[-1, -1], [0, 0], [-1, 3]])
def test_fewer_than_two_clusters_make_no_pair(labels):
    assert not len(compare(np.array(labels), X[:2]).pairs)


def test_the_bundled_model_answers_for_one_of_the_papers_method():
    paper = read_model(Path(__file__).with_name("stored") / "paper-1.safetensors")
    assert np.array_equal(compare(SPLIT, model=paper).logits, compare(SPLIT).logits)
