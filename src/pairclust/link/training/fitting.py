"""Fitting the relational method's networks to samples."""

import numpy as np

from pairclust.compute import Pool
from pairclust.link.fit import Recipe, fit
from pairclust.link.network import Layers, random_layers
from pairclust.link.relational.features import GLOBAL
from pairclust.link.training.rollouts import Samples

OUTPUT_WEIGHTS = 1, 0.3
GLOBAL_NOISE = 0.4  # exact global features would let the pair scorer recognise each episode


def fit_pairs(
    samples: Samples, start: Layers | tuple[int, ...], recipe: Recipe, pool: Pool, rng: np.random.Generator
) -> tuple[Layers, list[float]]:
    """`fit_network` for the pair scorer."""
    noise = np.zeros(samples.features.shape[1])
    noise[GLOBAL] = GLOBAL_NOISE
    return fit_network(samples, start, recipe, noise, pool, rng)


def fit_network(
    samples: Samples,
    start: Layers | tuple[int, ...],
    recipe: Recipe,
    noise: np.ndarray,
    pool: Pool,
    rng: np.random.Generator,
) -> tuple[Layers, list[float]]:
    """Fit given layers, or new ones of given hidden widths. `noise` is added to each feature, in its deviations.

    The optimiser sees standardised features, and the scaling is then folded into the first layer.
    """
    features, targets, weights = samples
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
