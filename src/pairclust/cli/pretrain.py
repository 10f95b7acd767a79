"""`pairclust pretrain`"""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from pairclust.cli.options import output
from pairclust.cli.printing import print_figures
from pairclust.settings import MAX_SEED, Compute, Reading


def pretrain(
    sources: Annotated[list[Path], typer.Argument(metavar="INPUT...", help="Labelled embeddings, from any embedders.")],
    out: Annotated[Path, output("The model file to write.")],
    effort: Annotated[float, typer.Option(min=0.001, max=10, help="Scales the training data, and the time.")] = 1,
    seed: Annotated[int, typer.Option(min=0, max=MAX_SEED)] = 0,
    *,
    reading: Reading,
    compute: Compute,
) -> None:
    """Train a model for any embedder from nothing, as the bundled one is. To fit your own faces, use `train`."""
    from pairclust import formats, link
    from pairclust.knn import check_embeddings

    sets = [formats.read_labelled_faces(source, **asdict(reading)) for source in sources]
    formats.check_output(out, [path for faces, _ in sets for path in faces.sources])
    for source, (faces, _) in zip(sources, sets, strict=True):
        with formats.about(source):
            check_embeddings(faces.embeddings)
    formats.write_model(
        out, link.pretrain([(faces.embeddings, labels) for faces, labels in sets], effort, seed, compute)
    )
    print_figures({"written": str(out)})
