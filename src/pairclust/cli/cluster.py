"""`pairclust cluster`"""

from math import isnan
from pathlib import Path
from typing import Annotated

import typer

from pairclust.cli.options import Input, output
from pairclust.cli.printing import print_figures
from pairclust.settings import Compute, Embedding, Linking, Reading, Search


def cluster(
    source: Input,
    out: Annotated[Path, output("The table to write: .csv, .parquet, or .txt for one cluster a line.")],
    model: Annotated[
        str | None, typer.Option(help="From `pairclust train`, or models:/NAME@ALIAS. By default, the bundled model.")
    ] = None,
    graph: Annotated[
        Path | None, typer.Option(help="Skip the search: a graph from `pairclust knn`, learn-to-cluster or FaceMap.")
    ] = None,
    keep_columns: Annotated[
        bool, typer.Option("--keep-columns", help="Also write the input's other columns, but not its embeddings.")
    ] = False,
    *,
    linking: Linking,
    reading: Reading,
    embedding: Embedding,
    search: Search,
    compute: Compute,
) -> None:
    """Group faces by person. Writes an id, a cluster and a confidence for each face, in input order."""
    from pairclust import formats, link, metrics
    from pairclust.embed import holds_photos
    from pairclust.formats.gaps import with_gaps
    from pairclust.inputs import load_faces

    # Whatever can be refused is refused first, since embedding photos may take hours.
    suffixes = [suffix for suffix in formats.CLUSTER_SUFFIXES if suffix != ".txt" or not keep_columns]
    formats.check_output(out, [source, graph, Path(model) if model else None], suffixes)
    classifier = formats.read_model(model) if model else link.bundled_model()
    faces = load_faces(source, None, reading, embedding, compute, keep_columns)
    formats.check_output(out, faces.sources)
    neighbours = formats.read_graph(graph, faces.embeddings, classifier.k) if graph else None
    with formats.about(source):
        labels, confidence, recall = link.cluster(
            faces.embeddings,
            classifier,
            graph=neighbours,
            photos=faces.photos,
            tracks=faces.tracks,
            linking=linking,
            search=search,
            compute=compute,
        )
    # The ids of faces found in photos would mean nothing to the user on their own.
    places = faces.places if holds_photos(source) else None
    others = faces.columns if keep_columns else None
    formats.write_clusters(out, labels, confidence, faces.ids, gaps=faces.gaps, places=places, others=others)
    measured = {} if isnan(recall) else {"recall@10": recall}
    print_figures({**metrics.describe(with_gaps(labels, faces.gaps, -1)), **measured, "written": str(out)})
