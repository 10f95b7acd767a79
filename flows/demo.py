"""The generated demo set, in the form that a user's own files would have."""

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
