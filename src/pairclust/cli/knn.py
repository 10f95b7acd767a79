"""`pairclust knn`"""

from pathlib import Path
from typing import Annotated

import typer

from pairclust.cli.options import Dim, Input, output
from pairclust.cli.printing import print_figures
from pairclust.settings import MAX_K, Compute, Search


def knn(
    source: Input,
    out: Annotated[Path, output("The .npz file to write.")],
    k: Annotated[int, typer.Option("-k", min=1, max=MAX_K, help="Neighbours a face.")] = 80,
    dim: Dim = None,
    *,
    search: Search,
    compute: Compute,
) -> None:
    """Find each face's nearest neighbours. Writes their row numbers and cosine similarities, nearest first."""
    from pairclust import formats
    from pairclust.knn import build_graph

    faces = formats.read_faces(source, dim=dim)
    formats.check_output(out, faces.sources, [".npz"])
    with formats.about(source):
        graph = build_graph(faces.embeddings, k, search, compute)
    formats.write_graph(out, graph)
    print_figures({"faces": len(faces), "k": graph.ids.shape[1], "recall@10": graph.recall, "written": str(out)})
