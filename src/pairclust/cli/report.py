"""`pairclust report`"""

from pathlib import Path
from typing import Annotated

import typer

from pairclust.cli.options import LabelFile, output
from pairclust.cli.printing import print_figures, warn_of_missing_photos
from pairclust.cli.results import FacesInput, Source, read_result, true_labels
from pairclust.settings import Compute, Embedding, Reading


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
    from pairclust.embed import holds_photos
    from pairclust.inputs import load_faces
    from pairclust.library import Library
    from pairclust.report import write_report

    formats.check_output(out, [source, faces, labels], (".html", ".htm"))
    # A file of embeddings may have rows without one, and its reader matches labels past those.
    early = labels if faces and source.is_file() and not holds_photos(faces) else None
    clusters, names, found = read_result(
        source, faces, lambda path: load_faces(path, early, reading, embedding, compute)
    )
    truth, truth_names = true_labels(labels, reading, source, clusters) if labels and not early else (None, None)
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
            model=Library(source).model if source.is_dir() else None,
            thumbnails=thumbnails,
            compute=compute,
        )
    warn_of_missing_photos(counts["placeholders"], "Faces whose photo is missing or changed", source, faces)
    print_figures({**counts, "written": str(out)})
