"""Which of the labelled people are set aside for validation."""

import hashlib

import numpy as np

from flows.hashes import face_marks
from pairclust.formats import Faces
from pairclust.link import hold_out

_SAMPLE = 200


def validation_faces(known: Faces, test: Faces, share: float, seed: int) -> np.ndarray:
    """As many people as `hold_out` takes, none of whom the test set scores.

    They are chosen by a hash of their names, so that a set that grows keeps its validation people. Otherwise the
    champion would have been trained on most of the people that its challenger is compared on.
    """
    labels, names = _people(known)
    labels = np.where(np.isin(labels, _test_people(known, test)), -1, labels)
    sizes = np.bincount(labels[labels >= 0], minlength=len(names))
    taken = np.unique(labels[hold_out(labels, share)])
    order = np.argsort([hashlib.sha256(ascii((seed, name)).encode()).hexdigest() for name in names])
    chosen = [order[kind[order]][: kind[taken].sum()] for kind in (sizes == 1, sizes > 1)]
    return np.isin(labels, np.concatenate(chosen))


def _people(faces: Faces) -> tuple[np.ndarray, list[str]]:
    assert faces.labels is not None
    names = range(faces.labels.max() + 1) if faces.names is None else faces.names
    return faces.labels, [str(name) for name in names]


def _test_people(known: Faces, test: Faces) -> np.ndarray:
    """The people of `known` who share a face with the labelled part of `test`, or a label that means the same."""
    if not test.labelled:
        return np.empty(0, int)
    (ours, our_names), (theirs, their_names) = _people(known), _people(test)
    found = ours[np.isin(face_marks(known.embeddings), face_marks(test.embeddings)[theirs >= 0])]
    ours_of = {our_names[code]: code for code in np.unique(ours[ours >= 0])}
    pairs = [(ours_of[name], code) for code in np.unique(theirs[theirs >= 0]) if (name := their_names[code]) in ours_of]
    if pairs:
        # Two files may each number their own people from 0, so the faces must bear the labels out.
        sample = np.array(pairs[:: -(-len(pairs) // _SAMPLE)])
        likeness = _centres(known.embeddings, ours, sample[:, 0]) @ _centres(test.embeddings, theirs, sample[:, 1]).T
        if np.mean(likeness.argmax(axis=1) == np.arange(len(sample))) > 0.5:
            found = np.r_[found, [code for code, _ in pairs]]
    return found


def _centres(embeddings: np.ndarray, labels: np.ndarray, people: np.ndarray) -> np.ndarray:
    sums = np.array([embeddings[labels == person].sum(axis=0, dtype=np.float64) for person in people])
    return sums / np.linalg.norm(sums, axis=1, keepdims=True)
