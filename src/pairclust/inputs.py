"""The one way in for every command and flow: a file of embeddings, or a folder of photos."""

from dataclasses import asdict, replace
from pathlib import Path

from pairclust.embed import Embedded, embed_photos, holds_photos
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
    keep: bool = False,
) -> Faces:
    """The faces of a file, a photo or a folder. `labels` names a label file to use in place of their own labels."""
    faces, found = load_input(path, labels, reading, embedding, compute, keep=keep)
    if found:
        found.require_faces()
    return faces


def load_input(
    path: AnyPath,
    labels: AnyPath | None,
    reading: Reading,
    embedding: Embedding,
    compute: Compute,
    *,
    expected: str | None = None,
    allow_empty: bool = False,
    keep: bool = False,
) -> tuple[Faces, Embedded | None]:
    """The faces, of which photos may have none, and what became of any photos. The options are the readers'."""
    if not holds_photos(Path(path)):
        if embedding.folder_labels and Path(path).is_dir() and labels is None:
            reading = replace(reading, label_column="folder")
        return read_faces(path, labels, keep=keep, **asdict(reading)), None
    given = None if labels is None else read_labels(Path(labels), reading=reading)  # first: embedding may take hours
    found = embed_photos(path, embedding, compute, expected=expected, allow_empty=allow_empty)
    return with_labels(found.faces, given if len(found.faces) else None), found
