"""The one way in for every command and flow: a file of embeddings, or a folder of photos."""

from dataclasses import asdict
from pathlib import Path

from pairclust.embed import embed_photos, holds_photos
from pairclust.formats import Faces, read_faces, with_labels
from pairclust.formats.files import AnyPath
from pairclust.formats.labels import read_labels
from pairclust.settings import Compute, Embedding, Reading


def load_faces(
    path: AnyPath,
    labels: AnyPath | None = None,
    reading: Reading = Reading(),
    embedding: Embedding = Embedding(),
    compute: Compute = Compute(),
) -> Faces:
    """The faces of a file, a photo or a folder. `labels` names a label file to use in place of their own labels."""
    if not holds_photos(Path(path)):
        return read_faces(path, labels, **asdict(reading))
    given = None if labels is None else read_labels(Path(labels), reading=reading)  # first: embedding may take hours
    return with_labels(embed_photos(path, embedding, compute).require_faces(), given)
