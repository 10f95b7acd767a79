import json
import re
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from pairclust.embed.identity import identify
from pairclust.embed.records import as_stored, face_ids
from pairclust.formats import Faces
from pairclust.formats.faces import Places


@pytest.fixture
def run(command):
    """Gives a command's exit code and what it printed on stderr."""
    return lambda *words: command(*words)[::2]


@pytest.fixture(scope="session")
def content():
    """The data in a report."""
    return lambda path: json.loads(re.search(r'type="application/json">(.*?)</script>', path.read_text())[1])


@pytest.fixture(scope="session")
def faces_of():
    """Faces with clear embeddings for the given people."""

    def make(people, **fields):
        rng = np.random.default_rng(0)
        centres = rng.normal(size=(max(people) + 1, 64))
        return Faces((centres[people] + 0.4 * rng.normal(size=(len(people), 64))).astype(np.float32), **fields)

    return make


@pytest.fixture(scope="session")
def album(faces_of):
    """`album(folder, {"a.jpg": [0, 1]})` draws photos of those people, as red squares on blue, and gives the faces."""

    def make(folder, photos):
        people, paths, boxes, ids = [], [], [], []
        for number, (name, present) in enumerate(photos.items()):
            path, image = folder / name, Image.new("RGB", (900, 600), "blue")
            path.parent.mkdir(parents=True, exist_ok=True)
            image.paste((number * 40 % 256, number // 6 * 20, 0), (0, 500, 100 + 8 * number, 600))
            own = np.array([(40 + 300 * place, 60, 200, 200) for place in range(len(present))])
            for left, top, width, height in own:
                image.paste("red", (left, top, left + width, top + height))
            image.save(path, "JPEG", comment="a private remark")
            photo = identify(path.read_bytes())
            ids += face_ids(photo, as_stored(own, photo), {})
            people, paths, boxes = [*people, *present], paths + [str(path)] * len(present), [*boxes, *own]
        places = Places(np.array(paths, object), np.array(boxes, np.float32), np.ones(len(paths), np.float32))
        codes = np.unique(paths, return_inverse=True)[1].astype(np.int32)
        return replace(faces_of(people), ids=np.array(ids), places=places, photos=codes), np.array(people)

    return make
