"""The paper's Algorithm 1 on a region."""

import numpy as np

from pairclust.compute import Pool
from pairclust.knn.codes import are_copies, take
from pairclust.knn.keys import rows_of, similarities_of
from pairclust.link.constraints import Photos, by_track
from pairclust.link.incremental.region import Region
from pairclust.link.model import Model
from pairclust.link.paper.features import weighted_neighbour_features
from pairclust.link.paper.method import classify, connect, select_pairs
from pairclust.settings import Linking


def link_region(
    region: Region, tracks: np.ndarray, photos: Photos | None, model: Model, pool: Pool
) -> tuple[np.ndarray, np.ndarray]:
    """A label for each node, and each open face's confidence."""
    count, ids = len(region.rows), region.reach_ids.copy()
    ids[count:] = -1
    pairs = select_pairs(ids, similarities_of(region.reach_keys), Linking().power)
    logits = score_face_pairs(region, pairs, model, pool)
    start = by_track(np.r_[tracks[region.rows], np.full(len(region.closed), -1)])
    return connect(start, region.nodes[region.reach[pairs]], logits, photos)


def score_face_pairs(region: Region, pairs: np.ndarray, model: Model, pool: Pool) -> np.ndarray:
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
