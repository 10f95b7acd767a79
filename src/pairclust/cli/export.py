"""`pairclust export`"""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from pairclust.cli.options import output
from pairclust.cli.printing import print_figures, warn_of_missing_photos
from pairclust.cli.results import FacesInput, Source, read_result
from pairclust.errors import InputError
from pairclust.settings import Compute, Embedding, Reading


def export(
    source: Source,
    out: Annotated[Path, output("A new or empty folder, or that of an earlier export, which is brought up to date.")],
    faces: FacesInput = None,
    links: Annotated[bool, typer.Option("--links/--copies", help="Make symbolic links, or copy the photos.")] = False,
    singles: Annotated[bool, typer.Option("--singles", help="Give a folder to people seen only once, too.")] = False,
    *,
    reading: Reading,
    embedding: Embedding,
    compute: Compute,
) -> None:
    """Sort photos into a folder a person. The originals are only read."""
    from pairclust.inputs import load_faces
    from pairclust.report import export_photos

    load = partial(load_faces, reading=reading, embedding=embedding, compute=compute)
    clusters, names, _ = read_result(source, faces, load, embeddings=False)
    if clusters.places is None or not any(clusters.places.paths):
        raise InputError(
            f"{source}: it does not say which photo each face is in. Cluster a folder of photos, or name the folder or "
            "the file from `pairclust embed` that these faces came from (--faces)."
        )
    counts = export_photos(
        out,
        clusters.labels,
        clusters.places,
        ids=clusters.ids,
        names=names,
        links=links,
        singles=singles,
        roots=[path for path in (source, faces) if path and path.is_dir()],
        compute=compute,
    )
    warn_of_missing_photos(counts["missing or changed"], "Photos that are missing or changed", source, faces)
    print_figures({**counts, "written": str(out)})
