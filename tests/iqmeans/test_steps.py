"""Each step against a slow reference."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from pairclust.compute import Pool
from pairclust.iqmeans.closest import Centres
from pairclust.iqmeans.grid import build_grid
from pairclust.iqmeans.iterate import assign_cells
from pairclust.iqmeans.moments import Moments, pooled
from pairclust.iqmeans.neighbours import LISTED, list_neighbours
from pairclust.iqmeans.points import Frame, Points
from pairclust.iqmeans.search import search_blocks, visit_cells
from pairclust.iqmeans.training import balanced_split, train_codebooks
from pairclust.knn.cells import group_by

POOL = Pool(2)
small_grids = given(
    seed=st.integers(0, 999),
    s=st.integers(1, 9),
    k=st.integers(1, 12),
    window=st.integers(1, 9),
    target=st.integers(1, 200),
)


def make_grid(seed, s, k, dim=5):
    rng = np.random.default_rng(seed)
    points = (rng.standard_normal((200, dim)) * rng.uniform(0.5, 2, dim)).astype(np.float32)
    grid, homes = build_grid(Points([points]), Frame(np.zeros(dim), 1.0), train_codebooks(points, s, POOL, rng), POOL)
    return points, grid, homes, rng.standard_normal((k, dim)).astype(np.float32)


def side_distances(vectors, grid):
    return [cdist(vectors @ half.axes, half.codewords.rows, "sqeuclidean") for half in grid.codebooks]


def walks(centroids, grid, homes, window, target):
    """For each centroid, the (distance, cell) that it meets: its whole block sorted, and cut at the target."""
    for by_row, by_column in zip(*side_distances(centroids, grid), strict=True):
        block = [(i, j) for i in np.argsort(by_row)[:window] for j in np.argsort(by_column)[:window]]
        walk, met = [], 0
        for distance, cell in sorted((by_row[i] + by_column[j], i * len(by_column) + j) for i, j in block):
            if met < target and cell in homes:
                walk.append((distance, cell))
                met += np.count_nonzero(homes == cell)
        yield walk


@given(seed=st.integers(0, 999), s=st.integers(1, 9))
def test_the_grid_holds_the_count_mean_and_scatter_of_each_cell(seed, s):
    points, grid, homes, _ = make_grid(seed, s, 1)
    for distances, own in zip(side_distances(points, grid), np.divmod(homes, grid.codebooks.shape[1]), strict=True):
        np.testing.assert_allclose(distances[np.arange(len(points)), own], distances.min(axis=1), atol=2e-3)
    assert sorted(grid.cells) == sorted(set(homes))
    for slot, cell in enumerate(grid.cells):
        own, (size, mean, scatter) = points[homes == cell], grid.moments.take(slot)
        assert (grid.slots.ravel()[cell], size) == (slot, len(own))
        np.testing.assert_allclose([*mean, scatter], [*own.mean(0), own.var(0).sum() * size], rtol=1e-4, atol=1e-5)


@small_grids
def test_the_search_meets_cells_in_rising_order_and_stops_at_the_target(seed, s, k, window, target):
    _, grid, homes, centroids = make_grid(seed, s, k)
    visits = visit_cells(grid, search_blocks(centroids, grid.codebooks, window, POOL), target, POOL)
    for centroid, walk in enumerate(walks(centroids, grid, homes, window, target)):
        own = visits.centroids == centroid
        assert grid.cells[visits.slots[own]].tolist() == [cell for _, cell in walk]
        np.testing.assert_allclose(visits.distances[own], [distance for distance, _ in walk], rtol=1e-4, atol=1e-5)


@small_grids
def test_a_whole_iteration_is_that_of_the_reference(seed, s, k, window, target):
    points, grid, homes, centroids = make_grid(seed, s, k)
    blocks = search_blocks(centroids, grid.codebooks, window, POOL)
    owners = assign_cells(grid, centroids, blocks, target, None, POOL)
    claims = [(d, c, cell) for c, walk in enumerate(walks(centroids, grid, homes, window, target)) for d, cell in walk]
    expected = {cell: centroid for _, centroid, cell in sorted(claims, reverse=True)}
    for cell in set(homes) - set(expected):  # nobody came, so the nearest nearby centroid takes it
        row, column = divmod(cell, grid.codebooks.shape[1])
        near = (blocks.rows == row).any(axis=1) | (blocks.columns == column).any(axis=1)
        few = 2 * window <= 0.7 * s and near.any()
        distances = cdist(points[homes == cell].mean(0, keepdims=True), centroids)[0]
        expected[cell] = np.where(near | (not few), distances, np.inf).argmin()
    assert dict(zip(grid.cells, owners, strict=True)) == expected
    labels, clusters = np.array([expected[cell] for cell in homes]), pooled(grid.moments, owners, k, POOL)
    assert clusters.sizes.tolist() == np.bincount(labels, minlength=k).tolist()
    for label in set(labels):
        np.testing.assert_allclose(clusters.means[label], points[labels == label].mean(0), atol=1e-5)


def test_with_a_whole_window_the_neighbours_are_the_nearest():
    _, grid, _, centroids = make_grid(0, 8, 40)
    listed = list_neighbours(centroids, search_blocks(centroids, grid.codebooks, 8, POOL), grid.codebooks.shape)
    np.testing.assert_array_equal(listed, cdist(centroids, centroids).argsort(axis=1)[:, 1 : LISTED + 1])


@pytest.mark.parametrize("dim", [1, 7, 64, 300])
def test_the_halves_are_orthogonal_and_share_the_variance(dim):
    rng = np.random.default_rng(0)
    sample = (rng.standard_normal((3000, dim)) * 0.97 ** np.arange(dim)).astype(np.float32)
    halves = balanced_split(sample, rng)
    axes = np.hstack(halves)
    axes = axes[:, axes.any(axis=0)]
    np.testing.assert_allclose(axes.T @ axes, np.eye(min(dim, 128)), atol=1e-4)
    first, second = ((sample @ half).var(axis=0).sum() for half in halves)
    assert abs(first - second) <= 1.1 and first + second > 0.99 * sample.var(axis=0).sum()


@pytest.mark.parametrize("device", ["cpu", "cpu:0"])
@given(seed=st.integers(0, 999), dim=st.integers(1, 70), k=st.integers(1, 60), offset=st.sampled_from([0, 30]))
def test_the_nearest_in_each_list_is_found_but_for_near_ties(device, seed, dim, k, offset):
    rng = np.random.default_rng(seed)
    points, centroids = (rng.standard_normal((count, dim), np.float32) + offset for count in (150, k))
    groups, lists = rng.integers(3, size=150), rng.integers(3, size=k)
    found = Centres(centroids).closest_in(points, group_by(groups, 3), group_by(lists, 3), device)
    distances = np.where(groups[:, None] == lists, cdist(points, centroids, "sqeuclidean"), np.inf)
    np.testing.assert_array_equal(found < 0, np.isinf(distances).all(axis=1))
    np.testing.assert_allclose(distances[np.arange(150), found], distances.min(axis=1), rtol=0.01, atol=2e-3)


def test_moments_can_be_added_in_parts_and_taken_out_again():
    points, total = np.random.default_rng(0).normal(100, 1, (50, 3)).astype(np.float32), Moments.empty(1, 3)
    total.add(np.zeros(50, np.int32), Moments.of_points(points))
    total.add(np.zeros(10, np.int32), Moments.of_points(points[40:])._replace(sizes=np.full(10, -1)))
    np.testing.assert_allclose(
        [*total.means[0], *total.scatters], [*points[:40].mean(0), 40 * points[:40].var(0).sum()], 1e-4
    )
