"""The impostor distance: how far apart different people lie under this embedder. All distances are judged against it.

In a crowd that is the mean distance. A set of one or two people shows few impostors or none, so a small network, the
scale estimator, says from the shape of the set what share of the impostor distance the mean distance is.
"""

import numpy as np

from pairclust.knn.codes import decode
from pairclust.link.network import Layers, forward, sigmoid

SAMPLE = 160
RESOLUTION = 1e-4  # of a distance between codes


def shape_of(codes: np.ndarray, similarities: np.ndarray) -> tuple[float, np.ndarray]:
    """The mean distance between two faces, and the scale estimator's features."""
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


def impostor_distance(codes: np.ndarray, similarities: np.ndarray, estimator: Layers) -> float:
    mean, features = shape_of(codes, similarities)
    share = float(sigmoid(forward(estimator, features[None]))[0, 0])
    return max(min(mean / max(share, 1e-6), 1.0), mean)
