"""The one way in for every command and flow: a file of embeddings, or a folder of photos."""

from dataclasses import asdict

from pairclust.formats import Faces, read_faces
from pairclust.formats.files import AnyPath
from pairclust.settings import Compute, Embedding, Reading


def load_faces(
    path: AnyPath,
    labels: AnyPath | None = None,
    reading: Reading = Reading(),
    embedding: Embedding = Embedding(),
    compute: Compute = Compute(),
) -> Faces:
    """The faces of a file. `labels` names a label file to use in place of any labels that come with it."""
    return read_faces(path, labels, **asdict(reading))
