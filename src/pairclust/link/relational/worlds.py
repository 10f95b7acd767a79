"""Many different sets to cluster, made from one labelled set.

A classifier that meets few sets learns to recognise each, and its usual cluster size. These vary the number of people,
the sizes of their clusters, the share of strangers, and the embedder.
"""

from typing import NamedTuple

import numpy as np

from pairclust.knn.cells import Cells, group_by, renumber
from pairclust.synthetic import Population, generate

LARGEST = 7000
STRANGERS = 48


class Source(NamedTuple):
    embeddings: np.ndarray
    labels: np.ndarray  # from 0 with none skipped; -1 where unknown

    @property
    def people(self) -> Cells:
        return group_by(self.labels, int(self.labels.max()) + 1)


class World(NamedTuple):
    embeddings: np.ndarray
    labels: np.ndarray
    strangers: float  # the true mean distance between different people


def faithful(source: Source, rng: np.random.Generator) -> World:
    """Some of the people, as they are."""
    sizes = source.people.sizes
    return _draw(source, sizes * (rng.random(len(sizes)) < rng.uniform(0.5, 1)), LARGEST, False, rng)


def varied(source: Source, rng: np.random.Generator, small_share: float = 0.3, largest: int = LARGEST) -> World:
    """A crowd, or in `small_share` of the cases a family or nothing but strangers, often under another embedder."""
    law = _crowd if rng.random() > small_share else _family if rng.random() < 0.6 else _strangers
    return _draw(source, law(source.people.sizes, rng), round(_log_uniform(largest / 4, largest, rng)), True, rng)


def _draw(source: Source, keep: np.ndarray, largest: int, disguised: bool, rng: np.random.Generator) -> World:
    """`keep` faces of each person, for as many people as fit."""
    people, order = source.people, rng.permutation(len(keep))
    keep[order[0]] = max(keep[order[0]], 2 - keep[order[1:]].sum())
    keep[order[np.cumsum(keep[order]) - keep[order] >= largest]] = 0
    owners = source.labels[people.members]
    shuffled = people.members[np.argsort(owners + rng.random(len(owners)))]
    chosen = rng.permutation(shuffled[people.places < np.minimum(keep, largest)[owners]])
    if len(chosen) < 2:
        chosen = people.members[:2]
    strangers = shuffled[people.starts[order[:STRANGERS]]]
    faces, labels = _unit(source.embeddings[np.r_[chosen, strangers]]), renumber(source.labels[chosen])
    if disguised:
        # Strangers who share a large mean look just like one person, unless there are clusters, or many faces.
        shift = (keep > 1).sum() >= 8 or ((keep > 0).sum() >= 200 and rng.random() < 0.5)
        faces = _disguise(faces, len(strangers), shift, rng)
    faces, others = faces[: len(chosen)], faces[len(chosen) :]
    distance = float(np.mean((1 - others @ others.T)[np.triu_indices(len(others), 1)]))
    if disguised and rng.random() < 0.12:
        faces, labels = _add_frames(faces, labels, distance, rng)
    return World(faces, labels, distance)


