"""Training a model for any embedder from nothing, as the bundled one is."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pairclust.compute import Pool
from pairclust.link.fit import Recipe
from pairclust.link.model import Model
from pairclust.link.network import Layers
from pairclust.link.relational.edges import K
from pairclust.link.relational.gauge import shape_of
from pairclust.link.relational.lessons import Lessons, gather
from pairclust.link.relational.sources import Source, imagined, recast
from pairclust.link.relational.teaching import searched, teach, teach_pairs, visit
from pairclust.link.relational.worlds import World, blob, faithful, varied
from pairclust.progress import shown_by, track

# Worlds in each generation. A noisy oracle clusters the first, and the model of each generation clusters the next.
GENERATIONS = 100, 300, 700, 1200, 1700
PER_ROUND = 130
BLOB_SHARE = 0.025
HIDDEN, RECIPE = (128, 64, 32), Recipe("adamw", epochs=8, batch_size=1024, learning_rate=4e-3, weight_decay=0.2)
GAUGE_SOURCES, GAUGE_WORLDS = 1200, 12
GAUGE_HIDDEN, GAUGE_RECIPE = (
    (96, 48),
    Recipe("adamw", epochs=100, batch_size=256, learning_rate=5e-3, weight_decay=0.05),
)


def pretrain(sources: Sequence[Source], effort: float, pool: Pool, rng: np.random.Generator) -> Model:
    """`effort` scales the number of worlds, and with it the time."""

    def world(rng: np.random.Generator) -> World:
        if rng.random() < BLOB_SHARE:
            return blob(rng)
        source = _pick(sources, 0.38, rng)
        return faithful(source, rng) if rng.random() < 0.08 else varied(source, rng)

    model = Model("relational", (), K, gauge=_train_gauge(sources, int(GAUGE_SOURCES * effort) + 1, pool, rng))
    lessons: list[Lessons] = []
    for generation, worlds in enumerate(GENERATIONS):
        lessons = lessons[generation == 2 :]  # the oracle's states are of no more use
        lessons.append(gather(visit(world, int(worlds * effort) + 2, model, PER_ROUND, pool, rng)))
        recipe = RECIPE if generation == len(GENERATIONS) - 1 else replace(RECIPE, epochs=4)
        model = replace(model, layers=teach_pairs(gather(lessons), HIDDEN, recipe, pool, rng)[0])
    return model


def _pick(sources: Sequence[Source], imagined_share: float, rng: np.random.Generator) -> Source:
    if rng.random() < imagined_share:
        return imagined(rng)
    source = sources[int(rng.integers(len(sources)))]
    return recast(source, rng) if rng.random() < 0.25 else source


def _train_gauge(sources: Sequence[Source], count: int, pool: Pool, rng: np.random.Generator) -> Layers:
    def measure(rng: np.random.Generator) -> Lessons:
        source, features, shares = _pick(sources, 0.3, rng), [], []
        with shown_by(None):
            for _ in range(GAUGE_WORLDS):
                world = blob(rng) if rng.random() < BLOB_SHARE else varied(source, rng, small_share=0.65, largest=2000)
                codes, graph = searched(world)
                mean, shape = shape_of(codes, graph.similarities)
                features.append(shape)
                shares.append(mean / max(world.strangers, mean))
        targets = np.array(shares, np.float32)
        # Taking strangers for one person is the worse mistake.
        return Lessons(np.array(features), targets[:, None], np.where(targets > 0.8, 3, 1).astype(np.float32))

    lessons = gather(track(pool.map(measure, (), ((child,) for child in rng.spawn(count)), count), "Measuring", count))
    return teach(lessons, GAUGE_HIDDEN, GAUGE_RECIPE, np.full(lessons.features.shape[1], 0.05), pool, rng)[0]
