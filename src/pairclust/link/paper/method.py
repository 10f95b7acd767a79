"""The paper's training, and its Algorithm 1."""

from dataclasses import replace

import numpy as np

from pairclust.compute import Pool, spans
from pairclust.errors import InputError
from pairclust.knn import Graph
from pairclust.knn.codes import are_copies, encode
from pairclust.knn.density import first_denser_neighbour, rank_weighted_density
from pairclust.link.constraints import Photos, by_track, join
from pairclust.link.examples import Examples, Labelled, Trained
from pairclust.link.fit import Recipe, fit
from pairclust.link.model import Model
from pairclust.link.network import Layers, predict, random_layers, sigmoid
from pairclust.link.paper.features import face_features, pair_features
from pairclust.link.paper.mining import balanced_pairs, default_k
from pairclust.settings import Mining, Training

RECIPE = Recipe("sgd", epochs=60, batch_size=2048, learning_rate=0.01, weight_decay=5e-4)
HIDDEN = 256, 64
MIN_STEPS = 64  # an epoch; the batch shrinks on small sets to keep so many
VALIDATION_PAIRS = 100_000
# The paper's classifier sees two faces and nothing else. So each photo that two clusters share takes this from its
# logit, which leaves a collage or a mirror a chance, and siblings who are in many photos together none.
PHOTO_PENALTY = 9.0


def cluster(
    codes: np.ndarray, graph: Graph, model: Model, power: float, tracks: np.ndarray, photos: Photos | None, pool: Pool
) -> tuple[np.ndarray, np.ndarray]:
    """Algorithm 1: each face's cluster and confidence."""
    assert model.features and model.dim
    pairs = select_pairs(graph.ids, graph.similarities, power)
    logits = classify(face_features(codes, graph, model.features, pool), model.dim, model.layers, pairs, pool)
    # Copies of one embedding are one person, whatever a classifier that never saw such a pair makes of them.
    logits[are_copies(codes, pairs[:, 0], pairs[:, 1], graph.similarities[pairs[:, 0], 0])] = np.inf
    return connect(by_track(tracks), pairs, logits, photos)


def select_pairs(ids: np.ndarray, similarities: np.ndarray, power: float) -> np.ndarray:
    """Each face with its nearest denser neighbour, if it has one."""
    links = first_denser_neighbour(ids, rank_weighted_density(similarities, power))
    return np.column_stack([np.arange(len(links), dtype=np.int32), links])[links >= 0]


def connect(
    start: np.ndarray, pairs: np.ndarray, logits: np.ndarray, photos: Photos | None
) -> tuple[np.ndarray, np.ndarray]:
    """Labels, and confidence: the probability of a face's most probable link, and 1 if it is alone.

    Faces with one label in `start` stay together.
    """
    order = np.argsort(-logits, kind="stable")
    labels = join(start, start[pairs[order]], logits[order] / PHOTO_PENALTY, photos)

    confidence = (np.bincount(labels)[labels] == np.bincount(start)[start]).astype(np.float32)
    joined = labels[pairs[:, 0]] == labels[pairs[:, 1]]
    surest = np.zeros(len(start), np.float32)
    np.maximum.at(surest, start[pairs[joined]], sigmoid(logits[joined, None]))
    return labels, np.maximum(confidence, surest[start])


def classify(faces: tuple[np.ndarray, ...], dim: int, layers: Layers, pairs: np.ndarray, pool: Pool) -> np.ndarray:
    """The logit that each pair is one person."""
    logits, parts = np.empty(len(pairs), np.float32), spans(len(pairs), RECIPE.batch_size)
    return pool.fill(logits, _classify, (faces, dim, layers, pool.device), parts, "Classifying", pairs)


def _classify(faces: tuple[np.ndarray, ...], dim: int, layers: Layers, device: str, pairs: np.ndarray) -> np.ndarray:
    return predict(layers, pair_features(faces, dim, pairs, device), device)[:, 0]


def mine(people: Labelled, mining: Mining, pool: Pool) -> Examples:
    codes, rng = encode(people.embeddings, pool), np.random.default_rng(mining.seed)
    pairs, targets = balanced_pairs(codes, people.labels, _all_ids(people), mining.max_pairs, pool, rng)
    if not len(pairs):
        raise InputError("no face has another person among its neighbours. Label more people.")
    return Examples("paper", {"pairs": pairs, "targets": targets, "k": np.array(mining.k or default_k(people.labels))})


def train(people: Labelled, examples: Examples, validation: Labelled | None, training: Training, pool: Pool) -> Trained:
    pairs, targets, k = examples.arrays["pairs"], examples.arrays["targets"], int(examples.arrays["k"])
    dim, rng = people.embeddings.shape[1], np.random.default_rng(training.seed)
    faces = face_features(
        encode(people.embeddings, pool), people.graph.checked(len(people.labels), k), training.features, pool
    )

    def batch(numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        either_way = rng.permuted(pairs[numbers], axis=1)
        return pair_features(faces, dim, either_way, pool.here.device), targets[numbers], np.ones(1, np.float32)

    recipe = replace(RECIPE, batch_size=int(np.clip(len(pairs) // MIN_STEPS, 16, RECIPE.batch_size)))
    start = random_layers((2 * len(faces) * dim, *HIDDEN, 1), rng)
    layers, losses = fit(start, batch, len(pairs), recipe.overridden(training), pool, rng)
    model = Model("paper", layers, k, dim, training.features)
    return Trained(model, losses, _validate(model, validation, training, pool) if validation else {})


def _all_ids(people: Labelled) -> np.ndarray:
    return people.graph.checked(len(people.labels), people.graph.ids.shape[-1]).ids


def _validate(model: Model, people: Labelled, training: Training, pool: Pool) -> dict[str, float]:
    """The measures of the paper's Table 5, on balanced pairs."""
    codes, rng = encode(people.embeddings, pool), np.random.default_rng(training.seed)
    pairs, targets = balanced_pairs(codes, people.labels, _all_ids(people), VALIDATION_PAIRS, pool, rng)
    if not len(pairs):
        return {}
    faces = face_features(codes, people.graph.checked(len(codes), model.k), training.features, pool)
    said, same = classify(faces, people.embeddings.shape[1], model.layers, pairs, pool) > 0, targets[:, 0] > 0
    return {
        "pair_precision": float((said & same).sum() / max(int(said.sum()), 1)),
        "pair_recall": float(said[same].mean()),
        "pair_accuracy": float((said == same).mean()),
    }
