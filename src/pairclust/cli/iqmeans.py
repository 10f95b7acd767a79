"""`pairclust iqmeans`"""

from pathlib import Path
from typing import Annotated

import typer

from pairclust.cli.options import LabelFile, output
from pairclust.cli.printing import print_figures
from pairclust.errors import InputError
from pairclust.settings import Compute, Quantising, Reading


def iqmeans(
    source: Annotated[
        Path, typer.Argument(metavar="INPUT", help="A file of vectors, or a folder of shards.", show_default=False)
    ],
    out: Annotated[Path, output("The .npz file to write.")],
    k: Annotated[int, typer.Option("-k", min=1, help="The number of centroids.", show_default=False)],
    labels: LabelFile = None,
    *,
    quantising: Quantising,
    reading: Reading,
    compute: Compute,
) -> None:
    """Group vectors into themes, however many there are. Writes each one's label, and the centroids."""
    from pairclust import formats
    from pairclust import iqmeans as method
    from pairclust.formats.points import read_points, write_themes
    from pairclust.library import is_library

    formats.check_output(out, [source, labels], [".npz"])
    if source.is_dir() and out.resolve().parent.samefile(source):
        raise InputError(f"{out}: among the shards, the output would be taken for one. Write it to another folder.")
    if source.is_dir() and is_library(source):
        raise InputError(f"{source}: this is a library, not a folder of shards. Name the embeddings that went into it.")
    points = read_points(source, labels, reading)
    formats.check_output(out, points.sources)
    with formats.about(source):
        themes = method.iqmeans(points, k, quantising, compute)
    write_themes(out, themes, points)
    counts = {"points": len(points), "k": len(themes.centroids)}
    print_figures({**counts, "distortion": f"{themes.distortion:.6g}", **points.purity(themes), "written": str(out)})
