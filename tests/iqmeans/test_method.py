import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from pairclust import Compute, InputError, Quantising
from pairclust.compute import Pool, opening
from pairclust.iqmeans import Points, iqmeans, plan, predict
from pairclust.iqmeans.closest import Centres
from pairclust.metrics import purity


def assert_sound(points, themes):
    """Every point has a label, every centroid is the mean of its points, and the distortion is theirs."""
    points, spread = points.astype(float), float(np.ptp(points.astype(float), axis=0).max())
    assert sorted(set(themes.labels)) == list(range(len(themes.centroids)))
    means = np.array([points[themes.labels == label].mean(axis=0) for label in range(len(themes.centroids))])
    np.testing.assert_allclose(themes.centroids, means, rtol=1e-6, atol=1e-5 * spread)
    distortion = np.square(points - means[themes.labels]).sum(axis=1).mean()
    np.testing.assert_allclose(themes.distortion, distortion, rtol=1e-3, atol=1e-6 * spread**2)


@given(
    seed=st.integers(0, 999),
    n=st.integers(1, 120),
    distinct=st.integers(1, 120),
    dim=st.sampled_from([1, 2, 3, 20]),
    share=st.floats(0, 1),
    refine=st.integers(0, 2),
    dynamic=st.booleans(),
)
def test_every_point_gets_a_label_and_k_is_as_asked(seed, n, distinct, dim, share, refine, dynamic):
    rng, k = np.random.default_rng(seed), max(round(share * n), 1)
    points = rng.standard_normal((distinct, dim), np.float32)[rng.integers(distinct, size=n)]
    themes = iqmeans(points, k, Quantising(dynamic=dynamic, refine=refine, seed=seed))
    assert len(themes.centroids) == k or (dynamic and len(themes.centroids) < k)
    assert_sound(points, themes)


@pytest.mark.parametrize("dim", [2, 128])
@pytest.mark.parametrize(("k", "n"), [(10, 3000), (60, 12_000)])
def test_the_dynamic_method_finds_the_number_from_five_times_as_many(mixture, dim, k, n):
    points, truth = mixture(k, dim, n, seed=k + dim)
    themes = iqmeans(points, 5 * k, Quantising(dynamic=True))
    assert abs(len(themes.centroids) - k) <= 0.1 * k
    assert purity(truth, themes.labels) > 0.97
    assert themes.counts[-1] == len(themes.centroids)


@pytest.mark.parametrize(
    "deviations", [[1, 0.2], [1] + 127 * [0.15], np.arange(1, 129) ** -0.5, 8 * [1] + 120 * [0.02]]
)
def test_it_does_so_for_clusters_that_are_not_round(deviations):
    rng, dim, truth = np.random.default_rng(0), len(deviations), np.arange(6000) % 30
    centres = 14 * np.stack(np.divmod(np.arange(30), 6), 1) if dim == 2 else rng.normal(0, 1.5, (30, dim))
    turns = np.linalg.qr(rng.standard_normal((30, dim, dim)))[0]
    points = centres + np.einsum("nki,kij->nkj", rng.standard_normal((200, 30, dim)) * deviations, turns)
    themes = iqmeans(points.reshape(-1, dim), 150, Quantising(dynamic=True))
    assert abs(len(themes.centroids) - 30) <= 3
    assert purity(truth, themes.labels) > 0.99


@pytest.mark.parametrize("seed", range(3))
def test_and_beside_a_giant_that_draws_most_centroids(seed):
    truth = np.repeat(np.arange(50), [50_000, *49 * [200]])
    points = 12 * np.stack(np.divmod(truth, 8), 1) + np.random.default_rng(seed).standard_normal((len(truth), 2))
    assert abs(len(iqmeans(points, 250, Quantising(dynamic=True)).centroids) - 50) <= 2


@pytest.mark.parametrize("device", ["cpu", "cpu:0"])
def test_the_nearest_centroid_is_found_in_tight_clusters_far_apart(device):
    rng = np.random.default_rng(0)
    points = (rng.uniform(-1, 1, (10, 2)) + rng.normal(0, 1e-4, (200, 10, 2))).reshape(-1, 2).astype(np.float32)
    distances = ((points[:, None].astype(float) - points[:100]) ** 2).sum(axis=2)
    assert np.mean(Centres(points[:100]).closest(points, device) == distances.argmin(axis=1)) > 0.999


