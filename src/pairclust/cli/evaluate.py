"""`pairclust evaluate`"""

import json
from pathlib import Path
from typing import Annotated

import typer

from pairclust.cli.printing import print_figures


def evaluate(
    predicted: Annotated[
        Path, typer.Argument(metavar="PREDICTED", help="What `pairclust cluster` or another tool wrote.")
    ],
    truth: Annotated[Path, typer.Argument(metavar="TRUTH", help="A label file, or an .npz with labels.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Score clusters against the true people. Rows are matched by id when both files have ids, else by order."""
    from pairclust import formats, metrics

    people, clusters = formats.read_for_scoring(predicted, truth)
    with formats.about(truth):
        scores = metrics.evaluate(people, clusters)
    if as_json:
        print(json.dumps(scores))
    else:
        print_figures(scores)
