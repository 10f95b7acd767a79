"""The bundled model, with no labels and no options, on sets of every shape."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.accuracy import calibration, rightly_placed
from pairclust.errors import InputError
from pairclust.knn import build_graph
from pairclust.link import cluster
from pairclust.metrics import evaluate
from pairclust.settings import Linking, Search
from pairclust.synthetic import Population, generate

LFW = ["lfw-arcface", "lfw-facenet", "lfw-dlib", "lfw-sface", "lfw-edgeface"]
FACE_SETS = [*LFW, "cfp-arcface", "cfp-facenet", "pins-arcface", "pins-dlib", "rof-arcface"]
COLLECTIONS = ["album-sface", "album-edgeface", "video-sface", "video-edgeface"]


def error(truth, found):
    scores = evaluate(truth, found)
    return 100 - 50 * (scores["pairwise_f"] + scores["bcubed_f"])


def largest_share(labels):
    return np.bincount(labels).max() / len(labels)


def alone_share(labels):
    return (np.bincount(labels)[labels] == 1).mean()


def best_known(labels, count):
    return np.argsort(-np.bincount(labels), kind="stable")[:count]


@pytest.mark.parametrize("name", FACE_SETS)
def test_strangers_stay_alone(real_set, name):
    x, labels = real_set(name, "train")
    assert alone_share(cluster(x[np.unique(labels, return_index=True)[1]]).labels) >= 0.95


@pytest.mark.parametrize("name", [*LFW, "pins-arcface", "pins-dlib", "rof-arcface"])
def test_one_person_is_one_cluster(real_set, name):
    least = 0.9 if name == "rof-arcface" else 0.95  # some faces behind a mask resemble nobody
    x, labels = real_set(name, "train")
    assert np.mean([largest_share(cluster(x[labels == person]).labels) for person in best_known(labels, 10)]) >= least


@pytest.mark.parametrize("name", [*LFW, "pins-arcface", "pins-dlib"])
def test_two_people_are_two_clusters(real_set, name):
    x, labels = real_set(name, "train")
    for couple in best_known(labels, 8).reshape(4, 2):
        rows = np.isin(labels, couple)
        found = cluster(x[rows]).labels
        assert evaluate(labels[rows], found)["pairwise_precision"] > 0.97
        assert np.sort(np.bincount(found))[-2:].sum() >= 0.95 * len(found)


@pytest.mark.parametrize("name", LFW)
@pytest.mark.parametrize("sizes", [(10,), (5, 5), (4, 3, 2, 1), (1,) * 10])
def test_ten_faces(real_set, name, sizes):
    x, labels = real_set(name, "train")
    rng, people, scores = np.random.default_rng(0), np.flatnonzero(np.bincount(labels) >= 10), []
    for _ in range(20):
        drawn = zip(rng.permutation(people), sizes, strict=False)
        rows = np.concatenate([rng.permutation(np.flatnonzero(labels == person))[:size] for person, size in drawn])
        scores.append(evaluate(labels[rows], cluster(x[rows]).labels)["bcubed_f"])
    assert np.mean(scores) >= 0.9


@pytest.mark.parametrize("name", ["lfw-arcface", "lfw-dlib"])
@pytest.mark.parametrize("jitter", [0, 0.1, 0.2, 0.3])
def test_a_hundred_frames_join_the_ordinary_photos(real_set, name, jitter):
    x, labels = real_set(name, "train")
    x, person = x.astype(np.float32), best_known(labels, 30)[-1]
    first, rng = np.flatnonzero(labels == person)[0], np.random.default_rng(0)
    frames = x[first] + jitter * np.sqrt(x.var(axis=0).mean()) * rng.normal(size=(100, x.shape[1]))
    found = cluster(np.vstack([x, frames])).labels
    assert largest_share(found[np.r_[labels == person, np.ones(100, bool)]]) >= 0.95
    assert error(labels, found[: len(x)]) < error(labels, cluster(x).labels) + 0.5


@pytest.mark.parametrize("others", [0, 2000])
def test_one_person_with_thousands_of_faces(others):
    shares = []
    for seed in range(5):
        strangers = generate(2000, 500, seed=seed)[0][:others]
        found = cluster(np.vstack([generate(4000, 1, seed=seed)[0], strangers])).labels
        assert (found[4000:] == np.bincount(found[:4000]).argmax()).sum() <= 0.01 * others
        shares.append(largest_share(found[:4000]))
    assert sum(share >= 0.95 for share in shares) >= 4  # two looks that share no neighbours may stay apart


@pytest.mark.parametrize("name", [*FACE_SETS, *COLLECTIONS, "fiw-sface", "omniglot"])
def test_confidence_is_calibrated_and_finds_the_misplaced(real_set, name):
    x, labels = real_set(name, "train")
    found, confidence, _ = cluster(x)
    calibration_error, left = calibration(rightly_placed(labels, found), confidence)
    assert calibration_error <= 0.05
    # Too few of a video's faces are misplaced for their share to mean anything.
    assert name.startswith("video") or left <= (0.75 if name in ("omniglot", "fiw-sface") else 0.5)


@pytest.mark.parametrize("name", ["lfw-dlib", "cfp-arcface", "pins-arcface"])
def test_the_partitioned_search_costs_no_accuracy(real_set, name):
    x, labels = real_set(name, "train")
    assert error(labels, cluster(x, search=Search("partitioned")).labels) < error(labels, cluster(x).labels) + 0.4


@pytest.mark.parametrize(("dim", "mean"), [(32, 0), (128, 0), (128, 2), (1024, 0)])
def test_any_embedder(dim, mean):
    x, labels = generate(1500, 100, dim, seed=1, population=Population(twins=0, crowding=0))
    assert error(labels, cluster(50 * (x + mean / dim**0.5)).labels) < (25 if dim == 32 else 5)


@given(st.integers(1, 60), st.integers(1, 40), st.integers(1, 60), st.integers(0, 999))
def test_any_small_set_gets_labels_in_order_and_copies_share_one(count, dim, distinct, seed):
    rng = np.random.default_rng(seed)
    rows = rng.integers(distinct, size=count)
    labels, confidence, _ = cluster(rng.normal(size=(distinct, dim))[rows])
    assert list(dict.fromkeys(labels)) == list(range(labels.max() + 1))
    assert len(set(zip(rows, labels, strict=True))) == len(set(rows))
    assert ((confidence >= 0) & (confidence <= 1)).all()


@pytest.mark.parametrize("scale", [1e-60, 1e60])
def test_the_length_of_the_rows_does_not_matter(scale):
    x = generate(300, 30)[0]
    np.testing.assert_array_equal(cluster(x.astype(float) * scale).labels, cluster(x).labels)


def test_copies_of_binary_embeddings_are_one_cluster():
    assert not cluster(np.tile(np.sign(generate(1, 1, 768)[0]), (5, 1))).labels.any()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda g: g._replace(ids=np.column_stack([np.arange(99), g.ids[:, 1:]])), "own neighbours"),
        (lambda g: g._replace(similarities=1 - g.similarities), "distances"),
        (lambda g: g._replace(similarities=g.similarities * np.nan), "not cosines"),
        (lambda g: g._replace(ids=g.ids + 1), "row numbers"),
        (lambda g: g.cut(5), "with k = 32"),
    ],
)
def test_a_graph_of_the_wrong_kind_is_refused(spoil, message):
    x = generate(99, 9)[0]
    with pytest.raises(InputError, match=message):
        cluster(x, graph=spoil(build_graph(x, 32)))


@pytest.mark.parametrize("name", COLLECTIONS)
def test_albums_and_video(real_set, name):
    x, labels = real_set(name, "train")
    assert error(labels, cluster(x).labels) < (6 if name.startswith("album") else 2)


def frames_of(x, count, cosine, rng):
    """`count` frames of each face, at that cosine to each other."""
    noise = rng.normal(size=(count * len(x), x.shape[1])) / x.shape[1] ** 0.5
    return np.repeat(x, count, axis=0) + np.sqrt(1 / cosine - 1) * noise


@pytest.mark.parametrize("faces", [40, 1000])
@pytest.mark.parametrize(("count", "cosine"), [(2, 0.99), (3, 0.95), (5, 0.88), (12, 0.8), (40, 0.9)])
def test_frames_are_no_proof(faces, count, cosine):
    x, labels = generate(faces, faces // 7, population=Population(twins=0, repeats=0, noise=0.7))
    frames = frames_of(x, count, cosine, np.random.default_rng(0))
    assert error(np.repeat(labels, count), cluster(frames).labels) < error(labels, cluster(x).labels) + 3


def test_poor_faces_of_different_people_are_no_person():
    x, labels = generate(2000, 60, population=Population(twins=0, repeats=0))
    rng, poor = np.random.default_rng(0), np.arange(80)
    blur = x[rng.permutation(2000)[:200]].T @ rng.normal(size=200)
    x[poor] = 0.45 * x[poor] + 0.65 * blur / np.linalg.norm(blur) + 0.6 * rng.normal(size=(80, 128)) / 128**0.5
    found = cluster(x).labels
    assert max(len(set(labels[found == label])) for label in found[poor]) <= 10


@pytest.mark.parametrize(
    "saved",
    [
        lambda x: np.round((x - x.min()) / np.ptp(x) * 255).astype(np.uint8),
        lambda x: x - 5,
        lambda x: x + np.sin(np.arange(128)) / 2,
        lambda x: x + 20 * np.sin(np.arange(128)),
    ],
    ids=["uint8", "minus five", "an offset", "a huge offset"],
)
def test_an_offset_that_all_share_does_not_matter(saved):
    x, labels = generate(1500, 150)
    assert error(labels, cluster(saved(x)).labels) < error(labels, cluster(x).labels) + 1.5


@pytest.mark.parametrize("sizes", [(60,), (1,) * 8])
def test_nor_does_a_zero_point_in_a_small_set(sizes):
    x, labels = generate(600, 8, population=Population(twins=0, size_spread=0))
    x = np.vstack([x[labels == person][:size] for person, size in enumerate(sizes)])
    assert error(cluster(x).labels, cluster(np.round(300 * x + 128).astype(np.uint8)).labels) < 3


def test_large_people_who_are_plainly_apart_are_not_merged():
    x, labels = generate(30_000, 440, 256, population=Population(twins=0))
    assert evaluate(labels, cluster(x).labels)["pairwise_precision"] > 0.97


def test_minimum_size_and_confidence_leave_clean_pseudo_labels():
    x, _ = generate(1500, 400, 32)
    whole, clean = cluster(x), cluster(x, linking=Linking(min_size=3, min_confidence=0.9))
    sure = whole.confidence >= 0.9
    np.testing.assert_array_equal(clean.labels >= 0, sure & (np.bincount(whole.labels, sure)[whole.labels] >= 3))
    assert np.bincount(clean.labels[clean.labels >= 0]).min() == 3
    assert evaluate(clean.labels, whole.labels)["pairwise_f"] == 1


@pytest.mark.parametrize("name", ["lfw-arcface", "lfw-facenet", "lfw-sface", "lfw-edgeface"])
@pytest.mark.parametrize("faces", [3, 20, 70])
def test_one_person_does_not_take_in_a_passer_by(real_set, name, faces):
    x, labels = real_set(name, "train")
    own, strangers = x[labels == best_known(labels, 1)[0]][:faces], x[np.bincount(labels)[labels] == 1][:20]
    found = [cluster(np.vstack([own, stranger])).labels for stranger in strangers]
    assert sum(each[-1] in each[:-1] for each in found) <= 2
