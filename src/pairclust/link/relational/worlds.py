"""Many different sets to cluster, made from one labelled set.

A classifier that meets few sets learns to recognise each, and its usual cluster size. These vary the number of people,
the sizes of their clusters, the share of strangers, and the embedder.
"""

from typing import NamedTuple

import numpy as np

from pairclust.knn.cells import renumber
from pairclust.link.relational.sources import LARGEST, Source, log_uniform, unit_rows

STRANGERS = 48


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
    return _draw(source, law(source.people.sizes, rng), round(log_uniform(largest / 4, largest, rng)), True, rng)


def blob(rng: np.random.Generator) -> World:
    """One person whose photos vary in no pattern, as in the toy data that people try first."""
    count, dim = round(log_uniform(4, 3000, rng)), round(log_uniform(32, 512, rng))
    noise = rng.standard_normal((count, dim)) * rng.lognormal(0, max(rng.uniform(-0.3, 0.4), 0), (count, 1))
    return World(unit_rows(1 + log_uniform(0.15, 1.1, rng) * noise), np.zeros(count, np.int32), 1.0)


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
    faces, labels = unit_rows(source.embeddings[np.r_[chosen, strangers]]), renumber(source.labels[chosen])
    if disguised and rng.random() < (0.3 if (keep > 1).sum() < 10 else 0.08):
        more, whose = _more_photos(source, source.labels[chosen], rng)
        faces, labels = np.vstack([more, faces]), np.r_[labels[whose], labels]
    if disguised:
        # Strangers who share a large mean look just like one person, unless there are clusters, or many faces.
        clustered = (keep > 1).sum() >= 8 or (keep >= 5).sum() >= 4
        shift = clustered or ((keep > 0).sum() >= 200 and rng.random() < 0.25)
        faces = _disguise(faces, len(strangers), bool(shift), rng)
    faces, others = faces[: len(labels)], faces[len(labels) :]
    distance = float(np.mean((1 - others @ others.T)[np.triu_indices(len(others), 1)]))
    if disguised and rng.random() < 0.12:
        faces, labels = _add_frames(faces, labels, distance, rng)
    return World(faces, labels, distance)


def _crowd(sizes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """How many faces each person keeps: all, a like share, a long tail, or at most so many; some only one."""
    keep = [
        sizes.copy(),
        rng.binomial(sizes, log_uniform(0.05, 1, rng)),
        np.round(sizes ** (rng.random(len(sizes)) ** log_uniform(0.4, 4, rng))).astype(int),
        np.minimum(sizes, round(log_uniform(2, 60, rng))),
    ][rng.choice(4, p=[0.35, 0.2, 0.3, 0.15])]
    if rng.random() < 0.3:
        keep[rng.random(len(sizes)) < rng.uniform(0, 0.8)] = 1
    if rng.random() < 0.25 and (keep > 2).sum() > 15:
        keep[keep < rng.choice(keep[keep > 2]).clip(max=10)] = 0
    return keep * (rng.random(len(sizes)) < (1 if rng.random() < 0.6 else log_uniform(0.03, 1, rng)))


def _family(sizes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One person or a few, with or without passers-by."""
    count = min(int(rng.choice([1, 1, 1, 2, 2, 3, 4, 6, 9])), len(sizes))
    keep = (rng.random(len(sizes)) < (log_uniform(1, 300, rng) / len(sizes) if rng.random() < 0.4 else 0)).astype(int)
    family = rng.choice(len(sizes), count, replace=False, p=sizes**1.5 / (sizes**1.5).sum())
    keep[family] = sizes[family] if rng.random() < 0.6 else np.ceil(sizes[family] ** rng.uniform(0.2, 1, count))
    return keep


def _strangers(sizes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return (
        rng.random(len(sizes)) < log_uniform(2, 4 * len(sizes) if rng.random() < 0.7 else 30, rng) / len(sizes)
    ).astype(int)


def _more_photos(source: Source, present: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Up to thousands more faces of the best-known people among `present`, and for each a place where they are.

    A new face varies partly as one of its person's does, and partly as two of someone else's differ.
    """
    people, counts = source.people, np.bincount(present)
    stars = np.argsort(-counts)[: rng.integers(1, 4)]
    stars = stars[counts[stars] >= 8]
    faces, places = [np.empty((0, source.embeddings.shape[1]), np.float32)], [np.empty(0, int)]
    for star in stars:
        count, kept = round(log_uniform(300, 4000, rng) / len(stars)), rng.uniform(0.4, 0.9)
        own = unit_rows(source.embeddings[people.members[people.starts[star] : people.starts[star + 1]][:LARGEST]])
        varied = own[rng.integers(len(own), size=count)] - own.mean(axis=0)
        others = rng.choice(len(people), count, p=(people.sizes - 1) / (people.sizes - 1).sum())
        two = (
            people.starts[others] + (rng.integers(people.sizes[others]) + np.arange(2)[:, None]) % people.sizes[others]
        )
        change = np.subtract(*(unit_rows(source.embeddings[people.members[side]]) for side in two))
        change *= np.sqrt((varied**2).sum() / max((change**2).sum(), 1e-9))
        faces.append(unit_rows(own.mean(axis=0) + kept * varied + np.sqrt(1 - kept**2) * change))
        places.append(np.full(count, np.argmax(present == star)))
    return np.vstack(faces), np.concatenate(places)


def _disguise(faces: np.ndarray, strangers: int, shift: bool, rng: np.random.Generator) -> np.ndarray:
    """The same faces as another embedder might see them. The last rows are strangers, who show the population."""
    count, dim = faces.shape

    def spread() -> float:
        return np.sqrt(faces[-strangers:].var(axis=0).sum())

    if strangers == STRANGERS and rng.random() < 0.2:
        faces = unit_rows(faces - rng.uniform(0.7, 1) * faces[-strangers:].mean(axis=0))
    if rng.random() < 0.25:
        faces = unit_rows(faces @ rng.standard_normal((dim, round(log_uniform(24, 256, rng))), np.float32))
    if rng.random() < 0.2:  # noise in directions of its own, as a wider embedding has
        lengths = spread() * rng.uniform(0.01, 0.07) * rng.lognormal(0, 0.2, (count, 1))
        faces = unit_rows(np.hstack([faces, lengths * rng.standard_normal((count, 96), np.float32)]))
    if shift and rng.random() < 0.3:  # a mean that all faces share
        lengths = spread() * log_uniform(0.2, 3, rng) * rng.lognormal(0, rng.uniform(0, 0.08), (count, 1))
        faces = unit_rows(np.hstack([faces, lengths]))
    return faces


def _add_frames(
    faces: np.ndarray, labels: np.ndarray, unit: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Add bursts of frames: long ones of a few faces, or short ones of many."""
    length = round(log_uniform(1, 150, rng))
    rows = np.repeat(
        rng.choice(len(faces), min(len(faces), int(rng.integers(1, 2 + 400 // length))), replace=False), length
    )
    distances = unit * log_uniform(0.01, 0.15, rng) * rng.lognormal(0, rng.uniform(0, 0.3), (len(rows), 1))
    frames = faces[rows] + np.sqrt(distances) * unit_rows(rng.standard_normal((len(rows), faces.shape[1])))
    return np.vstack([faces, unit_rows(frames)]), np.r_[labels, labels[rows]]
