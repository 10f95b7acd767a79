"""`pairclust embed`"""

from pathlib import Path
from typing import Annotated

import typer

from pairclust.cli.options import output
from pairclust.cli.printing import print_figures
from pairclust.settings import Compute, Embedding


def embed(
    photos: Annotated[Path, typer.Argument(metavar="PHOTOS", help="A folder tree, or one photo.", show_default=False)],
    out: Annotated[Path, output("The file to write: .parquet or .npz.")],
    *,
    embedding: Embedding,
    compute: Compute,
) -> None:
    """Find and embed every face in a folder of photos. A later run embeds only what is new or changed."""
    from pairclust import formats
    from pairclust.embed import embed_photos

    formats.check_output(out, [photos], formats.FACE_SUFFIXES)
    embedded = embed_photos(photos, embedding, compute)
    formats.write_faces(out, embedded.require_faces())
    print_figures({**embedded.figures(), "written": str(out)})
