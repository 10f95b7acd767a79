"""The map: a disc for each cluster, placed beside its nearest clusters by t-SNE and then eased apart."""

from functools import partial

import numpy as np

from pairclust.compute import Pool, kernel
from pairclust.compute.jit import compiled
from pairclust.knn import Graph
from pairclust.knn.codes import decode
from pairclust.knn.graph import graph_of
from pairclust.settings import Search

MOST_MAPPED = 1500  # more discs cannot be told apart on a screen
_NEIGHBOURS = 15
_STEPS, _EARLY_STEPS = 400, 100
_FILLED = 0.3  # the share of the map that the discs cover
_SPREAD = np.array([[0.34], [0.19]], np.float32)  # across and down, as a screen is wider than high


def lay_out(codes: np.ndarray, sizes: np.ndarray, pool: Pool) -> np.ndarray:
    """x, y and radius for the first clusters, on a map of about unit area."""
    codes, sizes = codes[:MOST_MAPPED], sizes[:MOST_MAPPED]
    radii = np.cbrt(sizes)  # With area for size, one large person would leave the rest as dots.
    radii *= np.sqrt(_FILLED / np.pi / (radii**2).sum())
    points = _principal_plane(decode(codes))
    if len(codes) > 2:
        graph = graph_of(codes, _NEIGHBOURS, Search("exact"), pool)
        _descend(points, graph.ids, _affinities(graph))
    points -= points.mean(axis=1, keepdims=True)
    points *= _SPREAD / (points.std(axis=1, keepdims=True) + 1e-12)
    _ease_apart(points, 1.08 * radii)
    return np.c_[points.T, radii]


def _principal_plane(rows: np.ndarray) -> np.ndarray:
    """2 x N: a small start that keeps the broad structure, shaken so that no two points coincide."""
    rng = np.random.default_rng(0)
    plane = rng.standard_normal((len(rows), 2), np.float32)
    for _ in range(20):
        plane = np.linalg.qr(rows @ (rows.T @ plane))[0]
    start = rng.normal(0, 1e-4, (2, len(rows)))
    start[: plane.shape[1]] += 0.01 * np.sqrt(len(rows)) * plane.T
    return start.astype(np.float32)


def _affinities(graph: Graph) -> np.ndarray:
    """Weights that sum to 1, and fall off on the scale of each point's own list."""
    below = graph.similarities[:, :1] - graph.similarities
    weights = np.exp(-4 * below / (below[:, -1:] + 1e-6))
    return (weights / weights.sum(axis=1, keepdims=True) / len(weights)).astype(np.float32)


@partial(compiled, fastmath=True, error_model="numpy")
def _repel(x: np.ndarray, y: np.ndarray, push: np.ndarray) -> float:
    """Write each point's push from all others, and return the sum of the Student kernel over all pairs."""
    total, one = 0.0, np.float32(1)
    for point in range(len(x)):
        mass = along_x = along_y = np.float32(0)
        for other in range(len(x)):
            dx, dy = x[point] - x[other], y[point] - y[other]
            q = one / (one + dx * dx + dy * dy)
            mass, along_x, along_y = mass + q, along_x + q * q * dx, along_y + q * q * dy
        push[0, point], push[1, point] = along_x, along_y
        total += float(mass) - 1
    return total


def _descend(points: np.ndarray, neighbours: np.ndarray, weights: np.ndarray) -> None:
    force, velocity = np.empty_like(points), np.zeros_like(points)
    for step in range(_STEPS):
        exaggeration = 4.0 if step < _EARLY_STEPS else 1.0
        total = _repel(points[0], points[1], force)
        force *= 2 / total
        _attract(points, neighbours, exaggeration * weights, force)
        velocity = 0.8 * velocity + len(neighbours) / exaggeration / 2 * force
        points += velocity


@kernel
def _attract(points: np.ndarray, neighbours: np.ndarray, weights: np.ndarray, force: np.ndarray) -> None:
    for point in range(len(neighbours)):
        for place, other in enumerate(neighbours[point]):
            dx, dy = points[0, point] - points[0, other], points[1, point] - points[1, other]
            _part(force, point, other, dx, dy, -weights[point, place] / (1 + dx * dx + dy * dy))


@kernel
def _part(points: np.ndarray, point: int, other: int, dx: float, dy: float, share: float) -> None:
    points[0, point] += share * dx
    points[1, point] += share * dy
    points[0, other] -= share * dx
    points[1, other] -= share * dy


@kernel
def _ease_apart(points: np.ndarray, radii: np.ndarray) -> None:
    for _ in range(60):
        for point in range(len(radii)):
            for other in range(point):
                dx, dy = points[0, point] - points[0, other], points[1, point] - points[1, other]
                square, reach = dx * dx + dy * dy, radii[point] + radii[other]
                if 0 < square < reach * reach:
                    _part(points, point, other, dx, dy, 0.6 * (reach / np.sqrt(square) - 1))
