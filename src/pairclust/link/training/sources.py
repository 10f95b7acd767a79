"""Labelled sets that episodes are drawn from: real ones, real ones recast as other people, and imagined ones."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pairclust.knn.cells import Cells, group_by, renumber
from pairclust.link.relational.links import spread
from pairclust.synthetic import Population, generate

LARGEST = 7000  # faces in an episode
# Faces of one person count as frames of one shot up to the first share of a person's usual spread. If that folds the
# share BURSTS of a set away, the set has bursts, whose frames drift as far as the second.
COPY_SPREAD, BURST_SPREAD, BURSTS = 0.25, 0.55, 0.3
FRAMES_SPREAD = 0.18  # of the impostor distance; generated faces that vary less cannot be told from a burst
IMPOSTORS, CHANGES = 256, 128  # faces that show how people differ, and pairs that show how one person's photos do
CROWD = 20  # people who are enough to show the embedder's mean


@dataclass(frozen=True, eq=False)
class Source:
    embeddings: np.ndarray
    labels: np.ndarray  # from 0 with none skipped; -1 where unknown
    shots: np.ndarray  # a number a face

    @cached_property
    def people(self) -> Cells:
        return group_by(self.labels, int(self.labels.max()) + 1)

    @cached_property
    def impostors(self) -> np.ndarray:
        """A face each of many people."""
        people = self.people
        return unit_rows(self.embeddings[people.members[people.starts[: -1 : len(people) // IMPOSTORS + 1]]])

    @cached_property
    def mean(self) -> np.ndarray:
        return self.impostors.mean(axis=0) * (len(self.impostors) >= CROWD)

    @cached_property
    def changes(self) -> np.ndarray:
        """Differences between two faces of one person."""
        members, later = self.people.members, np.flatnonzero(self.people.places)
        later = later[:: len(later) // CHANGES + 1]
        return unit_rows(self.embeddings[members[later]]) - unit_rows(self.embeddings[members[later - 1]])


def with_shots(embeddings: np.ndarray, labels: np.ndarray) -> Source:
    """A real set. Its labels show which faces are frames of one shot, by average linkage within each person."""
    from scipy.cluster.hierarchy import fcluster, linkage  # slow to import, and clustering does not need them
    from scipy.spatial.distance import squareform

    people, shots = group_by(labels, int(labels.max()) + 1), np.arange(len(labels))
    rows = [members[:LARGEST] for members in np.split(people.members, people.starts[1:-1]) if len(members) > 1]
    sizes = np.array([len(members) for members in rows])
    lengths = np.array([np.linalg.norm(unit_rows(embeddings[members]).sum(axis=0)) for members in rows])
    usual, trees = np.average(spread(sizes, lengths), weights=sizes), []
    for members in rows:
        faces = unit_rows(embeddings[members])
        trees.append(linkage(squareform((1 - faces @ faces.T).clip(min=0), checks=False), "average"))
    bursts = sum((tree[:, 2] <= COPY_SPREAD * usual).sum() for tree in trees) > BURSTS * sizes.sum()
    limit = usual * (BURST_SPREAD if bursts else COPY_SPREAD)
    for person, (members, tree) in enumerate(zip(rows, trees, strict=True), 1):
        shots[members] = len(labels) + person * LARGEST + fcluster(tree, limit, "distance")
    return Source(embeddings, labels, renumber(shots))


def log_uniform(low: float, high: float, rng: np.random.Generator) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def unit_rows(rows: np.ndarray) -> np.ndarray:
    if not 1e-10 < float(np.abs(rows).max(initial=0)) < 1e10:  # their squares would leave float32's range
        rows = rows / np.abs(rows).max(axis=1, keepdims=True)
    rows = rows.astype(np.float32)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def imagined(rng: np.random.Generator) -> Source:
    """A labelled set from an imaginary embedder."""
    dim, rank = int(rng.choice([64, 128, 192])), log_uniform(8, 70, rng)
    # The fewer the dimensions, the nearer the nearest stranger, and the closer a usable embedder keeps one person.
    within = rng.uniform(0.19, 0.34) * (rank / 15) ** 0.33
    plain = rng.random() < 0.15  # round, well separated blobs
    if plain:
        rank, within = dim * log_uniform(0.1, 8, rng), min(within, 0.55) * log_uniform(0.05, 1.1, rng)
    variation, texture = np.sqrt(within / (1 - within)), max(rng.uniform(-1, 1), 0) if plain else 1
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
        repeats=0,  # bursts are left to the augmentation, which knows their shots
        size_spread=max(rng.uniform(-0.3, 2.6), 0),
    )
    people = round(LARGEST / log_uniform(1.5, int(rng.choice([30, 30, 30, 250, 1000])), rng))
    embeddings, labels = generate(LARGEST, people, dim, int(rng.integers(2**31)), population)
    if people >= CROWD and rng.random() < 0.5:
        embeddings -= embeddings[np.unique(labels, return_index=True)[1]].mean(axis=0)
    return Source(embeddings, labels, labels if within < FRAMES_SPREAD else np.arange(len(labels)))


def recast(source: Source, rng: np.random.Generator) -> Source:
    """Deal each person's faces out to new people who resemble them. How the photos vary stays real."""
    people = source.people
    faces, old = unit_rows(source.embeddings[people.members]), source.labels[people.members]
    # With few faces there is no telling the person from the photo, so those people stay as they are.
    known = people.sizes >= min(5, people.sizes.max())
    cuts = np.cumsum(
        np.ceil(log_uniform(0.5, 20, rng) * rng.lognormal(0, rng.uniform(0.1, 1.8), len(faces))).astype(int)
    )
    starts = np.isin(np.arange(len(faces)), cuts) & known[old] | (people.places == 0)
    new, parent = np.cumsum(starts) - 1, old[starts]

    centred = faces - faces.mean(axis=0)
    centres = np.add.reduceat(centred, people.starts[:-1]) / people.sizes[:, None]
    variances, axes = np.linalg.eigh(centred.T @ centred)
    own = unit_rows(rng.standard_normal((len(parent), len(axes)), np.float32) * np.sqrt(variances.clip(1e-12)) @ axes.T)
    likeness = np.where(known, rng.uniform(0.4, 0.9) * rng.beta(2, 1.5, len(centres)), 1)[parent, None]
    shifts = (likeness - 1) * centres[parent] + np.sqrt(1 - likeness**2) * np.linalg.norm(
        centres[known], axis=1
    ).mean() * own
    shots = renumber(source.shots[people.members].astype(np.int64) * len(faces) + new)
    return Source(faces + shifts.astype(np.float32)[new], new.astype(np.int32), shots)
