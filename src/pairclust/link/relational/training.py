"""Training on a user's labels: the bundled model, tuned to their embedder and their cluster sizes."""

from dataclasses import replace
from functools import partial

import numpy as np

from pairclust.compute import Pool
from pairclust.errors import InputError
from pairclust.knn.codes import encode
from pairclust.link.examples import Examples, Labelled, Trained
from pairclust.link.fit import Recipe
from pairclust.link.model import Model, bundled_model
from pairclust.link.network import Layers
from pairclust.link.relational.lessons import Lessons, gather, lessons_from
from pairclust.link.relational.method import Prepared, cluster, prepare
from pairclust.link.relational.sources import Source
from pairclust.link.relational.teaching import teach_pairs, visit
from pairclust.link.relational.worlds import World, faithful, varied
from pairclust.metrics import evaluate
from pairclust.settings import Mining, Search, Training

RECIPE = Recipe("adamw", epochs=4, batch_size=512, learning_rate=4e-4, weight_decay=0.0)
BLEND = 0.75  # of the way to the tuned weights, which does better on new people than the whole way
# Over the root of the number of validation people, the loss in their mean score that is put down to chance. Tuning
# nearly always helps, and a few people often show otherwise.
CHANCE = 0.02
SCORES = "pairwise_f", "bcubed_f"
WORLDS, FEWEST_WORLDS, FACES_A_WORLD = 50, 12, 50  # more worlds of a small set would only show the same faces again
PER_ROUND = 200
FAITHFUL_SHARE = 0.6  # the other worlds keep the model from forgetting sets unlike the user's


def mine(people: Labelled, mining: Mining, pool: Pool) -> Examples:
    """Lessons from the states that the bundled model reaches."""
    lessons = _lessons(people, bundled_model(), 2 * mining.max_pairs, pool, np.random.default_rng(mining.seed))
    return Examples("relational", lessons._asdict())


def train(people: Labelled, examples: Examples, validation: Labelled | None, training: Training, pool: Pool) -> Trained:
    """Tune on `examples`, mine again with the result, and tune on both. Keeps the bundled model if that harms."""
    bundled, recipe, rng = bundled_model(), RECIPE.overridden(training), np.random.default_rng([training.seed, 1])
    if not validation:  # nothing could show that a tuned model is better
        return Trained(bundled, [], {})
    lessons = Lessons(**examples.arrays)
    layers, _ = teach_pairs(lessons, bundled.layers, recipe, pool, rng)
    lessons = gather([lessons, _lessons(people, replace(bundled, layers=layers), len(lessons.weights), pool, rng)])
    layers, losses = teach_pairs(lessons, bundled.layers, recipe, pool, rng)

    faces, models = _prepared(validation, bundled, pool), (bundled, _blend(bundled, layers, BLEND))
    before, after = (evaluate(validation.labels, cluster(faces, model, None, pool)[0]) for model in models)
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


def _prepared(people: Labelled, model: Model, pool: Pool) -> Prepared:
    graph = people.graph.checked(len(people.labels), model.k)
    return prepare(encode(people.embeddings, pool), graph, model.gauge, Search(), pool)


def _lessons(people: Labelled, model: Model, most: int, pool: Pool, rng: np.random.Generator) -> Lessons:
    """From the whole set, which alone shows how crowded it is, and from worlds made of it."""
    per_round = int(np.clip(len(people.labels) // 10, PER_ROUND, WORLDS * PER_ROUND))
    whole = lessons_from(_prepared(people, model, pool), people.labels, model.layers, per_round, pool, rng)
    count = min(max(len(people.labels) // FACES_A_WORLD, FEWEST_WORLDS), WORLDS)
    worlds = visit(partial(_world, Source(people.embeddings, people.labels)), count, model, PER_ROUND, pool, rng)
    if not any(len(lesson.weights) for lesson in whole):
        raise InputError("the labelled faces are all copies of one embedding. Label different photos.")
    lessons = gather(whole + worlds)
    kept = np.sort(rng.permutation(len(lessons.weights))[:most])
    return Lessons(*(array[kept] for array in lessons))


def _world(source: Source, rng: np.random.Generator) -> World:
    return faithful(source, rng) if rng.random() < FAITHFUL_SHARE else varied(source, rng)
