"""The ingest stage."""

import numpy as np

from flows import store
from flows.hashes import file_hashes
from flows.params import Params
from flows.stage import Figures, stage
from pairclust.errors import InputError
from pairclust.formats import about, read_faces, read_labelled_faces
from pairclust.knn import check_embeddings
from pairclust.link import hold_out


@stage()
def ingest(params: Params) -> Figures:
    """Read and check the user's files, and set validation people aside from the training set."""
    known, labels = read_labelled_faces(*params.ingest.files("train"))
    test = read_faces(*params.ingest.files("test"))
    dim = known.embeddings.shape[1]
    # Checked here, while a row's number is still the one in the user's file.
    for faces in (known, test):
        with about(faces.sources[0]):
            check_embeddings(faces.embeddings)
            if faces.embeddings.shape[1] != dim:
                raise InputError(
                    f"the embeddings have {faces.embeddings.shape[1]} dimensions, and the training set's have {dim}. "
                    "Take both sets from one embedder."
                )
    held = hold_out(labels, params.ingest.validation_share, params.ingest.seed)
    parts = {"train": (known, ~held), "validation": (known, held), "test": (test, np.ones(len(test), bool))}
    figures = {"dim": dim}
    for part, (faces, chosen) in parts.items():
        store.save_part(part, faces, np.flatnonzero(chosen))
        people = store.labels_of(faces)[chosen]
        figures |= {f"{part}_faces": len(people), f"{part}_people": len(np.unique(people[people >= 0]))}
    store.save_json(store.HASHES, file_hashes("train", known.sources) | file_hashes("test", test.sources))
    return figures
