"""Training a model for any embedder from nothing, as the bundled one is."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from pairclust.compute import Pool
from pairclust.link.contingency import Contingency
from pairclust.link.fit import Recipe
from pairclust.link.model import Model
from pairclust.link.network import Layers
from pairclust.link.relational.edges import K
from pairclust.link.relational.scale import impostor_distance, shape_of
from pairclust.link.relational.shots import Parts, find_shots
from pairclust.link.training.episodes import Episode, blob, faithful, handful, varied
from pairclust.link.training.fitting import fit_network, fit_pairs
from pairclust.link.training.rollouts import Samples, gather, roll_out, searched
from pairclust.link.training.sources import Source, imagined, recast
from pairclust.progress import shown_by, track
from pairclust.settings import Search

# The shares of episodes from generated faces, from recast people, of one plain blob, of a small set, and unaugmented.
IMAGINED, RECAST, BLOB, HANDFUL, FAITHFUL = 0.3, 0.2, 0.02, 0.3, 0.15

# Episodes in each generation. A noisy oracle links the first, and the model of each generation links the next.
GENERATIONS = 100, 300, 700, 1200, 1700
PER_ROUND = 200
HIDDEN, RECIPE = (128, 64, 32), Recipe("adamw", epochs=10, batch_size=1024, learning_rate=4e-3, weight_decay=0.2)

SMALL_HIDDEN, SMALL_NOISE = (96, 48), 0.05  # of the scale estimator and the shot scorer
SCALE_SOURCES, SCALE_RECIPE = 700, Recipe("adamw", epochs=60, batch_size=256, learning_rate=5e-3, weight_decay=0.05)
SHOT_SOURCES, SHOT_RECIPE = 300, Recipe("adamw", epochs=10, batch_size=512, learning_rate=5e-3, weight_decay=0.05)
EPISODES_A_SOURCE, SMALL_EPISODE = 12, 1500
CROWD_COST = 3  # of taking strangers for one person, against the reverse
# Against folding two shots of one person, which does little harm: the cost of leaving a shot in pieces, and that of
# folding two people into one shot, which nothing undoes.
UNFOLDED_COST, MIXED_SHOT_COST = 2, 40


def pretrain(sources: Sequence[Source], effort: float, pool: Pool, rng: np.random.Generator) -> Model:
    """`effort` scales the number of episodes, and with it the time."""
    scale = _fit_small(_scale_samples, sources, int(SCALE_SOURCES * effort) + 1, SCALE_RECIPE, pool, rng)
    shots = _fit_small(partial(_shot_samples, scale), sources, int(SHOT_SOURCES * effort) + 1, SHOT_RECIPE, pool, rng)
    return _with_pair_scorer(Model("relational", (), K, scale=scale, shots=shots), sources, effort, pool, rng)


def _with_pair_scorer(
    model: Model, sources: Sequence[Source], effort: float, pool: Pool, rng: np.random.Generator
) -> Model:
    samples: list[Samples] = []
    for generation, episodes in enumerate(GENERATIONS):
        samples = samples[generation == 2 :]  # the oracle's states are of no more use
        count = int(episodes * effort) + 2
        samples.append(gather(roll_out(lambda rng: _episode(sources, rng), count, model, PER_ROUND, pool, rng)))
        recipe = RECIPE if generation == len(GENERATIONS) - 1 else replace(RECIPE, epochs=4)
        model = replace(model, layers=fit_pairs(gather(samples), HIDDEN, recipe, pool, rng)[0])
    return model


def _episode(sources: Sequence[Source], rng: np.random.Generator) -> Episode:
    if rng.random() < BLOB:
        return blob(rng)
    source = _pick(sources, rng)
    make = (handful, faithful, varied)[rng.choice(3, p=[HANDFUL, FAITHFUL, 1 - HANDFUL - FAITHFUL])]
    return make(source, rng)


def _pick(sources: Sequence[Source], rng: np.random.Generator) -> Source:
    if rng.random() < IMAGINED:
        return imagined(rng)
    source = sources[int(rng.integers(len(sources)))]
    return recast(source, rng) if rng.random() < RECAST else source


def _fit_small(
    draw: Callable[[Source, np.random.Generator], list[Samples]],
    sources: Sequence[Source],
    count: int,
    recipe: Recipe,
    pool: Pool,
    rng: np.random.Generator,
) -> Layers:
    def one(rng: np.random.Generator) -> Samples:
        source = _pick(sources, rng)
        with shown_by(None):
            return gather(part for _ in range(EPISODES_A_SOURCE) for part in draw(source, rng))

    samples = gather(track(pool.map(one, (), ((child,) for child in rng.spawn(count)), count), "Measuring", count))
    return fit_network(samples, SMALL_HIDDEN, recipe, np.full(samples.features.shape[1], SMALL_NOISE), pool, rng)[0]


def _scale_samples(source: Source, rng: np.random.Generator) -> list[Samples]:
    episodes = [blob(rng) if rng.random() < BLOB else varied(source, rng, small_share=0.6, largest=SMALL_EPISODE)]
    samples = []
    for episode in (*episodes, handful(source, rng), handful(source, rng)):
        codes, graph = searched(episode)
        mean, features = shape_of(codes, graph.similarities)
        share = mean / max(episode.impostor, mean)
        weight = CROWD_COST if share > 0.8 else 1
        samples.append(Samples(features[None], np.full((1, 1), share, np.float32), np.full(1, weight, np.float32)))
    return samples


def _shot_samples(scale: Layers, source: Source, rng: np.random.Generator) -> list[Samples]:
    """Fold an episode by its true shots, with some hesitation, and keep a sample of the pairs that come up."""
    episode, samples = blob(rng) if rng.random() < BLOB else varied(source, rng, largest=SMALL_EPISODE), []

    def scorer(parts: Parts, places: np.ndarray) -> np.ndarray:
        ends, sizes = parts.ends(places), parts.groups.sizes
        tables = (Contingency(parts.groups.labels, truth) for truth in (episode.shots, episode.labels))
        shot, person = (table.overlap(table, ends) / sizes[ends].prod(axis=1) for table in tables)
        weights = np.where(person < 0.5, MIXED_SHOT_COST, 1 + (UNFOLDED_COST - 1) * shot)
        weights *= np.sqrt(sizes[ends].min(axis=1))
        chance = np.minimum(weights * PER_ROUND / max(weights.sum(), 1), 1)
        kept = np.flatnonzero(rng.random(len(chance)) < chance)
        weights = weights[kept] / chance[kept] / np.sqrt(len(episode.labels))
        samples.append(Samples(parts.features(places[kept]), shot[kept, None].astype("f4"), weights.astype("f4")))
        return 4 * shot - 2.5 + rng.normal(0, 1, len(shot))

    codes, graph = searched(episode)
    impostor, no_tracks = impostor_distance(codes, graph.similarities, scale), np.full(len(codes), -1)
    find_shots(codes, graph, impostor, no_tracks, None, scorer, Search(), Pool())
    return samples
