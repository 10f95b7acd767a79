from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist, squareform

from benchmarks.gallery import right_pairs
from pairclust.compute import Pool
from pairclust.formats import Faces
from pairclust.knn.codes import decode
from pairclust.report.centres import codes_of, find_centres
from pairclust.report.layout import lay_out
from pairclust.report.mistakes import find_mistakes
from pairclust.report.people import rank_people, size_bands
from pairclust.report.suggestions import likely_pairs
from pairclust.synthetic import generate


def suggested(embeddings, labels, names=None, photos=None):
    people, pool = rank_people(labels, names), Pool()
    pairs = likely_pairs(codes_of(embeddings, pool), Faces(embeddings, photos=photos), people, None, pool)
    return [{int(people.numbers[pair.larger]), int(people.numbers[pair.smaller])} for pair in pairs]


@pytest.fixture
def halved(faces_of):
    """Thirty people of six faces. Half of person 4 is in cluster 99."""
    labels = np.repeat(np.arange(30), 6)
    embeddings = faces_of(labels).embeddings
    labels[24:27] = 99
    return embeddings, labels


@pytest.mark.parametrize("common_mean", [0, 4])
def test_a_split_person_is_suggested_first_on_any_scale(halved, common_mean):
    embeddings, labels = halved
    assert suggested(embeddings + common_mean, labels)[0] == {4, 99}


def test_different_names_or_a_shared_photo_rule_a_pair_out(halved):
    assert {4, 99} not in suggested(*halved, names={4: "Person A", 99: "Person B"})
    assert {4, 99} in suggested(*halved, names={4: "Person A", 7: "Person B"})
    photos = np.full(180, -1)
    assert {4, 99} in suggested(*halved, photos=photos)
    photos[[24, 29]] = 0
    assert {4, 99} not in suggested(*halved, photos=photos)


def test_suggestions_beat_centroid_cosine_on_real_faces(real_set):
    counts = [right_pairs(*real_set(name, "train")) for name in ("lfw-arcface", "pins-dlib", "omniglot")]
    *_, ours, plain = np.sum(counts, axis=0)
    assert ours >= 1.3 * plain


def test_the_map_keeps_neighbours_better_than_principal_components_and_discs_apart():
    embeddings, labels = generate(4000, 400, 64)
    people, pool = rank_people(labels), Pool()
    codes = find_centres(codes_of(embeddings, pool), people, 400, pool)[0]
    discs, rows = lay_out(codes, people.sizes, pool), decode(codes)
    nearest = squareform(pdist(rows)).argsort(axis=1)[:, 1]

    def kept(points):
        return (squareform(pdist(points)).argsort(axis=1)[:, 1:11] == nearest[:, None]).any(axis=1).mean()

    assert kept(discs[:, :2]) > max(0.85, 2 * kept(np.linalg.svd(rows, full_matrices=False)[0][:, :2]))
    assert (pdist(discs[:, :2]) > 0.9 * squareform(discs[:, 2] + discs[:, 2:], checks=False)).all()


@given(st.lists(st.tuples(st.integers(-1, 4), st.integers(-1, 4)), min_size=1, max_size=30))
def test_mistakes_count_the_wrong_pairs(faces):
    labels, truth = np.array([*faces, (0, 0)]).T
    mistakes = find_mistakes(rank_people(labels), truth, np.arange(len(truth)))
    pairs = [
        (labels[a] == labels[b] != -1, truth[a] == truth[b]) for a, b in combinations(np.flatnonzero(truth >= 0), 2)
    ]
    for found, kind in ((mistakes.merges, (True, False)), (mistakes.splits, (False, True))):
        costs = [mistake.pairs for mistake in found]
        assert sum(costs) == pairs.count(kind)
        assert costs == sorted(costs, reverse=True)


@given(st.lists(st.integers(1, 5000)))
def test_each_cluster_is_in_its_size_band(sizes):
    bands = size_bands(np.array(sizes, int))
    assert sum(band["clusters"] for band in bands) == len(sizes)
    for band in bands:
        assert band["faces"] == sum(size for size in sizes if band["least"] <= size <= band["most"])
