"""The paper's features for a face and for a pair."""

from typing import Any

import numpy as np

from pairclust.compute import Pool, kernel, spans
from pairclust.compute.device import on_device
from pairclust.knn import Graph
from pairclust.knn.codes import SCALE, empty_codes, write_code
from pairclust.settings import Design


@kernel
def weighted_neighbour_features(
    codes: np.ndarray, rows: np.ndarray, ids: np.ndarray, similarities: np.ndarray
) -> np.ndarray:
    """Equation 1: each face plus its neighbours weighted by similarity, brought back to unit length."""
    out, total = np.empty((len(rows), codes.shape[1]), np.int16), np.empty(codes.shape[1], np.float32)
    for at, row in enumerate(rows):
        for column in range(len(total)):
            total[column] = codes[row, column]
        for rank, other in enumerate(ids[at]):
            weight = similarities[at, rank]
            for column in range(len(total)):
                total[column] += weight * np.float32(codes[other, column])
        write_code(total, out[at])
    return out


def face_features(codes: np.ndarray, graph: Graph, design: Design, pool: Pool) -> tuple[np.ndarray, ...]:
    """The codes that describe each face under one of the three designs of the paper's Table 5."""
    if design == "original":
        return (codes,)
    by_row = np.arange(len(codes)), graph.ids, graph.similarities
    weighted = empty_codes(*codes.shape)
    pool.fill(weighted, weighted_neighbour_features, (codes,), spans(len(codes), 2**13), "Features", *by_row)
    return (weighted,) if design == "weighted-neighbour" else (codes, weighted)


def pair_features(faces: tuple[np.ndarray, ...], dim: int, pairs: np.ndarray, device: str) -> Any:
    """Equation 2: the two faces' features side by side, scaled so that each coordinate has a variance of about 1."""
    codes = np.concatenate([table[pairs[:, side], :dim] for side in (0, 1) for table in faces], axis=1)
    return on_device(codes, device) * np.float32(dim**0.5 / SCALE)
