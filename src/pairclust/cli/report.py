"""`pairclust report`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from pairclust.cli.options import LabelFile, output
from pairclust.cli.printing import print_figures
from pairclust.errors import InputError
from pairclust.settings import Compute, Embedding, Reading

if TYPE_CHECKING:
    from pairclust.formats import Faces
    from pairclust.formats.clusters import Clusters

Source = Annotated[
    Path,
    typer.Argument(metavar="CLUSTERS|LIB", help="What `pairclust cluster` wrote, or a library.", show_default=False),
]
FacesInput = Annotated[
    Path | None, typer.Option("--faces", metavar="INPUT", help="What was clustered: embeddings, or a folder of photos.")
]


class Result(NamedTuple):
    clusters: "Clusters"
    names: dict[int, str]
    faces: "Faces | None"


def report(
    source: Source,
    out: Annotated[Path, output("The .html file to write.")],
    faces: FacesInput = None,
    labels: LabelFile = None,
    thumbnails: Annotated[
        int | None, typer.Option(min=0, help="The most faces to picture. By default, as many as keep the file small.")
    ] = None,
    *,
    reading: Reading,
    embedding: Embedding,
    compute: Compute,
) -> None:
    """Write a gallery of the people as one HTML file, with what to check and, given labels, the scores."""
    from pairclust import formats
    from pairclust.formats.labels import read_labels
    from pairclust.formats.matching import Rows, match
    from pairclust.report import write_report

    formats.check_output(out, [source, faces, labels], (".html", ".htm"))
    clusters, names, found = read_result(source, faces, labels if faces else None, reading, embedding, compute)
    truth = truth_names = None
    if labels and not faces:
        given = read_labels(labels, reading=reading)
        truth, truth_names = (
            match(given.codes, given.rows, Rows(source, len(clusters.labels), clusters.ids)),
            given.names,
        )
    with formats.about(faces or source):
        counts = write_report(
            out,
            found,
            clusters.labels,
            clusters.confidence,
            ids=clusters.ids,
            names=names,
            places=clusters.places,
            truth=truth,
            truth_names=truth_names,
            library=str(source) if source.is_dir() else None,
            thumbnails=thumbnails,
            compute=compute,
        )
    print_figures({**counts, "written": str(out)})


def read_result(
    source: Path, faces: Path | None, labels: Path | None, reading: Reading, embedding: Embedding, compute: Compute
) -> Result:
    """A table of results or a library. Where the photos are is taken from `faces` first, as they may have moved."""
    from pairclust.formats.clusters import read_clusters
    from pairclust.inputs import load_faces

    if not (source.is_file() or _is_library(source)):  # first, since embedding may take hours
        raise InputError(f"{source}: this is no file and no library. Name what `pairclust cluster` wrote, or a library.")
    found = load_faces(faces, labels, reading, embedding, compute) if faces else None
    if source.is_dir():
        return _read_library(source, found)
    clusters = read_clusters(source, found)
    texts = () if clusters.names is None else zip(clusters.labels.tolist(), clusters.names.tolist(), strict=True)
    names = {number: name for number, name in texts if name}
    return Result(clusters._replace(places=(found and found.places) or clusters.places), names, found)


def _is_library(path: Path) -> bool:
    from pairclust.library import is_library

    return is_library(path)


def _read_library(path: Path, given: "Faces | None") -> Result:
    """A library has its own embeddings and photos, so `given` adds only its labels."""
    from dataclasses import replace

    from pairclust.formats.clusters import Clusters
    from pairclust.formats.matching import Rows, match
    from pairclust.library import Library

    snapshot = Library(path).snapshot()
    faces = snapshot.faces
    if given and given.labels is not None:
        truth = match(given.labels, Rows(given.sources[0], len(given), given.ids), Rows(path, len(faces), faces.ids))
        faces = replace(faces, labels=truth, names=given.names)
    clusters = Clusters(snapshot.labels, snapshot.confidence, faces.ids, None, faces.places)
    return Result(clusters, dict(snapshot.names), faces)
