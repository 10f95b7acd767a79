"""Fitting the relational classifier to lessons from many worlds."""

from collections.abc import Callable

import numpy as np

from pairclust.compute import Pool
from pairclust.knn import Graph
from pairclust.knn.codes import encode
from pairclust.knn.graph import graph_of
from pairclust.link.fit import Recipe, fit
from pairclust.link.model import Model
from pairclust.link.network import Layers, random_layers
from pairclust.link.relational.edges import K
from pairclust.link.relational.features import SCENE_FEATURES
from pairclust.link.relational.lessons import Lessons, lessons_from
from pairclust.link.relational.method import prepare
from pairclust.link.relational.worlds import World
from pairclust.progress import shown_by, track
from pairclust.settings import Search

OUTPUT_WEIGHTS = 1, 0.3
SCENE_NOISE = 0.3


def searched(world: World) -> tuple[np.ndarray, Graph]:
    codes = encode(world.embeddings, Pool())
    return codes, graph_of(codes, K, Search(), Pool())


def visit(
    make: Callable[[np.random.Generator], World],
    count: int,
    model: Model,
    per_round: int,
    pool: Pool,
    rng: np.random.Generator,
) -> list[Lessons]:
    """Lessons from clustering `count` worlds with `model`, one world a thread."""

    def one(rng: np.random.Generator) -> list[Lessons]:
        with shown_by(None):
            world = make(rng)
            faces = prepare(*searched(world), model.gauge, Search(), Pool())
            return lessons_from(faces, world.labels, model.layers, per_round, Pool(), rng)

    visits = pool.here.map(one, (), ((child,) for child in rng.spawn(count)), count)
    return [lesson for lessons in track(visits, "Mining", count) for lesson in lessons]


def teach_pairs(
    lessons: Lessons, start: Layers | tuple[int, ...], recipe: Recipe, pool: Pool, rng: np.random.Generator
) -> tuple[Layers, list[float]]:
    """`teach` for the pair classifier. Exact set-wide features would let it recognise each world."""
    noise = np.r_[np.zeros(lessons.features.shape[1] - SCENE_FEATURES), np.full(SCENE_FEATURES, SCENE_NOISE)]
    return teach(lessons, start, recipe, noise, pool, rng)


def teach(
    lessons: Lessons,
    start: Layers | tuple[int, ...],
    recipe: Recipe,
    noise: np.ndarray,
    pool: Pool,
    rng: np.random.Generator,
) -> tuple[Layers, list[float]]:
    """Fit given layers, or new ones of given hidden widths. `noise` is added to each feature, in its deviations.

    The optimiser sees standardised features, and the scaling is then folded into the first layer.
    """
    features, targets, weights = lessons
    mean, deviation = features.mean(axis=0, dtype=float).astype("f4"), features[::7].std(axis=0) + np.float32(0.1)
    weights = (weights / weights.mean())[:, None] * np.array(OUTPUT_WEIGHTS, np.float32)[: targets.shape[1]]
    noisy = np.flatnonzero(noise)

    def batch(numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        standard = (features.take(numbers, axis=0) - mean) / deviation
        standard[:, noisy] += noise[noisy] * rng.standard_normal((len(numbers), len(noisy)), np.float32)
        return standard, targets[numbers], weights[numbers]

    if isinstance(start[0], int):
        layers = random_layers((features.shape[1], *start, targets.shape[1]), rng)
    else:
        layers = ((start[0][0] * deviation[:, None], start[0][1] + mean @ start[0][0]), *start[1:])
    ((first, biases), *rest), losses = fit(layers, batch, len(features), recipe, pool, rng)
    first = first / deviation[:, None]
    return ((first, biases - mean @ first), *rest), losses
