"""Generated face embeddings, for the demo, the benchmarks and the bundled model's training."""

from dataclasses import dataclass

import numpy as np

BLOCK = 2**15
MOST_CROWDED = 0.55  # no kindred's people lie closer together than this share of the usual


@dataclass(frozen=True)
class Population:
    """How people and their photos vary. Lengths are relative to what sets one person apart."""

    rank: float = 0.3  # the share of the dimensions that carry most of the variance
    kinship: float = 0.35  # length of what a kindred shares; each person is in a broad, a middling and a small one
    divide: float = 0.2  # length of what each half of everyone shares, as the sexes do
    twins: float = 0.02  # the share of people who have a close look-alike
    crowding: float = 0.1  # deviation of the log of how far a kindred's people lie apart
    squeeze: float = 0.5  # the power to which one person's photos are crowded along with that
    drift: float = 0.45  # length of a look: an age, a pose, a pair of glasses
    fashion: float = 0.2  # length of what looks share across people, as masks and profiles do
    noise: float = 0.55  # length of what is a photo's own
    sway: float = 0.25  # length of a photo's place along three directions of its person's own
    unevenness: float = 0.3  # deviation of the log noise among a person's photos
    care: float = 0.1  # and among people
    repeats: float = 0.05  # the share of photos taken just after another
    size_spread: float = 0.6  # deviation of a person's log share of the photos


def generate(
    faces: int, people: int, dim: int = 128, seed: int = 0, population: Population = Population()
) -> tuple[np.ndarray, np.ndarray]:
    """Unit embeddings (faces x dim, float32) and their labels. Everyone appears at least once if there is room."""
    rng, p = np.random.default_rng(seed), population
    variances = 1 / (1 + (np.arange(dim) / (p.rank * dim)) ** 3)
    axes = (np.sqrt(variances / variances.sum())[:, None] * np.linalg.qr(rng.normal(size=(dim, dim)))[0]).astype("f4")

    def draw(count: int) -> np.ndarray:
        return rng.standard_normal((count, dim), np.float32)

    def lengths(count: int, typical: float, deviation: float) -> np.ndarray:
        return (typical * rng.lognormal(0, deviation, (count, 1))).astype(np.float32)

    def deal(count: int, among: int, deviation: float) -> np.ndarray:
        shares = rng.lognormal(0, deviation, among)
        return rng.choice(among, count, p=shares / shares.sum())

    room, kindred = lengths(people, 1, p.crowding / 2), np.arange(people)
    centres, left = draw(people) * room, np.ones((people, 1), np.float32)
    for count in people // 5 + 1, int(people**0.5) + 4, 6:
        kindred = deal(int(kindred.max()) + 1, count, 0.8)[kindred]
        # An embedder tells some kindreds' people apart less well, and sets those kindreds far from the rest.
        least = np.zeros((count, 1), np.float32)
        np.maximum.at(least, kindred, MOST_CROWDED / left)
        apart = lengths(count, 1, p.crowding).clip(least, 1)
        centres = apart[kindred] * centres + (draw(count) * lengths(count, p.kinship, 0.3) / apart)[kindred]
        left *= apart[kindred]
    room *= left**p.squeeze
    twins = rng.permutation(people)[: 2 * int(p.twins * people / 2)].reshape(2, -1)
    centres[twins[0]] += (centres[twins[1]] - centres[twins[0]]) * rng.uniform(0.3, 0.8, (twins.shape[1], 1))
    centres += p.divide * draw(2)[kindred % 2]
    centres /= (
        np.sqrt(np.mean(centres**2)) * np.sqrt(np.mean(centres**2, axis=1, keepdims=True) / np.mean(centres**2)) ** 0.7
    )

    owners = np.sort(np.r_[np.arange(min(people, faces)), deal(max(faces - people, 0), people, p.size_spread)])
    looks = 1 + rng.poisson(np.log1p(np.bincount(owners, minlength=people)) / 2)
    first, total = np.cumsum(looks) - looks, int(looks.sum())
    fashions = draw(4)[rng.integers(4, size=total)] * lengths(total, p.fashion, 0.3)
    fashions[first] = 0
    care, blur, sways = room / room.mean() * lengths(people, 1, p.care), draw(3), draw(1009) / 3**0.5
    changes = draw(total) * lengths(total, p.drift, 0.25) + fashions
    centres = np.repeat(centres, looks, axis=0) + np.repeat(care, looks, axis=0) * changes

    embeddings, order = np.empty((faces, dim), np.float32), rng.permutation(faces)
    for start in range(0, faces, BLOCK):
        who = owners[start : start + BLOCK]
        count, noise = len(who), care[who] * lengths(len(who), p.noise, p.unevenness)
        rows = centres[first[who] + np.minimum(rng.geometric(0.5, count), looks[who]) - 1] + noise * draw(count)
        for direction in range(3):
            rows += (
                p.sway * care[who] * rng.standard_normal((count, 1), np.float32) * sways[(3 * who + direction) % 1009]
            )
        # The worst photos look like each other, whoever is in them.
        rows += 0.5 * (noise - 1.4 * p.noise).clip(min=0) * blur[rng.integers(3, size=count)]
        again = 1 + np.flatnonzero((who[1:] == who[:-1]) & (rng.random(count - 1) < p.repeats))
        rows[again] = rows[again - 1] + draw(len(again)) * lengths(len(again), 0.6 * p.noise, 0.4)
        rows = rows @ axes
        embeddings[order[start : start + count]] = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    return embeddings, owners[np.argsort(order)].astype(np.int32)
