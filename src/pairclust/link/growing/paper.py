"""The paper's Algorithm 1 on a region."""

import numpy as np

from pairclust.compute import Pool
from pairclust.knn.codes import are_copies, take
from pairclust.knn.density import first_denser_neighbour, rank_weighted_density
from pairclust.knn.keys import rows_of, similarities_of
from pairclust.link.growing.region import Region
from pairclust.link.join import Photos, join
from pairclust.link.model import Model
from pairclust.link.network import sigmoid
from pairclust.link.paper.features import weighted_neighbour_features
from pairclust.link.paper.method import classify
from pairclust.settings import Linking


def link_region(region: Region, photos: Photos | None, model: Model, pool: Pool) -> tuple[np.ndarray, np.ndarray]:
    """A label for each node, and each open face's confidence."""
    count, ids = len(region.rows), region.reach_ids.copy()
    ids[count:] = -1
    density = rank_weighted_density(similarities_of(region.reach_keys), Linking().power)
    links = first_denser_neighbour(ids, density)
    pairs = np.column_stack([np.arange(len(links), dtype=np.int32), links])[links >= 0]
    logits, pairs = judge_pairs(region, pairs, model, pool), region.nodes[region.reach[pairs]]
    labels = join(np.arange(count + len(region.closed), dtype=np.int32), pairs, logits, photos)

    confidence = (np.bincount(labels)[labels] == 1).astype(np.float32)
    joined = labels[pairs[:, 0]] == labels[pairs[:, 1]]
    np.maximum.at(confidence, pairs[joined], sigmoid(logits[joined, None]))
    return labels, confidence


def judge_pairs(region: Region, pairs: np.ndarray, model: Model, pool: Pool) -> np.ndarray:
    """The logit that each pair of places in `region.reach` is one person."""
    assert model.dim
    ends, pairs = np.unique(pairs, return_inverse=True)
    keys = region.reach_keys[ends]
    needed, places = np.unique(np.column_stack([region.reach[ends], rows_of(keys)]), return_inverse=True)
    around, ids = region.codes_of(needed), places[:, 1:].astype(np.int32)
    codes = take(around, places[:, 0])
    weighted = weighted_neighbour_features(around, places[:, 0].copy(), ids, similarities_of(keys))
    faces = {"original": (codes,), "weighted-neighbour": (weighted,), "combined": (codes, weighted)}
    logits = classify(faces[model.features or "combined"], model.dim, model.layers, pairs, pool)
    logits[are_copies(codes, pairs[:, 0], pairs[:, 1], np.ones(len(pairs)))] = np.inf
    return logits
