"""Who a face is."""

import numpy as np

from pairclust.library import linking
from pairclust.library.history import History
from pairclust.library.intake import look_up
from pairclust.library.roll import NOBODY, Roll
from pairclust.library.views import Match
from pairclust.link.growing import recognise
from pairclust.settings import Compute


def search(roll: Roll, queries: np.ndarray, compute: Compute) -> list[Match]:
    if not roll.present.any():
        return [Match(None, None, 1.0, None)] * len(queries)
    store, codes, names = roll.store, roll.store.array("embeddings"), History(roll).names()
    with linking.small_pool(compute) as pool:
        faces, confidence = recognise(linking.load(roll), codes, queries, linking.model_of(store), pool)
    # The graph has one face for each set of copies, and a correction may have given another of them to someone else.
    parted = roll.leads[roll.present & (roll.people != roll.people[roll.leads])]
    for at in np.flatnonzero(np.isin(faces, parted)):
        copies = np.flatnonzero(roll.leads == faces[at])
        faces[at] = copies[np.linalg.norm(codes[copies].astype(float) - queries[at], axis=1).argmin()]
    people = np.where(faces < 0, NOBODY, roll.people[faces]).tolist()
    ids = dict(look_up(store, "id", "row", np.unique(faces).tolist()))
    return [
        Match(None, None, sure, None) if person == NOBODY else Match(person, names.get(person), sure, ids[face])
        for person, face, sure in zip(people, faces.tolist(), confidence.tolist(), strict=True)
    ]
