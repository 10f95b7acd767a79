import numpy as np
import pytest


@pytest.fixture(scope="session")
def mixture():
    """`mixture(k, dim, n)` gives points of k well-separated Gaussians of uneven size and width, and their labels."""

    def make(k, dim, n, seed=0):
        rng = np.random.default_rng(seed)
        lattice = np.stack(np.divmod(np.arange(k), int(k**0.5) + 1), 1) + rng.uniform(-0.15, 0.15, (k, 2))
        centres = 12 * lattice if dim == 2 else rng.normal(0, 4 if dim < 50 else 1.5, (k, dim))
        weights = rng.gamma(2, size=k) + 0.2
        labels = rng.choice(k, n, p=weights / weights.sum())
        noise = rng.standard_normal((n, dim)) * rng.uniform(0.6, 1.3, (k, 1))[labels]
        return (centres[labels] + noise).astype(np.float32), labels

    return make
