"""Recall@10, measured against exact search on a sample."""

from dataclasses import dataclass

import numpy as np

from pairclust.compute import Pool
from pairclust.knn.probe import nearest

AT = 10
SAMPLE = 1000
# Misses gather in the faces whose tenth neighbour is far, so those get narrow strata and more than their share.
STRATA = (0.005, 0.01, 0.02, 0.04, 0.08, 0.16, 0.32, 0.64)


@dataclass(frozen=True)
class Audit:
    strata: list[np.ndarray]  # all rows, from the least to the most similar tenth neighbour
    rows: np.ndarray  # the sample
    stratum: np.ndarray  # of each sampled row
    weights: np.ndarray  # the share of all rows that each stands for
    truth: np.ndarray  # keys of their true neighbours
    missed: np.ndarray  # which of those were not found, nor one as near

    @property
    def recall(self) -> float:
        return float(1 - self.weights @ self.missed.mean(axis=1))

    @property
    def error(self) -> float:
        """The standard error of `recall`."""
        misses = self.missed.mean(axis=1)
        means = np.bincount(self.stratum, misses) / np.bincount(self.stratum)
        return float(np.linalg.norm(self.weights * (misses - means[self.stratum])))


def audit(codes: np.ndarray, keys: np.ndarray, pool: Pool, rng: np.random.Generator) -> Audit:
    """Compare a fresh, stratified sample of the neighbour lists in `keys` with the true ones."""
    at, count = min(AT, keys.shape[1]), len(keys)
    cuts = (np.array(STRATA) * count).astype(int)
    strata = [rows for rows in np.split(np.argsort(keys[:, at - 1] >> 32, kind="stable"), cuts) if len(rows)]
    sizes = np.array([len(rows) for rows in strata])
    drawn = np.minimum(np.ceil(SAMPLE * np.sqrt(sizes) / np.sqrt(sizes).sum()).astype(int), sizes)
    rows = np.concatenate([rng.choice(rows, size, replace=False) for rows, size in zip(strata, drawn, strict=True)])
    stratum = np.repeat(np.arange(len(strata)), drawn)
    found = keys[rows, :at]
    truth = nearest(codes, codes, at, pool, "Measuring recall", rows)
    missed = (truth[:, :, None] != found[:, None, :]).all(axis=2)
    # Of neighbours that tie, any will do.
    lacking = ((found >> 32) < (truth[:, -1:] >> 32)).sum(axis=1, keepdims=True)
    missed &= missed.cumsum(axis=1) <= lacking
    return Audit(strata, rows, stratum, (sizes / drawn / count)[stratum], truth, missed)
