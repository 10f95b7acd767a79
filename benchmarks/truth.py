"""Recall against true neighbours, found by plain NumPy so that no contender is its own judge."""

from typing import NamedTuple

import numpy as np

K = 80
SAMPLE = 4000


def unit(rows: np.ndarray) -> np.ndarray:
    rows = np.array(rows, np.float32)
    rows /= np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None]
    return rows


class Truth(NamedTuple):
    rows: np.ndarray
    ids: np.ndarray  # their K nearest others, nearest first

    def recall(self, found: np.ndarray, at: int) -> float:
        """`found` has the neighbours of `rows`."""
        return float((found[:, :at, None] == self.ids[:, None, :at]).any(axis=1).mean())


def true_neighbours(embeddings: np.ndarray) -> Truth:
    rows = np.sort(np.random.default_rng(0).choice(len(embeddings), min(SAMPLE, len(embeddings)), replace=False))
    queries = unit(embeddings[rows])
    ids, best = np.empty((len(rows), 0), int), np.empty((len(rows), 0), np.float32)
    for start in range(0, len(embeddings), 2**14):
        scores = queries @ unit(embeddings[start : start + 2**14]).T
        inside = np.flatnonzero((rows >= start) & (rows < start + scores.shape[1]))
        scores[inside, rows[inside] - start] = -2
        top = np.argpartition(scores, -min(K, scores.shape[1]), axis=1)[:, -K:]
        ids, best = np.hstack([ids, top + start]), np.hstack([best, np.take_along_axis(scores, top, 1)])
        order = np.argsort(-best, axis=1)[:, :K]
        ids, best = np.take_along_axis(ids, order, 1), np.take_along_axis(best, order, 1)
    return Truth(rows, ids)
