"""Generated face embeddings, for the demo, the benchmarks and the bundled model's training."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Population:
    """How people and their photos vary. Lengths are relative to what sets one person apart."""

    rank: float = 0.3  # the share of the dimensions that carry most of the variance
    kinship: float = 0.45  # of what look-alikes share
    drift: float = 0.5  # of a look: an age, a pose, a pair of glasses
    noise: float = 0.6  # of a typical photo
    unevenness: float = 0.35  # the deviation of a photo's log noise
    size_spread: float = 0.6  # the deviation of a person's log share of the photos


def generate(
    faces: int, people: int, dim: int = 128, seed: int = 0, population: Population = Population()
) -> tuple[np.ndarray, np.ndarray]:
    """Unit embeddings (faces x dim, float32) and their labels. Everyone appears at least once if there is room."""
    rng = np.random.default_rng(seed)
    variances = 1 / (1 + (np.arange(dim) / (population.rank * dim)) ** 3)
    axes = (np.sqrt(variances / variances.sum())[:, None] * np.linalg.qr(rng.normal(size=(dim, dim)))[0]).astype("f4")

    def draw(count: int) -> np.ndarray:
        return rng.standard_normal((count, dim), np.float32)

    def pick(count: int, times: int) -> np.ndarray:
        return draw(count)[rng.integers(count, size=times)]

    centres = draw(people) + population.kinship * (0.7 * pick(8, people) + 0.7 * pick(people // 8 + 1, people))
    shares = rng.lognormal(0, population.size_spread, people)
    extra = rng.choice(people, max(faces - people, 0), p=shares / shares.sum())
    labels = rng.permutation(np.r_[np.arange(min(people, faces)), extra]).astype(np.int32)
    looks = 1 + rng.poisson(np.log1p(np.bincount(labels, minlength=people)) / 2)
    lengths = population.drift * rng.lognormal(0, 0.35, (looks.sum(), 1)).astype(np.float32)
    centres = np.repeat(centres, looks, axis=0) + lengths * (0.9 * draw(looks.sum()) + 0.4 * pick(6, looks.sum()))
    first, care, blur = np.cumsum(looks) - looks, rng.normal(0, 0.15, people), draw(3)

    embeddings = np.empty((faces, dim), np.float32)
    for start in range(0, faces, 2**15):
        who = labels[start : start + 2**15]
        look = first[who] + np.minimum(rng.geometric(0.5, len(who)), looks[who]) - 1
        noise = population.noise * rng.lognormal(care[who], population.unevenness)[:, None].astype(np.float32)
        # The worst photos look like each other, whoever is in them.
        junk = 0.4 * (noise - 1.5 * population.noise).clip(min=0) * blur[rng.integers(3, size=len(who))]
        rows = (centres[look] + noise * draw(len(who)) + junk) @ axes
        embeddings[start : start + len(who)] = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    return embeddings, labels
