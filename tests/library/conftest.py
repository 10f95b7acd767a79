from types import SimpleNamespace

import numpy as np
import pytest

from pairclust.formats import Faces
from pairclust.library import Library, linking
from pairclust.synthetic import Population, generate

# People whom any sound model tells apart, so that no test depends on the bundled one's exact answers.
# Their faces vary more than the frames of a burst do.
PLAIN = Population(
    rank=1,
    twins=0,
    kinship=0.1,
    drift=0.3,
    fashion=0,
    noise=0.7,
    unevenness=0.2,
    sway=0.3,
    repeats=0,
    size_spread=0.2,
)


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("PAIRCLUST_CACHE", str(folder))
    return folder


@pytest.fixture(scope="session")
def crowd():
    """600 faces of 30 people. A face's id is "face-ROW", and `of(person)` lists a person's rows."""
    x, y = generate(600, 30, 64, 0, PLAIN)

    def faces(rows, **more):
        rows = np.arange(600)[rows]
        return Faces(x[rows], np.array([f"face-{row}" for row in rows]), **more)

    return SimpleNamespace(x=x, y=y, faces=faces, of=lambda person: np.flatnonzero(y == person))


@pytest.fixture(params=["whole", "in part"])
def either_way(request, monkeypatch):
    """Run once as a small library does, which clusters everything at each add, and once as a large one does."""
    if request.param == "in part":
        monkeypatch.setattr(linking, "WHOLE_UP_TO", 0)
        monkeypatch.setattr(linking, "LARGE_ADD", 0.5)


@pytest.fixture
def library(tmp_path, crowd):
    """The first 400 faces."""
    library = Library(tmp_path / "library")
    library.add(crowd.faces(slice(400)))
    return library


def _who(library):
    faces, labels, _, _ = library.snapshot(embeddings=False)
    return {int(face.removeprefix("face-")): person for face, person in zip(faces.ids, labels.tolist(), strict=True)}


def _state(library):
    faces, labels, confidence, names = library.snapshot()
    return faces.ids.tolist(), faces.embeddings.tobytes(), labels.tolist(), confidence.tolist(), names


@pytest.fixture(scope="session")
def look():
    """`who`: each row's person. `state`: all that a reader sees. `files`: every byte."""
    return SimpleNamespace(
        who=_who, state=_state, files=lambda library: {path.name: path.read_bytes() for path in library.path.iterdir()}
    )
