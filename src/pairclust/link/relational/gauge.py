"""How far apart strangers lie under this embedder: the unit in which all distances are judged.

In a crowd that is the mean distance. A set of one or two people shows few strangers or none, so a small classifier
estimates what share of the unit the mean distance is, from the shape of the set.
"""

from typing import NamedTuple

import numpy as np

from pairclust.knn.codes import decode
from pairclust.link.network import Layers, forward, sigmoid

SAMPLE = 160
CROWD = 15  # clusters, counted by their effective number
RESOLUTION = 1e-4  # of a distance between codes


def shape_of(codes: np.ndarray, similarities: np.ndarray) -> tuple[float, np.ndarray]:
    """The mean distance between two faces, and the gauge's features."""
    rng = np.random.default_rng(0)
    faces = decode(codes[rng.choice(len(codes), min(len(codes), SAMPLE), replace=False)]).astype(float)
    distances = (1 - faces @ faces.T)[np.triu_indices(len(faces), 1)].clip(0) + RESOLUTION
    mean = distances.mean()
    centred = faces - faces.mean(axis=0)
    gram = centred @ centred.T / mean + RESOLUTION * np.eye(len(faces))
    # One person's photos vary in quality, and so in their distance from the middle. A crowd's lie on a shell.
    radii, spectrum = np.log(np.diag(gram)), np.linalg.eigvalsh(gram)[::-1] / np.trace(gram)
    near = np.log((1 - similarities[:: len(codes) // 4096 + 1]).clip(0) / mean + 0.01)
    spread = 0.1, 0.5, 0.9
    features = np.hstack(
        [
            np.log([mean, min(len(codes), 1000), radii.std() + 0.01, spectrum @ spectrum]),
            np.log(np.quantile(distances, (0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99)) / mean + 0.01),
            np.quantile(radii, spread),
            np.log(np.cumsum(spectrum)[np.minimum([0, 1, 3, 7, 15], len(faces) - 1)]),
            np.quantile(near[:, 0], spread),
            np.quantile(near[:, -1], spread),
            np.quantile(np.diff(near, axis=1, append=near[:, -1:]).max(axis=1), spread),
        ]
    )
    return float(mean), features.astype(np.float32)


class Scale(NamedTuple):
    mean: float  # distance between two faces of the set
    strangers: float  # estimated distance between two different people

    @property
    def doubtful(self) -> bool:
        """Whether the gauge sees few people where there may be a crowd whose vectors share a large mean.

        It is trusted if its answer needs no such mean, and if the faces are closer than any embedder puts strangers.
        """
        return 0.1 < self.mean < 0.92 * self.strangers and (self.strangers < 0.7 or self.mean < 0.2)


def measure_scale(codes: np.ndarray, similarities: np.ndarray, gauge: Layers) -> Scale:
    mean, features = shape_of(codes, similarities)
    share = float(sigmoid(forward(gauge, features[None]))[0, 0])
    return Scale(mean, max(min(mean / max(share, 1e-6), 1.0), mean))


def is_crowd(labels: np.ndarray) -> bool:
    """Whether a good share of the faces fall into many sizeable clusters, more than one person has looks."""
    sizes = np.bincount(labels)
    sizes = sizes[sizes >= 4]
    return bool(sizes.sum() >= 0.4 * len(labels)) and are_many(sizes)


def are_many(sizes: np.ndarray) -> bool:
    return bool(int(sizes.sum()) ** 2 >= CROWD * int(sizes @ sizes))
