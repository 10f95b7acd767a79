"""`pairclust train`"""

import sys
from pathlib import Path
from typing import Annotated

from pairclust.cli.options import Input, LabelFile, output
from pairclust.cli.printing import print_figures
from pairclust.settings import Compute, Embedding, Mining, Reading, Search, Training


def train(
    source: Input,
    out: Annotated[Path, output("The model file to write.")],
    labels: LabelFile = None,
    *,
    reading: Reading,
    embedding: Embedding,
    mining: Mining,
    training: Training,
    search: Search,
    compute: Compute,
) -> None:
    """Learn a model from labelled faces. Prints its scores on people who were kept out of the training."""
    from pairclust import formats, link
    from pairclust.inputs import load_faces

    formats.check_output(out, [source, labels])
    faces = load_faces(source, labels, reading, embedding, compute)
    people = formats.labels_to_learn(faces)
    formats.check_output(out, faces.sources)
    with formats.about(source):
        trained = link.learn(faces.embeddings, people, mining, training, search, compute)
    formats.write_model(out, trained.model)
    if trained.model is link.bundled_model():
        reason = "did worse on the validation people" if trained.scores else "needs 8 people with two faces or more"
        print(f"Training {reason}, so {out} holds the bundled model.", file=sys.stderr)
    if trained.scores.get("pair_accuracy", 1) <= 0.5:
        remedy = "Label more faces, or leave out --method paper."
        print(f"{out} tells the validation people's pairs apart no better than chance. {remedy}", file=sys.stderr)
    print_figures({**trained.scores, "written": str(out)})
