"""Episodes: many different sets to cluster, made from one labelled set.

A scorer that meets few sets learns to recognise each, and its usual cluster size. Episodes vary the number of people,
the sizes of their clusters and the share of strangers, and `augmentation` varies the rest.
"""

from typing import NamedTuple

import numpy as np

from pairclust.knn.cells import renumber
from pairclust.link.training import augmentation
from pairclust.link.training.augmentation import Draft
from pairclust.link.training.sources import FRAMES_SPREAD, LARGEST, Source, log_uniform, unit_rows

# The share of varied episodes that get each augmentation.
SHARES = {"strong": 0.2, "relatives": 0.12, "corner": 0.15, "poor": 0.25, "bursts": 0.25, "photos": 0.3}
# And that get thousands of faces of their best-known people, in a small circle and in a crowd.
STARS_IN_FAMILY, STARS_IN_CROWD = 0.2, 0.12
VARIED_FACES = 6500  # at most; many small episodes teach more than a few large ones in the same time
IMPOSTORS = 48  # faces that measure the impostor distance


class Episode(NamedTuple):
    embeddings: np.ndarray
    labels: np.ndarray
    shots: np.ndarray
    photos: np.ndarray  # -1 where unknown
    impostor: float  # the true mean distance between different people


def faithful(source: Source, rng: np.random.Generator, lone_share: float = 0.3) -> Episode:
    """Some of the people, as they are. In `lone_share` of the cases, most or all have only one face."""
    keep = source.people.sizes * (rng.random(len(source.people)) < rng.uniform(0.5, 1))
    if rng.random() < lone_share:
        keep = np.where(rng.random(len(keep)) < rng.uniform(0.8, 1.2), keep.clip(max=1), keep)
    return _as_they_are(source, _draw(source, keep, LARGEST, rng))


def _as_they_are(source: Source, rows: np.ndarray) -> Episode:
    faces, labels, shots = unit_rows(source.embeddings[rows]), source.labels[rows], source.shots[rows]
    return Episode(
        faces, renumber(labels), renumber(shots), np.full(len(rows), -1), _mean_distance(source.impostors[:IMPOSTORS])
    )


def varied(source: Source, rng: np.random.Generator, small_share: float = 0.3, largest: int = VARIED_FACES) -> Episode:
    """A crowd, or in `small_share` of the cases a family or nothing but strangers, with some augmentations."""
    law = _crowd if rng.random() > small_share else _family if rng.random() < 0.6 else _strangers
    largest = round(log_uniform(largest / 6, largest, rng))
    rows = _draw(source, law(source.people.sizes, rng), largest, rng)
    faces, labels, shots = unit_rows(source.embeddings[rows]), source.labels[rows], renumber(source.shots[rows])
    crowd = (np.bincount(labels) > 1).sum() >= 10
    if rng.random() < (STARS_IN_CROWD if crowd else STARS_IN_FAMILY):
        stars = round(log_uniform(2, 60, rng)) if crowd else int(rng.integers(1, 4))
        more, whose = _more_photos(source, labels, stars, 2 * largest if crowd else largest, rng)
        faces, labels = np.vstack([faces, more]), np.r_[labels, labels[whose]]
        shots = np.r_[shots, len(shots) + np.arange(len(more))]
    chosen = {name for name, share in SHARES.items() if rng.random() < share}
    draft = Draft(source, faces, renumber(labels), shots, rng)
    if "strong" in chosen:
        draft.strengthen()
    if "relatives" in chosen:
        draft.add_relatives()
    if "corner" in chosen:
        draft.crowd_a_corner()
    if "poor" in chosen:
        draft.spoil_faces()
    if "photos" in chosen:
        draft.take_photos()
    if "bursts" in chosen:
        draft.add_bursts(largest)
    impostors = rng.permutation(source.impostors)[:IMPOSTORS]
    faces = augmentation.other_embedder(np.vstack([draft.faces, impostors - source.mean]), draft, len(impostors), rng)
    order, impostor = rng.permutation(len(draft.labels)), _mean_distance(faces[len(draft.labels) :])
    return Episode(faces[order], renumber(draft.labels[order]), draft.shots[order], draft.photos[order], impostor)


def handful(source: Source, rng: np.random.Generator) -> Episode:
    """A small set, of one person, of several or of strangers. They are quick to link, and hard to judge."""
    count, sizes = round(log_uniform(2, 300, rng)), source.people.sizes
    people = [1, count, int(rng.integers(1, count + 1))][rng.choice(3, p=[0.4, 0.3, 0.3])]
    wanted = np.bincount(rng.choice(people, count - people, p=rng.dirichlet(np.ones(people))), minlength=people) + 1
    wanted = np.r_[wanted, np.ones(rng.choice(4, p=[0.5, 0.3, 0.1, 0.1]), int)]  # and passers-by
    keep, order = np.zeros_like(sizes), rng.permutation(len(sizes))
    for size in np.sort(wanted)[::-1][: len(sizes)]:
        keep[order[np.argmax(np.minimum(sizes, size)[order] * (keep[order] == 0))]] = size
    return _as_they_are(source, _draw(source, keep, LARGEST, rng))


def blob(rng: np.random.Generator) -> Episode:
    """One person whose photos vary in no pattern, as in the toy data that people try first."""
    count, dim = round(log_uniform(4, 3000, rng)), round(log_uniform(32, 512, rng))
    noise = rng.standard_normal((count, dim)) * rng.lognormal(0, max(rng.uniform(-0.3, 0.4), 0), (count, 1))
    faces = unit_rows(rng.choice([-1, 1], dim) + log_uniform(0.15, 1.1, rng) * noise)
    shots = np.arange(count) * (_mean_distance(faces[:IMPOSTORS]) >= FRAMES_SPREAD)
    return Episode(faces, np.zeros(count, np.int32), shots, np.full(count, -1), 1.0)


def _mean_distance(faces: np.ndarray) -> float:
    return float(np.mean((1 - faces @ faces.T)[np.triu_indices(len(faces), 1)])) if len(faces) > 1 else 1.0


def _draw(source: Source, keep: np.ndarray, largest: int, rng: np.random.Generator) -> np.ndarray:
    """The rows of `keep` faces of each person, for as many people as fit."""
    people, order = source.people, rng.permutation(len(keep))
    keep[order[0]] = max(keep[order[0]], 2 - keep[order[1:]].sum())
    keep[order[np.cumsum(keep[order]) - keep[order] >= largest]] = 0
    owners = source.labels[people.members]
    shuffled = people.members[np.argsort(owners + rng.random(len(owners)))]
    chosen = rng.permutation(shuffled[people.places < np.minimum(keep, largest)[owners]])
    return chosen if len(chosen) > 1 else people.members[:2]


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


def _more_photos(
    source: Source, present: np.ndarray, count: int, most: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Up to thousands more faces of the best-known people among `present`, and for each a place where they are.

    A new face varies partly as one of its person's does, and partly as two of someone else's differ.
    """
    people, counts = source.people, np.bincount(present)
    stars = np.argsort(-counts)[:count]
    stars = stars[counts[stars] >= 8]
    faces, places = [np.empty((0, source.embeddings.shape[1]), np.float32)], [np.empty(0, int)]
    for star in stars:
        count, kept = round(log_uniform(most / 4, most, rng) / len(stars)), rng.uniform(0.4, 0.9)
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