def test_refining_closes_the_gap_to_kmeans(mixture):
    points = mixture(5, 24, 8000)[0]
    plain, refined = (iqmeans(points, 300, Quantising(refine=passes)).distortion for passes in (0, 6))
    lloyd = KMeans(300, init="random", n_init=1, max_iter=20, random_state=0).fit(points).inertia_ / len(points)
    assert refined < plain < 1.1 * lloyd and refined < 1.02 * lloyd


@pytest.mark.parametrize(("scale", "offset", "kind"), [(1e-20, 0, "f4"), (1e25, 0, "f4"), (1, 1e9, "f8"), (1, 0, "f2")])
def test_length_and_offset_do_not_matter(mixture, scale, offset, kind):
    points, truth = mixture(12, 16, 2000)
    moved = (points.astype(float) * scale + offset).astype(kind)
    themes = iqmeans(moved, 12)
    assert purity(truth, themes.labels) == 1
    assert_sound(moved, themes)


def test_fine_structure_far_from_the_centre_is_resolved(mixture):
    points, truth = mixture(10, 16, 3000)
    points[1500:] += 600
    themes = iqmeans(points, 30)
    assert purity(truth + 10 * (np.arange(3000) >= 1500), themes.labels) > 0.99


def test_the_result_follows_from_the_seed_alone(mixture):
    points = mixture(30, 12, 30_000)[0]
    points.flags.writeable = False
    expected = iqmeans(points, 200, compute=Compute(threads=1))
    for found in iqmeans(points, 200, compute=Compute(threads=3)), iqmeans(Points(np.split(points, [1, 9000])), 200):
        np.testing.assert_array_equal(found.labels, expected.labels)
        np.testing.assert_array_equal(found.centroids, expected.centroids)
    assert not np.array_equal(iqmeans(points, 200, Quantising(seed=1)).labels, expected.labels)


def test_the_code_for_a_gpu_does_as_well(mixture, monkeypatch):
    points = mixture(30, 12, 5000)[0]
    expected = iqmeans(points, 200)
    monkeypatch.setattr(opening, "Pool", lambda threads, *_: Pool(threads, "cpu:0"))
    themes = iqmeans(points, 200)
    assert_sound(points, themes)
    assert themes.distortion == pytest.approx(expected.distortion, rel=0.02)


def test_prediction_takes_the_nearest_of_all_centroids(mixture):
    points = mixture(10, 40, 3000)[0]
    np.testing.assert_array_equal(predict(points, points[:70]), cdist(points, points[:70]).argmin(axis=1))
    with pytest.raises(InputError, match="40 dimensions, and the centroids 3"):
        predict(points, points[:70, :3])


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e30])
def test_a_bad_value_is_refused_with_its_row(mixture, value):
    points = mixture(3, 4, 20_000)[0]
    points[17_001, 2] = value
    with pytest.raises(InputError, match="row 17001 "):
        iqmeans(points, 3)


@pytest.mark.parametrize("k", [0, 6, 2.5])
def test_k_must_suit_the_points(k):
    with pytest.raises(InputError, match="between 1 and the number of points, which is 5"):
        iqmeans(np.eye(5), k)


def test_a_huge_set_gets_one_pass_unless_more_are_asked_for():
    found = [plan.passes(Quantising(refine=asked), n) for asked in (None, 0, 5) for n in (10**6, 10**8)]
    assert found == [4, 1, 0, 0, 5, 5]


@pytest.mark.parametrize(("dim", "k"), [(128, 100_000), (512, 100_000), (128, 1_000_000)])
def test_the_defaults_keep_a_hundred_million_points_in_memory(dim, k):
    s = plan.codebook_size(Quantising(), 10**8, dim, k)
    assert s * s > 8 * k and plan.memory_needed(10**8, dim, k, s) < 14e9
