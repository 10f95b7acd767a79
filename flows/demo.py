"""The generated demo set, in the form that a user's own files would have."""

import numpy as np

from flows.hashes import face_marks
from flows.params import DEMO
from flows.store import prepared
from pairclust.formats.arrays import write_npz
from pairclust.synthetic import generate

FACES, PEOPLE = 6000, 400


def write_demo() -> None:
    """Half of the people are for training and half for the test."""
    embeddings, labels = generate(FACES, PEOPLE)
    for half, part in enumerate(("train", "test")):
        rows = labels % 2 == half
        write_npz(prepared(DEMO / f"{part}.npz"), {"embeddings": embeddings[rows], "labels": labels[rows]})


def has_demo_faces(embeddings: np.ndarray) -> bool:
    """Whether any of the faces is the demo's, wherever it has been copied and in whatever format."""
    demo = generate(FACES, PEOPLE)[0]
    return embeddings.shape[1] == demo.shape[1] and bool(np.isin(face_marks(demo), face_marks(embeddings)).any())
