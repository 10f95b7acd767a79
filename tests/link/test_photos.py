"""Two faces of one photo are two people, unless the rest of the evidence says otherwise."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pairclust.errors import InputError
from pairclust.link import cluster
from pairclust.link.constraints import PhotoEvidence, SharedPhotos, join, shared_photos
from pairclust.metrics import evaluate
from pairclust.synthetic import generate


@given(st.integers(0, 999))
def test_join_agrees_with_a_slow_reference(seed):
    rng = np.random.default_rng(seed)
    labels, photos = np.r_[np.arange(15), rng.integers(15, size=10)], rng.integers(-8, 8, size=25)
    pairs, allowances = rng.integers(15, size=(15, 2)), rng.uniform(-0.3, 2.5, 15)
    shared, expected = shared_photos(photos, np.full(25, -1)), labels.copy()
    weights = shared.weights(shared.by_group(labels)) if shared else None
    for pair, allowance in zip(pairs, allowances, strict=True):
        a, b = (expected == expected[end] for end in pair)
        both = shared and list({*shared.numbers[a[shared.faces]]} & {*shared.numbers[b[shared.faces]]})
        if (weights[both].sum() if both else 0) < allowance:
            expected[a] = expected[b][0]
    found = join(labels, pairs, allowances, shared)
    np.testing.assert_array_equal(found[:, None] == found, expected[:, None] == expected)


@given(st.integers(0, 999))
def test_the_evidence_counts_the_photos_that_hold_both_sides(seed):
    rng = np.random.default_rng(seed)
    groups, photos = rng.integers(8, size=30), rng.integers(-3, 8, size=30)
    clusters, ends = groups // 2, np.column_stack([rng.integers(8, size=12), rng.integers(4, size=12)])
    evidence = PhotoEvidence(shared_photos(photos, np.full(30, -1)), groups, clusters)
    expected = [
        len({*photos[groups == a]} & {*photos[(clusters == b) & (groups != a)]} - {-3, -2, -1}) for a, b in ends
    ]
    assert list(SharedPhotos(*evidence.between(ends, ends[:, 0] // 2 == ends[:, 1])).count) == expected


TWO_LOOKS = pytest.mark.xfail(reason="the collage tips a close decision on whether two looks are one person")


@pytest.mark.parametrize("seed", [pytest.param(0, marks=TWO_LOOKS), 1, 2])
def test_a_collage_does_not_split_its_person(seed):
    x, labels = generate(2000, 40, seed=seed)
    own, photos = np.flatnonzero(labels == np.bincount(labels).argmax()), np.arange(2000)
    photos[own[:6]] = own[0]
    without, knowing = (np.bincount(cluster(x, photos=given).labels[own[6:]]).max() for given in (None, photos))
    assert knowing >= without - 2


@pytest.mark.parametrize("files", ["one", "five", "one a person"])
def test_a_photo_that_is_really_a_video_or_a_folder_does_no_harm(files):
    x, labels = generate(1500, 50)
    photos = {"one": 0 * labels, "five": np.arange(1500) % 5, "one a person": labels}[files]
    without, knowing = (evaluate(labels, cluster(x, photos=given).labels)["bcubed_f"] for given in (None, photos))
    assert knowing > without - 0.02


def test_siblings_who_stand_in_the_same_photos_stay_apart():
    x, labels = generate(2000, 60, seed=2)
    a, b = (np.flatnonzero(labels == person)[:30] for person in np.argsort(-np.bincount(labels))[:2])
    rows = np.r_[a, b, np.flatnonzero(~np.isin(labels, labels[[a[0], b[0]]]))]
    x[b] += 0.8 * (x[a].mean(axis=0) - x[b].mean(axis=0))
    photos = np.r_[np.arange(30), np.arange(30), np.full(len(rows) - 60, -1)]
    without, knowing = cluster(x[rows]).labels, cluster(x[rows], photos=photos).labels
    assert (without[:30] == without[30:60]).mean() > 0.8
    assert not (knowing[:30] == knowing[30:60]).any()
    assert np.bincount(knowing[:60]).max() >= 25


def test_a_mirror_is_still_one_person():
    x = generate(300, 30)[0]
    mirrored = x[0] + 0.01 * np.random.default_rng(0).normal(size=x.shape[1])
    found = cluster(np.vstack([x, mirrored]), photos=np.r_[np.arange(300), 0]).labels
    assert found[0] == found[-1]


def test_the_likest_strangers_are_not_merged_once_they_share_a_photo(real_set):
    x, labels = real_set("lfw-dlib", "train")
    found = cluster(x).labels
    order = np.argsort(found, kind="stable")
    pairs = order[: len(x) // 2 * 2].reshape(-1, 2)
    wrong = pairs[(found[pairs[:, 0]] == found[pairs[:, 1]]) & (labels[pairs[:, 0]] != labels[pairs[:, 1]])]
    photos = np.full(len(x), -1)
    photos[wrong] = np.arange(len(wrong))[:, None]
    found = cluster(x, photos=photos).labels
    assert len(wrong) > 10
    assert (found[wrong[:, 0]] == found[wrong[:, 1]]).mean() < 0.1


def test_photos_must_be_one_integer_a_face():
    with pytest.raises(InputError, match="Give 3 integers"):
        cluster(np.eye(3), photos=np.arange(2))
