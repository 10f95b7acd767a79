"""Whether two sets of embeddings are plainly from different embedders, when neither says what made it.

An embedder leaves some directions nearly unused. Its other faces, of whomever, stay out of them too, while those of
another embedder have no reason to.
"""

import numpy as np

_SAMPLE, _FEWEST = 1200, 60  # faces
_SAME_SHOT = 0.75  # a centred cosine; repeated shots would make any embedder seem to use few directions
# Shares of the squared length in the less used half of the directions, where chance puts 0.5. The embedder's own faces
# put 0.01 there under dlib and 0.06 under FaceNet. SFace uses all directions, so it is told only from the other side.
_UNUSED, _FOREIGN = 0.08, 0.35


def from_another_embedder(stored: np.ndarray, codes: np.ndarray, dim: int) -> bool:
    ours, theirs = (_sample(rows, dim) for rows in (stored, codes))
    if not (len(ours) and len(theirs)):
        return False
    return _is_foreign(theirs, ours) or _is_foreign(ours, theirs)


def _sample(codes: np.ndarray, dim: int) -> np.ndarray:
    rows = codes[:: len(codes) // _SAMPLE + 1, :dim].astype(np.float32)
    rows = rows[rows.any(axis=1)]  # forgotten faces are zeros
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def _is_foreign(rows: np.ndarray, known: np.ndarray) -> bool:
    """Whether `rows` lie in directions that `known` avoid, as measured on faces that did not choose them."""
    if len(known) < _FEWEST or not 32 <= known.shape[1] <= 1024:
        return False
    centred = known - known.mean(axis=0)
    centred /= np.linalg.norm(centred, axis=1, keepdims=True).clip(1e-9)
    known = known[np.tril(centred @ centred.T, -1).max(axis=1) < _SAME_SHOT]
    held, rest = known[::4], np.delete(known, slice(None, None, 4), axis=0)
    weak = np.linalg.eigh(rest.T @ rest)[1][:, : known.shape[1] // 2]
    own, foreign = (np.square(some @ weak).sum(axis=1).mean() for some in (held, rows))
    return bool(len(known) >= _FEWEST and own < _UNUSED and foreign > _FOREIGN)
