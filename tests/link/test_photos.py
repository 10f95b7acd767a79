"""Two faces of one photo are two people, unless the evidence is overwhelming."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pairclust.errors import InputError
from pairclust.link import cluster
from pairclust.link.join import PHOTO_PENALTY, Photos, join
from pairclust.synthetic import generate


@given(st.integers(0, 999))
def test_join_agrees_with_a_slow_reference(seed):
    rng = np.random.default_rng(seed)
    labels, photos = np.r_[np.arange(15), rng.integers(15, size=10)], rng.integers(-8, 8, size=25)
    pairs, margins = np.column_stack([np.arange(15), rng.integers(15, size=15)]), rng.uniform(-3, 22, 15)
    expected = labels.copy()
    for at in np.argsort(-margins):
        a, b = (expected == expected[end] for end in pairs[at])
        if margins[at] > PHOTO_PENALTY * len({*photos[a]} & {*photos[b]} & {*range(8)}):
            expected[a] = expected[b][0]
    faces = np.flatnonzero(photos >= 0)
    found = join(labels, pairs, margins, Photos(faces, photos[faces]))
    np.testing.assert_array_equal(found[:, None] == found, expected[:, None] == expected)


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
    x, labels = real_set("lfw-dlib", "test")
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
