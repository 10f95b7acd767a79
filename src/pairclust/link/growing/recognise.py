"""Who a face is, without adding it. Each face is judged as if it were the only one asked about."""

import numpy as np

from pairclust.compute import Pool, spans
from pairclust.knn.extend import extended, search_cells, with_arrivals
from pairclust.knn.keys import rows_of, similarities_of
from pairclust.link.growing.paper import judge_pairs
from pairclust.link.growing.region import Region
from pairclust.link.growing.rounds import RegionRounds
from pairclust.link.growing.state import Linked
from pairclust.link.growing.whole import link_all
from pairclust.link.model import Model
from pairclust.link.network import sigmoid
from pairclust.link.relational.copies import copy_similarity
from pairclust.link.relational.features import describe_scene
from pairclust.link.relational.links import Link
from pairclust.link.relational.pairs import SAME, Pairs
from pairclust.progress import shown_by, track
from pairclust.settings import Search

BATCH = 2048
# Where everyone has many faces, the classifier expects any face to be somebody's, and takes in most strangers. So its
# logit is weighed with the face's closeness: 0 at the distance of strangers, and 1 at the usual one within a person.
# These are from a logistic regression on real training sets, counting a stranger taken in as twice a face missed.
TRUST, CLOSENESS, BAR = 0.57, 8.2, 9.4
USUAL_WITHIN, ENOUGH = 0.5, 10  # of the unit; it stands in until so many faces share their cluster with an earlier one


def recognise(
    linked: Linked, codes: np.ndarray, queries: np.ndarray, model: Model, pool: Pool
) -> tuple[np.ndarray, np.ndarray]:
    """For each query, the nearest face of its cluster or -1, and the probability of that answer."""
    faces, confidence = np.empty(len(queries), np.int32), np.empty(len(queries), np.float32)
    # So few faces say little about the scale, and the query's own distances add much to that.
    few = len(linked.cells.members) <= model.k
    parts = spans(len(queries), 1 if few else BATCH)
    for part in track(parts, "Recognising", len(parts)):
        with shown_by(None):
            faces[part], confidence[part] = (_by_linking if few else _by_pairs)(
                linked, codes, queries[part], model, pool
            )
    return faces, confidence


def _by_linking(
    linked: Linked, codes: np.ndarray, query: np.ndarray, model: Model, pool: Pool
) -> tuple[np.ndarray, np.ndarray]:
    known = np.sort(linked.cells.members)
    both = extended(codes, query, np.r_[known, len(codes)])
    again = link_all(both, np.arange(len(both)), np.full(len(both), -1), model, Search(), pool)
    mates = known[again.clusters[:-1] == again.clusters[-1]]
    face = mates[[np.argmax(codes[mates].astype(float) @ query[0])]] if len(mates) else np.array([-1])
    return face, again.confidence[-1:]


def _by_pairs(
    linked: Linked, codes: np.ndarray, queries: np.ndarray, model: Model, pool: Pool
) -> tuple[np.ndarray, np.ndarray]:
    count, k = len(queries), model.k
    keys = np.ascontiguousarray(search_cells(queries, codes, linked.cells, linked.centres, k, 2 * k, pool)[:, :k])

    def lists_of(faces: np.ndarray) -> np.ndarray:
        return with_arrivals(extended(linked.lists.keys, keys, faces), faces, linked.lists.arrivals, len(codes) + count)

    region, at = Region(linked, codes, queries, len(codes) + np.arange(count), lists_of), np.arange(count)
    neighbours = rows_of(keys)
    if model.method == "paper":
        faces, logits = (
            neighbours[:, 0],
            judge_pairs(region, np.column_stack([at, region.reach_ids[at, 0]]), model, pool),
        )
    else:
        nodes, logits = _best_clusters(region, model, pool)
        faces = neighbours[at, (region.nodes[neighbours] == nodes[:, None]).argmax(axis=1)]
        copies = similarities_of(keys[:, 0]) > copy_similarity(linked.unit)
        faces[copies], logits[copies] = neighbours[copies, 0], np.inf
    return np.where(logits > 0, faces, -1), sigmoid(abs(logits))


def _best_clusters(region: Region, model: Model, pool: Pool) -> tuple[np.ndarray, np.ndarray]:
    """Each open face's most probable closed cluster, as a node, and the logit that it belongs there."""
    rounds, count = RegionRounds(region, region.edges(visiting=True), None, model, pool), len(region.rows)
    seen = rounds.survey_clusters()[1]
    places = np.flatnonzero(seen.partners >= 0)
    logits = np.full(seen.partners[:count].shape, -np.inf, np.float32)
    scene = describe_scene(np.vstack([seen.profiles[count:], rounds.far]), region.linked.unit)
    pairs = Pairs(rounds.clusters, rounds.clusters, seen, seen.profiles, scene, places)
    logits.flat[places] = rounds.judge(pairs)[:, SAME]
    best = np.arange(count), logits.argmax(axis=1)
    link, unit = Link(*seen.links[best].T), scene.ruler.unit
    distance = (1 - link.cosine * link.length / link.size + 1 - link.best_similarity) / 2
    repeats = (region.linked.cells.sizes - 1).clip(min=0).sum()
    within = min(scene.within, 0.9 * unit) if repeats >= ENOUGH else USUAL_WITHIN * unit
    closeness = (unit - distance) / (unit - within)
    return seen.partners[best], TRUST * logits[best] + CLOSENESS * closeness - BAR