def _log_uniform(low: float, high: float, rng: np.random.Generator) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _unit(rows: np.ndarray) -> np.ndarray:
    rows = rows.astype(np.float32)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def _crowd(sizes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """How many faces each person keeps: all, a like share, a long tail, or at most so many; some only one."""
    keep = [
        sizes.copy(),
        rng.binomial(sizes, _log_uniform(0.05, 1, rng)),
        np.round(sizes ** (rng.random(len(sizes)) ** _log_uniform(0.4, 4, rng))).astype(int),
        np.minimum(sizes, round(_log_uniform(2, 60, rng))),
    ][rng.choice(4, p=[0.35, 0.2, 0.3, 0.15])]
    if rng.random() < 0.3:
        keep[rng.random(len(sizes)) < rng.uniform(0, 0.8)] = 1
    if rng.random() < 0.25 and (keep > 2).sum() > 15:
        keep[keep < rng.choice(keep[keep > 2]).clip(max=10)] = 0
    return keep * (rng.random(len(sizes)) < (1 if rng.random() < 0.6 else _log_uniform(0.03, 1, rng)))


def _family(sizes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One person or a few, with or without passers-by."""
    count = min(rng.choice([1, 1, 1, 2, 2, 3, 4, 6, 9]), len(sizes))
    keep = (rng.random(len(sizes)) < (_log_uniform(1, 300, rng) / len(sizes) if rng.random() < 0.4 else 0)).astype(int)
    family = rng.choice(len(sizes), count, replace=False, p=sizes**1.5 / (sizes**1.5).sum())
    keep[family] = sizes[family] if rng.random() < 0.6 else np.ceil(sizes[family] ** rng.uniform(0.2, 1, count))
    return keep


def _strangers(sizes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return (
        rng.random(len(sizes)) < _log_uniform(2, 4 * len(sizes) if rng.random() < 0.7 else 30, rng) / len(sizes)
    ).astype(int)


def _disguise(faces: np.ndarray, strangers: int, shift: bool, rng: np.random.Generator) -> np.ndarray:
    """The same faces as another embedder might see them. The last rows are strangers, who show the population."""
    count, dim = faces.shape

    def spread() -> float:
        return np.sqrt(faces[-strangers:].var(axis=0).sum())

    if strangers == STRANGERS and rng.random() < 0.2:
        faces = _unit(faces - rng.uniform(0.7, 1) * faces[-strangers:].mean(axis=0))
    if rng.random() < 0.25:
        faces = _unit(faces @ rng.standard_normal((dim, round(_log_uniform(24, 256, rng))), np.float32))
    if rng.random() < 0.2:  # noise in directions of its own, as a wider embedding has
        lengths = spread() * rng.uniform(0.01, 0.07) * rng.lognormal(0, 0.2, (count, 1))
        faces = _unit(np.hstack([faces, lengths * rng.standard_normal((count, 96), np.float32)]))
    if rng.random() < 0.3:  # a mean that all faces share
        lengths = (
            spread() * _log_uniform(0.2, 3 if shift else 0.5, rng) * rng.lognormal(0, rng.uniform(0, 0.08), (count, 1))
        )
        faces = _unit(np.hstack([faces, lengths]))
    return faces


def _add_frames(
    faces: np.ndarray, labels: np.ndarray, unit: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Add bursts of frames: long ones of a few faces, or short ones of many."""
    length = round(_log_uniform(1, 150, rng))
    rows = np.repeat(
        rng.choice(len(faces), min(len(faces), int(rng.integers(1, 2 + 400 // length))), replace=False), length
    )
    distances = unit * _log_uniform(0.01, 0.15, rng) * rng.lognormal(0, rng.uniform(0, 0.3), (len(rows), 1))
    frames = faces[rows] + np.sqrt(distances) * _unit(rng.standard_normal((len(rows), faces.shape[1])))
    return np.vstack([faces, _unit(frames)]), np.r_[labels, labels[rows]]


def imagined(rng: np.random.Generator) -> Source:
    """A labelled set from an imaginary embedder."""
    dim, rank = int(rng.choice([64, 128, 192])), _log_uniform(8, 70, rng)
    # The fewer the dimensions, the nearer the nearest stranger, and the closer a usable embedder keeps one person.
    within = rng.uniform(0.19, 0.34) * (rank / 15) ** 0.33
    plain = rng.random() < 0.1  # round, well separated blobs
    if plain:
        rank, within = dim * _log_uniform(0.05, 2, rng), within * _log_uniform(0.1, 1, rng)
    variation, texture = np.sqrt(within / (1 - within)), rng.random() ** 2 if plain else 1
    drift, noise, sway = variation * np.sqrt(rng.dirichlet([2, 9, 2]))
    population = Population(
        rank=rank / dim,
        kinship=texture * rng.uniform(0.15, 0.5),
        divide=texture * rng.uniform(0, 0.8) ** 1.5,
        twins=texture * 0.6 * rng.random() ** 4,
        crowding=texture * rng.uniform(0, 0.3),
        squeeze=rng.uniform(0.2, 0.9),
        drift=texture * drift,
        fashion=texture * variation * rng.uniform(0, 0.7),
        noise=noise,
        sway=texture * sway,
        unevenness=texture * rng.uniform(0.1, 0.35),
        care=texture * rng.uniform(0.02, 0.15),
        repeats=texture * rng.uniform(0, 0.15),
        size_spread=max(rng.uniform(-0.3, 2.6), 0),
    )
    people = round(LARGEST / _log_uniform(1.5, 30 if rng.random() < 0.6 else 250, rng))
    return Source(*generate(LARGEST, people, dim, int(rng.integers(2**31)), population))


def recast(source: Source, rng: np.random.Generator) -> Source:
    """Deal each person's faces out to new people who resemble them. How the photos vary stays real."""
    people = source.people
    faces, old = _unit(source.embeddings[people.members]), source.labels[people.members]
    # With few faces there is no telling the person from the photo, so those people stay as they are.
    known = people.sizes >= min(5, people.sizes.max())
    cuts = np.cumsum(
        np.ceil(_log_uniform(0.5, 20, rng) * rng.lognormal(0, rng.uniform(0.1, 1.8), len(faces))).astype(int)
    )
    starts = np.isin(np.arange(len(faces)), cuts) & known[old] | (people.places == 0)
    new, parent = np.cumsum(starts) - 1, old[starts]

    centred = faces - faces.mean(axis=0)
    centres = np.add.reduceat(centred, people.starts[:-1]) / people.sizes[:, None]
    variances, axes = np.linalg.eigh(centred.T @ centred)
    own = _unit(rng.standard_normal((len(parent), len(axes)), np.float32) * np.sqrt(variances.clip(1e-12)) @ axes.T)
    likeness = np.where(known, rng.uniform(0.4, 0.9) * rng.beta(2, 1.5, len(centres)), 1)[parent, None]
    shifts = (likeness - 1) * centres[parent] + np.sqrt(1 - likeness**2) * np.linalg.norm(
        centres[known], axis=1
    ).mean() * own
    if rng.random() < 0.6:  # an embedder that tells one group of people apart less well than the rest
        crowd = (rng.random(len(centres)) < rng.uniform(0.05, 0.4))[parent] & known[parent]
        apart, middle = rng.uniform(0.68, 0.92), centres[parent[crowd.argmax()]]
        shifts[crowd] += (apart - 1) * (centres[parent] + shifts)[crowd] + np.sqrt(1 - apart**2) * middle
        faces -= crowd[new, None] * (1 - apart ** rng.uniform(0.2, 0.9)) * (centred - centres[old]).astype(np.float32)
    return Source(faces + shifts.astype(np.float32)[new], new.astype(np.int32))
