"""The report: from clusters to one HTML file."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pairclust import metrics
from pairclust.compute import Pool, open_pool
from pairclust.errors import InputError
from pairclust.formats import Faces, Places, as_faces, whole_file
from pairclust.formats.files import AnyPath
from pairclust.knn.cells import Cells
from pairclust.link import Model
from pairclust.report.centres import codes_of, find_centres
from pairclust.report.choosing import MOST_THUMBNAILS, choose, surest_first
from pairclust.report.content import Listing
from pairclust.report.layout import MOST_MAPPED, lay_out
from pairclust.report.mistakes import Mistakes, find_mistakes
from pairclust.report.page import render
from pairclust.report.people import People, check_lengths, rank_people, size_bands
from pairclust.report.suggestions import MOST_COMPARED, Pair, likely_pairs
from pairclust.settings import Compute


def write_report(
    path: AnyPath,
    faces: Faces | np.ndarray | None,
    labels: np.ndarray,
    confidence: np.ndarray | None,
    *,
    ids: np.ndarray | None = None,
    names: Mapping[int, str] | None = None,
    places: Places | None = None,
    truth: np.ndarray | None = None,
    truth_names: np.ndarray | None = None,
    library: str | None = None,
    model: Model | None = None,
    thumbnails: int | None = None,
    compute: Compute = Compute(),
) -> dict[str, int]:
    """Write the gallery of the clusters `labels`, and return counts of what it holds.

    `faces` supplies the embeddings, and `ids`, `places` and `truth` unless those are given. `names` go by cluster
    number, and `truth_names` by code in `truth`. With `library`, the page offers the commands that correct that one.
    `model` says which clusters may be one person, and is by default the bundled one.
    """
    if faces is not None:
        faces = Faces(faces) if isinstance(faces, np.ndarray) else as_faces(faces)
        places = places or faces.places
        if ids is None:
            ids = faces.rows if faces.ids is None else faces.ids
        if truth is None:
            truth, truth_names = faces.labels, faces.names
    people = rank_people(labels, names)
    labels = np.asarray(labels)
    ids, confidence, truth = (None if column is None else np.asarray(column) for column in (ids, confidence, truth))
    embeddings, paths = None if faces is None else faces.embeddings, None if places is None else places.paths
    check_lengths(len(labels), embeddings=embeddings, ids=ids, confidences=confidence, photos=paths, truths=truth)
    scores = metrics.evaluate(truth, labels) if truth is not None and (truth != -1).any() else None

    with open_pool(compute) as pool:
        fit, pairs, geometry = _study(faces, people, model, pool.here) if faces else (None, [], None)
        cells = surest_first(people, confidence, fit)
        mistakes = find_mistakes(people, truth, cells.members) if truth is not None and scores else None
        budget = 0 if places is None else MOST_THUMBNAILS if thumbnails is None else thumbnails
        choice = choose(people, cells, _featured(cells, pairs, mistakes), budget)
        pictures, trouble = _pictures(places, ids, choice.pictured, pool)

    listing = Listing(people, choice.listed, ids)
    counts = {
        **metrics.describe(labels),
        "thumbnails": sum(map(bool, pictures.values())),
        "placeholders": sum(picture is None for picture in pictures.values()),
    }
    content = {
        "counts": counts,
        "library": library,
        "trouble": trouble,
        "gaps": len(faces.gaps.rows) if faces and faces.gaps else 0,
        "sizes": size_bands(people.sizes),
        "clusters": listing.clusters(),
        "faces": listing.faces(confidence),
        "photos": None if paths is None else listing.photos(paths, pictures),
        "geometry": geometry and {**geometry, "pairs": listing.pairs(pairs)},
        "scores": scores,
        "truth": listing.truth(truth, truth_names, mistakes) if truth is not None and mistakes else None,
    }
    with whole_file(path) as file:
        file.write(render(content, listing.index()))
    return counts


def _study(
    faces: Faces, people: People, model: Model | None, pool: Pool
) -> tuple[np.ndarray, list[Pair], dict[str, Any]]:
    codes, compared = codes_of(faces.embeddings, pool), min(people.nobody, MOST_COMPARED)
    centres, fit = find_centres(codes, people, MOST_MAPPED, pool)
    discs = lay_out(centres, people.sizes, pool).round(4).tolist() if people.nobody else []
    return fit, likely_pairs(codes, faces, people, model, pool), {"discs": discs, "compared": compared}


def _featured(cells: Cells, pairs: list[Pair], mistakes: Mistakes | None) -> list[list[np.ndarray]]:
    """The faces that illustrate each pair, each merge and each split."""

    def surest(rank: int) -> np.ndarray:
        return cells.members[cells.starts[rank] : cells.starts[rank + 1]][:3]

    kinds = (mistakes.merges, mistakes.splits) if mistakes else ()
    return [
        [np.r_[surest(pair.larger), surest(pair.smaller)] for pair in pairs],
        *([np.concatenate([part.examples for part in mistake.parts]) for mistake in kind] for kind in kinds),
    ]


def _pictures(
    places: Places | None, ids: np.ndarray | None, rows: np.ndarray, pool: Pool
) -> tuple[dict[int, bytes | None], str | None]:
    """The thumbnails, or why there can be none. The rest of the report is worth having without the extra."""
    if places is None or not len(rows):
        return {}, None
    try:
        from pairclust.report.thumbnails import make_thumbnails
    except InputError as error:
        return {}, str(error)
    return make_thumbnails(places, ids, rows, pool), None
