"""Who a face is, without adding it. Each face is scored as if it were the only one asked about."""

from functools import partial

import numpy as np

from pairclust.compute import Pool, spans
from pairclust.knn.extend import extended, search_cells, with_arrivals
from pairclust.knn.keys import rows_of, similarities_of
from pairclust.link.incremental.agglomeration import RegionAgglomeration
from pairclust.link.incremental.paper import score_face_pairs
from pairclust.link.incremental.region import Region
from pairclust.link.incremental.state import Linked
from pairclust.link.incremental.whole import link_all
from pairclust.link.model import Model
from pairclust.link.network import sigmoid
from pairclust.link.offset import without
from pairclust.link.relational.pairs import SAME, Scorer, score_pairs
from pairclust.link.relational.shots import near_duplicate_similarity
from pairclust.progress import shown_by, track
from pairclust.settings import Search

BATCH = 2048


def recognise(
    linked: Linked, codes: np.ndarray, queries: np.ndarray, model: Model, pool: Pool, scorer: Scorer | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """For each query, the nearest face of its cluster or -1, and the probability of that answer."""
    faces, confidence = np.empty(len(queries), np.int32), np.empty(len(queries), np.float32)
    # So few shots say little about the scale, and the query's own distances add much to that.
    if len(linked.cells.members) <= model.k:
        parts, answer = spans(len(queries), 1), partial(_by_linking, linked, codes, model, pool)
    else:
        codes, queries = without(linked.offset, codes, pool), without(linked.offset, queries, pool)
        scorer = scorer or partial(score_pairs, model, pool)
        parts, answer = spans(len(queries), BATCH), partial(_by_pairs, linked, codes, model, scorer, pool)
    for part in track(parts, "Recognising", len(parts)):
        with shown_by(None):
            faces[part], confidence[part] = answer(queries[part])
    return faces, confidence


def _by_linking(
    linked: Linked, codes: np.ndarray, model: Model, pool: Pool, query: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    known = np.sort(linked.cells.members)
    both, unknown = extended(codes, query, np.r_[known, len(codes)]), np.full(len(known) + 1, -1)
    again = link_all(both, np.arange(len(both)), unknown, unknown, model, Search(), pool)
    mates = known[again.clusters[:-1] == again.clusters[-1]]
    face = mates[[np.argmax(codes[mates].astype(float) @ query[0])]] if len(mates) else np.array([-1])
    return face, again.confidence[-1:]


def _by_pairs(
    linked: Linked, codes: np.ndarray, model: Model, scorer: Scorer, pool: Pool, queries: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    count, k = len(queries), model.k
    keys = np.ascontiguousarray(search_cells(queries, codes, linked.cells, linked.centres, k, 2 * k, pool)[:, :k])

    def lists_of(faces: np.ndarray) -> np.ndarray:
        return with_arrivals(extended(linked.lists.keys, keys, faces), faces, linked.lists.arrivals, len(codes) + count)

    at, neighbours = np.arange(count), rows_of(keys)
    region = Region(linked, codes, queries, len(codes) + at, np.r_[linked.representatives, len(codes) + at], lists_of)
    if model.method == "paper":
        faces = neighbours[:, 0]
        logits = score_face_pairs(region, np.column_stack([at, region.reach_ids[at, 0]]), model, pool)
    else:
        nodes, logits = _best_clusters(RegionAgglomeration(region, None, scorer, model.schedule, pool, searching=True))
        faces = neighbours[at, (region.nodes[neighbours] == nodes[:, None]).argmax(axis=1)]
        copies = similarities_of(keys[:, 0]) > near_duplicate_similarity(linked.impostor)
        faces[copies], logits[copies] = neighbours[copies, 0], np.inf
    return np.where(logits > 0, faces, -1), sigmoid(abs(logits))


def _best_clusters(queries: RegionAgglomeration) -> tuple[np.ndarray, np.ndarray]:
    """Each open face's most probable closed cluster, as a node, and the logit that it belongs there."""
    measured, count = queries.measure_clusters()[1], queries.grouping.open
    pairs = queries.pairs(queries.clusters, measured, measured.stats, measured.partners >= 0)
    logits = np.full(measured.partners[:count].shape, -np.inf, np.float32)
    logits.flat[pairs.places] = queries.scorer(pairs)[:, SAME]
    best = np.arange(count), logits.argmax(axis=1)
    return measured.partners[best], logits[best]
