"""Fine-tuning on a user's labels: the bundled model, tuned to their embedder and their cluster sizes."""

from dataclasses import replace
from functools import partial

import numpy as np

from pairclust.compute import Pool
from pairclust.errors import InputError
from pairclust.knn.codes import encode
from pairclust.knn.graph import graph_of
from pairclust.link.examples import Examples, Labelled, Trained
from pairclust.link.fit import Recipe
from pairclust.link.model import Model, bundled_model
from pairclust.link.network import Layers
from pairclust.link.offset import find_offset, without
from pairclust.link.relational.method import cluster, prepare
from pairclust.link.relational.pairs import Nodes
from pairclust.link.training.episodes import Episode, faithful, varied
from pairclust.link.training.fitting import fit_pairs
from pairclust.link.training.rollouts import Samples, as_whole, gather, roll_out
from pairclust.link.training.sources import Source
from pairclust.metrics import evaluate
from pairclust.settings import Mining, Search, Training

RECIPE = Recipe("adamw", epochs=4, batch_size=512, learning_rate=4e-4, weight_decay=0.0)
BLEND = 0.75  # of the way to the tuned weights, which does better on new people than the whole way
# Over the root of the number of validation people, the loss in their mean score that is put down to chance. Tuning
# nearly always helps, and a few people often show otherwise.
CHANCE = 0.02
SCORES = "pairwise_f", "bcubed_f"
EPISODES, FEWEST_EPISODES, FACES_AN_EPISODE = (
    50,
    12,
    50,
)  # more episodes of a small set would only show the same faces again
PER_ROUND = 200
FAITHFUL_SHARE = 0.6  # the other episodes keep the model from forgetting sets unlike the user's


def mine(people: Labelled, mining: Mining, pool: Pool) -> Examples:
    """Samples of the states that the bundled model reaches."""
    samples = _samples(people, bundled_model(), 2 * mining.max_pairs, pool, np.random.default_rng(mining.seed))
    return Examples("relational", samples._asdict())


def train(people: Labelled, examples: Examples, validation: Labelled | None, training: Training, pool: Pool) -> Trained:
    """Tune on `examples`, mine again with the result, and tune on both. Keeps the bundled model if that harms."""
    bundled, recipe, rng = bundled_model(), RECIPE.overridden(training), np.random.default_rng([training.seed, 1])
    if not validation:  # nothing could show that a tuned model is better
        return Trained(bundled, [], {})
    samples = Samples(**examples.arrays)
    layers, _ = fit_pairs(samples, bundled.layers, recipe, pool, rng)
    samples = gather([samples, _samples(people, replace(bundled, layers=layers), len(samples.weights), pool, rng)])
    layers, losses = fit_pairs(samples, bundled.layers, recipe, pool, rng)

    faces, models = _prepared(validation, bundled, pool), (bundled, _blend(bundled, layers, BLEND))
    before, after = (evaluate(validation.labels, cluster(faces, model, pool)[0]) for model in models)
    harms = np.mean([before[name] - after[name] for name in SCORES]) > CHANCE / np.sqrt(before["people"])
    model, result = (bundled, before) if harms else (models[1], after)
    scores = {name: result[name] for name in SCORES} | {f"bundled_{name}": before[name] for name in SCORES}
    return Trained(model, losses, scores)


def _blend(model: Model, tuned: Layers, share: float) -> Model:
    """`model`, with its weights moved a `share` of the way to `tuned`."""
    layers = tuple(
        (w + share * (v - w), b + share * (c - b)) for (w, b), (v, c) in zip(model.layers, tuned, strict=True)
    )
    return replace(model, layers=layers)


def _prepared(people: Labelled, model: Model, pool: Pool) -> Nodes:
    codes, graph = encode(people.embeddings, pool), people.graph.checked(len(people.labels), model.k)
    if offset := find_offset(codes):
        codes = without(offset, codes, pool)
        graph = graph_of(codes, model.k, Search(), pool)
    return prepare(codes, graph, np.full(len(codes), -1), None, model, Search(), pool)


def _samples(people: Labelled, model: Model, most: int, pool: Pool, rng: np.random.Generator) -> Samples:
    """From the whole set, which alone shows how crowded it is, and from episodes made of it."""
    per_round = int(np.clip(len(people.labels) // 10, PER_ROUND, EPISODES * PER_ROUND))
    whole = as_whole(_prepared(people, model, pool), people.labels, model, per_round, pool, rng)
    count = min(max(len(people.labels) // FACES_AN_EPISODE, FEWEST_EPISODES), EPISODES)
    source = Source(people.embeddings, people.labels, np.arange(len(people.labels)))
    episodes = roll_out(partial(_episode, source), count, model, PER_ROUND, pool, rng)
    if not any(len(part.weights) for part in whole):
        raise InputError("the labelled faces are all copies of one embedding. Label different photos.")
    samples = gather(whole + episodes)
    kept = np.sort(rng.permutation(len(samples.weights))[:most])
    return Samples(*(array[kept] for array in samples))


def _episode(source: Source, rng: np.random.Generator) -> Episode:
    return faithful(source, rng, lone_share=0) if rng.random() < FAITHFUL_SHARE else varied(source, rng)
