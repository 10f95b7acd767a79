"""`pairclust cluster`"""

from pathlib import Path
from typing import Annotated

import typer

from pairclust.cli.options import Dim, Input, output
from pairclust.cli.printing import print_figures
from pairclust.settings import Compute, Linking, Search


def cluster(
    source: Input,
    out: Annotated[Path, output("The table to write: .csv, .parquet, or .txt for one cluster a line.")],
    model: Annotated[Path | None, typer.Option(help="From `pairclust train`. By default, the bundled model.")] = None,
    dim: Dim = None,
    *,
    linking: Linking,
    search: Search,
    compute: Compute,
) -> None:
    """Group faces by person. Writes an id, a cluster and a confidence for each face, in input order."""
    from pairclust import formats, link, metrics

    faces = formats.read_faces(source, dim=dim)
    formats.check_output(out, [*faces.sources, model], formats.CLUSTER_SUFFIXES)
    classifier = formats.read_model(model) if model else None
    with formats.about(source):
        found = link.cluster(
            faces.embeddings, classifier, photos=faces.photos, linking=linking, search=search, compute=compute
        )
    formats.write_clusters(out, found.labels, found.confidence, faces.ids)
    print_figures({**metrics.describe(found.labels), "recall@10": found.recall, "written": str(out)})
