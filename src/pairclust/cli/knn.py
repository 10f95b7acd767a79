"""`pairclust knn`"""

from pathlib import Path
from typing import Annotated

import typer

from pairclust.cli.options import Input, output
from pairclust.cli.printing import print_figures
from pairclust.settings import MAX_K, Compute, Embedding, Reading, Search


def knn(
    source: Input,
    out: Annotated[Path, output("The .npz file to write.")],
    k: Annotated[int, typer.Option("-k", min=1, max=MAX_K, help="Neighbours a face.")] = 80,
    *,
    reading: Reading,
    embedding: Embedding,
    search: Search,
    compute: Compute,
) -> None:
    """Find each face's nearest neighbours. Writes their row numbers and cosine similarities, nearest first."""
    from pairclust import formats
    from pairclust.inputs import load_faces
    from pairclust.knn import build_graph

    formats.check_output(out, [source], [".npz"])
    faces = load_faces(source, None, reading, embedding, compute)
    formats.check_output(out, faces.sources)
    with formats.about(source):
        graph = build_graph(faces.embeddings, k, search, compute)
    formats.write_graph(out, graph, faces.gaps)
    print_figures({"faces": len(faces), "k": graph.ids.shape[1], "recall@10": graph.recall, "written": str(out)})
