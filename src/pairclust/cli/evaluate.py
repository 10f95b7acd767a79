"""`pairclust evaluate`"""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from pairclust.cli.printing import print_figures
from pairclust.cli.results import read_library, true_labels
from pairclust.settings import Reading


def evaluate(
    predicted: Annotated[
        Path, typer.Argument(metavar="PREDICTED", help="What `pairclust cluster` or another tool wrote, or a library.")
    ],
    truth: Annotated[Path, typer.Argument(metavar="TRUTH", help="A label file, or any file of faces with labels.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    id_column: Annotated[str | None, typer.Option(help="TRUTH's column of face ids, or none.")] = None,
    label_column: Annotated[str | None, typer.Option(help="TRUTH's column of people.")] = None,
) -> None:
    """Score clusters against the true people. Rows are matched by id when both files have ids, else by order."""
    from pairclust import formats, metrics

    reading = Reading(id_column=id_column, label_column=label_column)
    if predicted.is_dir():
        result = read_library(predicted, embeddings=False).clusters
        people, clusters = true_labels(truth, reading, predicted, result)[0], result.labels
    else:
        people, clusters = formats.read_for_scoring(predicted, truth, reading)
    with formats.about(truth):
        scores = metrics.evaluate(people, clusters)
    if unassigned := int(((clusters < 0) & (people >= 0)).sum()):
        reason = "have cluster -1, as rows with no embedding do. Each counts as a cluster of one."
        print(f"{predicted}: {unassigned:,} of the scored faces {reason}", file=sys.stderr)
    if as_json:
        print(json.dumps(scores))
    else:
        print_figures(scores)
