"""What real collections have and a labelled set may lack: relatives, poor faces, bursts, photos, another embedder.

The numbers here are the ranges from which each episode draws. They are wide on purpose, and none is fitted to a set.
"""

import numpy as np

from pairclust.knn.cells import components, group_by, renumber
from pairclust.link.training.sources import CROWD, Source, log_uniform, unit_rows


class Draft:
    """An episode in the making. Its faces are without the embedder's mean, and each method changes them in place."""

    def __init__(
        self, source: Source, faces: np.ndarray, labels: np.ndarray, shots: np.ndarray, rng: np.random.Generator
    ) -> None:
        self.source, self.faces, self.labels, self.shots, self.rng = source, faces - source.mean, labels, shots, rng
        self.people, self.photos = int(labels.max()) + 1, np.full(len(labels), -1)
        self.households: np.ndarray | None = None  # for each person; they appear in photos together
        self.length = float(np.sqrt(1 - source.mean @ source.mean))  # of a typical face
        within = float(np.mean(source.changes**2)) * faces.shape[1] / 2 if len(source.changes) else 0.5
        self.genuine = float(np.clip(1 - within / self.length**2, 0.2, 0.95))  # the cosine of one person's faces

    def strengthen(self) -> None:
        """A stronger embedder. Flipping signs person by person keeps their own distances, and parts look-alikes."""
        flipped = self.rng.random(self.faces.shape[1]) < self.rng.uniform(0.1, 0.6)
        signs = np.where(flipped & (self.rng.random((self.people, len(flipped))) < 0.5), np.float32(-1), np.float32(1))
        self.faces *= signs[self.labels]

    def add_relatives(self) -> None:
        """Families of a few people who resemble each other."""
        self.households = self.rng.integers(int(self.people / self.rng.uniform(1.5, 6)) + 1, size=self.people)
        apart = self.rng.uniform(self.rng.uniform(0.7, 0.95), 1, self.people)
        self._draw_together(self.households, apart, np.ones(self.people))

    def crowd_a_corner(self) -> None:
        """One group of people whom the embedder tells apart less well, and whose own photos it keeps closer too."""
        count = min(round(log_uniform(3, max(0.2 * self.people, 8), self.rng)), self.people // 2)
        inside, apart = self.rng.permutation(self.people) < count, self.rng.uniform(0.55, 0.9)
        tighter = apart ** self.rng.uniform(0, 0.5)
        self._draw_together(np.zeros(self.people, int), np.where(inside, apart, 1), np.where(inside, tighter, 1))

    def _draw_together(self, groups: np.ndarray, apart: np.ndarray, tighter: np.ndarray) -> None:
        """Keep the share `apart` of each person's centre, and make up the rest by what their group has in common."""
        cells, population = group_by(self.labels, self.people), self.source.impostors - self.source.mean
        means = np.add.reduceat(self.faces[cells.members], cells.starts[:-1]) / cells.sizes[:, None]
        # The mean of a few faces is partly their own noise, which must not be drawn together. So each centre is drawn
        # from what those faces make likely.
        shots = np.bincount(self.labels[np.unique(self.shots, return_index=True)[1]], minlength=self.people)[:, None]
        known, length = shots / (shots + 1 / self.genuine - 1), self.length * np.sqrt(self.genuine)
        centres = known * means + np.sqrt(1 - known) * length * self._like(population, self.people)
        common = length * self._like(population, int(groups.max()) + 1)[groups]
        moved = apart[:, None] * centres + np.sqrt(1 - apart**2)[:, None] * common
        rest = tighter[self.labels, None] * (self.faces - centres[self.labels])
        self.faces = (moved[self.labels] + rest).astype(np.float32)

    def spoil_faces(self) -> None:
        """Tiny, dark and blurred faces keep little of their person, and resemble each other."""
        rng, shots = self.rng, int(self.shots.max()) + 1
        if rng.random() < 0.3:  # a poor camera or video, where nearly every face has lost a little
            share, least, alike = rng.uniform(0.5, 1), rng.uniform(0.45, 0.8), rng.uniform(0, 0.3)
        else:
            share, least, alike = log_uniform(0.01, 0.25, rng), rng.uniform(0.1, 0.5), rng.uniform(0.15, 0.9)
        rows = np.flatnonzero((rng.random(shots) < share)[self.shots])
        spoilt, places = np.unique(self.shots[rows], return_inverse=True)
        population, alike = self.source.impostors - self.source.mean, np.sqrt(self.genuine * alike)
        kinds = self._like(population, int(rng.integers(1, 4)))
        junk = alike * rng.choice(kinds, len(spoilt)) + np.sqrt(1 - alike**2) * self._noise(len(spoilt), 0.5)
        kept = rng.uniform(least, 0.95, (len(spoilt), 1))
        self.faces[rows] = kept[places] * self.faces[rows] + (np.sqrt(1 - kept**2) * self.length * junk)[places]

    def take_photos(self) -> None:
        """Say which photo each face is from, as well or as badly as users do."""
        rng = self.rng
        households = self._likest_pairs() if self.households is None else self.households
        if rng.random() < 0.3:
            households = rng.integers(int(self.people / log_uniform(2, 60, rng)) + 1, size=self.people)
        if rng.random() < 0.2:  # the "photo" is a video or a folder
            owners = [0 * self.labels, self.labels, households[self.labels]][rng.integers(3)]
            most = (np.bincount(owners) // 30).clip(1, round(log_uniform(1, 30, rng)))
            files = rng.integers(30, size=len(owners))[self.shots] % most[owners]
            self.photos = renumber(owners * 30 + files)
            return
        known = log_uniform(0.2, 5, rng)  # the share of the faces whose photo is known
        if known > 0.8 and rng.random() < 0.7 and self.people > 3:  # twins, whom little but their photos tells apart
            twins = (rng.random(self.people) < max(0.1, 4 / self.people))[households]
            self._draw_together(households, np.where(twins, rng.uniform(0.2, 0.8), 1), np.ones(self.people))
        # The nth faces of a household's people are in one photo.
        cells, turns = group_by(self.labels, self.people), np.empty(len(self.labels), np.int64)
        turns[cells.members] = cells.places
        self.photos = renumber(households[self.labels] * len(turns) + turns)
        self.photos[rng.random(len(turns)) > known] = -1
        if rng.random() < 0.6:  # collages and mirrors
            for start in rng.integers(len(turns), size=rng.poisson(1 + len(turns) * log_uniform(0.0005, 0.01, rng))):
                own = cells.members[start : cells.starts[self.labels[cells.members[start]] + 1]][: rng.integers(2, 7)]
                self.photos[own] = self.photos[own[0]] if self.photos[own[0]] >= 0 else len(turns) + start

    def _likest_pairs(self) -> np.ndarray:
        """Households in which each person has their nearest other. Photos matter most between those."""
        cells = group_by(self.labels, self.people)
        centres = np.add.reduceat(self.faces[cells.members], cells.starts[:-1])[:2000]
        centres /= np.linalg.norm(centres, axis=1, keepdims=True) + 1e-9
        nearest = (centres @ centres.T - 3 * np.eye(len(centres), dtype=np.float32)).argmax(axis=1)
        return components(np.r_[nearest, np.full(self.people - len(centres), -1)].astype(np.int32))

    def add_bursts(self, largest: int) -> None:
        """Some faces or all become several frames, which drift as a head turns."""
        rng, count = self.rng, len(self.labels)
        share, longest = [
            (log_uniform(0.05, 0.5, rng), log_uniform(3, 15, rng)),  # an album
            (1, log_uniform(2, 5, rng)),  # every photo taken a few times
            (1, log_uniform(8, 100, rng)),  # video
            (log_uniform(1, 10, rng) / count, log_uniform(20, 400, rng)),  # a few long takes
        ][rng.choice(4, p=[0.3, 0.15, 0.25, 0.3])]
        shortest = rng.uniform(1, longest)
        frames = np.where(rng.random(count) < share, np.ceil(rng.uniform(shortest, longest, count)), 1).astype(int)
        order = rng.permutation(self.people)[self.labels].argsort() if rng.random() < 0.5 else rng.permutation(count)
        frames[order[2:][np.cumsum(frames[order])[2:] > max(1.5 * largest, count)]] = 0
        rows = np.repeat(np.arange(count), frames)
        turns, moving = np.arange(len(rows)) - (np.cumsum(frames) - frames)[rows], np.flatnonzero(frames[rows] > 1)
        bursts, places = np.unique(rows[moving], return_inverse=True)

        distances = rng.uniform(0.1, 0.52) ** 2 * rng.lognormal(0, rng.uniform(0, 0.4), len(bursts))
        distances = (distances[places] * rng.lognormal(0, rng.uniform(0, 0.8), len(moving))).clip(max=0.7)
        jitter, isotropic = min(log_uniform(0.05, 3, rng), 1), rng.random() ** 2
        noise = np.sqrt(jitter) * self._noise(len(moving), isotropic)
        times = turns[moving] / rng.choice([frames[rows[moving]], np.full(len(moving), longest)])
        for pace in 2, 5, 11:
            phases = pace * times + rng.uniform(0, 2 * np.pi, len(bursts))[places]
            for wave in np.cos, np.sin:
                noise += np.sqrt((1 - jitter) / 3) * wave(phases)[:, None] * self._noise(len(bursts), isotropic)[places]
        self.faces = self.faces[rows]
        self.faces[moving] += self.length * np.sqrt(distances / (1 - distances))[:, None] * noise
        self.faces[moving] *= np.sqrt(1 - distances)[:, None]
        twice = rng.random() < 0.2  # the frames are one face that was detected several times
        self.photos = np.where(self.photos[rows] < 0, -1, self.photos[rows].astype(int) * 400 + turns * (not twice))
        self.labels, self.shots = renumber(self.labels[rows]), renumber(self.shots[rows])
        self.people = int(self.labels.max()) + 1

    def _noise(self, count: int, isotropic: float) -> np.ndarray:
        """Unit rows that vary as one person's photos do, and for the share `isotropic` in every direction."""
        anyhow = self.rng.standard_normal((count, self.faces.shape[1]), np.float32) / self.faces.shape[1] ** 0.5
        return (1 - isotropic) ** 0.5 * self._like(self.source.changes, count) + isotropic**0.5 * anyhow

    def _like(self, rows: np.ndarray, count: int) -> np.ndarray:
        """Random unit rows with the covariance of `rows`."""
        mixed = self.rng.standard_normal((count, len(rows)), np.float32) @ rows
        return mixed / (np.linalg.norm(mixed, axis=1, keepdims=True) + np.float32(1e-9))


def other_embedder(faces: np.ndarray, draft: Draft, impostors: int, rng: np.random.Generator) -> np.ndarray:
    """Unit rows, as some other embedder might give them. The last of `faces` are impostors, who show the population."""
    (count, dim), sizes = faces.shape, np.bincount(draft.labels[np.unique(draft.shots, return_index=True)[1]])

    def spread() -> float:
        return float(np.sqrt(faces[-impostors:].var(axis=0).sum()))

    faces = unit_rows(faces + (rng.uniform(0, 0.3) if rng.random() < 0.2 else 1) * draft.source.mean)
    if rng.random() < 0.2:
        faces = unit_rows(faces @ rng.standard_normal((dim, round(log_uniform(32, 256, rng))), np.float32))
    if rng.random() < 0.2:  # noise in directions of its own, as a wider embedding has
        lengths = spread() * rng.uniform(0.01, 0.07) * rng.lognormal(0, 0.2, (count, 1))
        faces = unit_rows(np.hstack([faces, lengths * rng.standard_normal((count, 96), np.float32)]))
    # A mean that all faces share. Strangers under a large one look just like one person, unless they are many.
    clustered = (sizes > 1).sum() >= 8 or (sizes >= 5).sum() >= 4
    if impostors >= CROWD and rng.random() < (0.25 if clustered else 0.08 * (len(sizes) >= 200)):
        most = 6 if (sizes > 1).sum() >= CROWD else 3
        lengths = spread() * log_uniform(0.3, most, rng) * rng.lognormal(0, rng.uniform(0, 0.08), (count, 1))
        faces = unit_rows(np.hstack([faces, lengths]))
    return faces
