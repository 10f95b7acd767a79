"""A table of clusters or a library, as `report`, `export` and `evaluate` take them."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from pairclust.errors import InputError
from pairclust.settings import Reading

if TYPE_CHECKING:
    import numpy as np

    from pairclust.formats import Faces
    from pairclust.formats.clusters import Clusters

Source = Annotated[
    Path,
    typer.Argument(metavar="CLUSTERS|LIB", help="What `pairclust cluster` wrote, or a library.", show_default=False),
]
FacesInput = Annotated[
    Path | None, typer.Option("--faces", metavar="INPUT", help="What was clustered: embeddings, or a folder of photos.")
]
Load = Callable[[Path], "Faces"]


class Result(NamedTuple):
    clusters: Clusters
    names: dict[int, str]
    faces: Faces | None


def true_labels(labels: Path, reading: Reading, source: Path, clusters: Clusters) -> tuple[np.ndarray, np.ndarray]:
    """A code for each face of `clusters`, which come from `source`, and the text of each code."""
    from pairclust.formats.labels import read_labels
    from pairclust.formats.matching import Rows, likeness_of_clusters

    paths = {"path": clusters.places.paths} if clusters.places else {}
    rows = Rows(
        source, len(clusters.labels), clusters.ids, source.is_dir(), paths, likeness_of_clusters(clusters.labels)
    )
    return read_labels(labels, reading=reading).of(rows)


def read_result(source: Path, faces: Path | None, load: Load, embeddings: bool = True) -> Result:
    """A table of results or a library, with what `load(faces)` adds. Its places count first, as photos may move."""
    from pairclust.embed import are_forgotten, holds_photos
    from pairclust.formats.clusters import read_clusters
    from pairclust.report.aligning import aligned

    if source.is_dir():
        return read_library(source, embeddings, faces, load)
    found = None
    if faces is None or holds_photos(faces):
        clusters = read_clusters(source)  # first, since embedding may take hours
    if faces is not None:
        given = load(faces)
        if holds_photos(faces) and clusters.ids is not None:  # an older table still has their paths and boxes
            clusters = clusters.only(~are_forgotten(clusters.ids))
        found = aligned(given, clusters.ids, clusters.places) if holds_photos(faces) else None
        if found is None:
            clusters, found = read_clusters(source, given), given
    texts = () if clusters.names is None else zip(clusters.labels.tolist(), clusters.names.tolist(), strict=True)
    names = {number: name for number, name in texts if name}
    return Result(clusters._replace(places=(found and found.places) or clusters.places), names, found)


def read_library(path: Path, embeddings: bool, faces: Path | None = None, load: Load | None = None) -> Result:
    """A library has its own embeddings, so `faces` adds only labels and places."""
    from dataclasses import replace

    from pairclust.formats.clusters import Clusters
    from pairclust.library import Library, is_library
    from pairclust.report.aligning import aligned

    if not is_library(path):
        raise InputError(f"{path}: this folder is not a library. Name one, or what `pairclust cluster` wrote.")
    own, labels, confidence, names = Library(path).snapshot(embeddings)
    if faces and load:
        given = aligned(load(faces), own.ids, own.places)
        if given is None:
            raise InputError(f"{faces}: it has none of the library's ids. A library needs no --faces; use --labels.")
        own = replace(own, labels=given.labels, names=given.names, places=given.places)
    return Result(Clusters(labels, confidence, own.ids, None, own.places), names, own)
