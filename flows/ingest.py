"""The ingest stage."""

from pathlib import Path

import numpy as np

from flows import sets, store
from flows.demo import has_demo_faces
from flows.faults import InputChangedError
from flows.hashes import content_hash, file_hashes, files_in
from flows.params import DEMO, Params
from flows.private import keep_out_of_git
from flows.split import validation_faces
from flows.stage import Figures, note
from pairclust.errors import InputError
from pairclust.formats import Faces, about
from pairclust.inputs import load_faces
from pairclust.knn import check_embeddings


def ingest(params: Params) -> Figures:
    """Read and check the user's files or photos, and set validation people aside from the training set."""
    given, before = params.ingest, _listing(params.ingest.folder)
    keep_out_of_git(given.folder)
    test, hashes = _load(params, "test", given.test, given.test_labels)
    known = Faces(test.embeddings[:0], labels=np.empty(0, np.int32))
    if given.train:
        known, train_hashes = _load(params, "train", given.train, given.train_labels)
        hashes = train_hashes | hashes
        _check_together(known, given.folder / given.train, test, given.folder / given.test)
    if _listing(given.folder) != before:
        raise InputChangedError(f"{given.folder} changed while it was read. Run again once the copying has ended.")

    assert known.labels is not None
    held = validation_faces(known, test, given.validation_share, given.seed) if given.train else np.empty(0, bool)
    if given.train and not held.any():
        note("Nobody could be set aside for validation: there are too few labelled people outside the test set.")
    demo = given.folder.resolve() == DEMO.resolve() or has_demo_faces((known if given.train else test).embeddings)
    figures = {"dim": test.embeddings.shape[1], "demo": int(demo)}
    for part, chosen in (("train", ~held), ("validation", held)):
        sets.save_labelled(part, known.embeddings, known.labels, chosen)
        figures |= {f"{part}_faces": int(chosen.sum()), f"{part}_people": _count_people(known.labels[chosen])}
    sets.save_test(test)
    store.save_json(store.HASHES, hashes)
    return figures | {
        "test_faces": len(test),
        "test_people": _count_people(test.labels),
        "test_rows_without_embedding": len(test.gaps.rows) if test.gaps else 0,
    }


def _load(params: Params, part: str, name: Path, labels: Path | None) -> tuple[Faces, dict[str, str]]:
    path, labels, reading, embedding = params.ingest.source(name, labels)
    faces = load_faces(path, labels, reading, embedding, params.compute)
    with about(path):
        check_embeddings(faces.embeddings)  # here, while a row's number is still the one in the user's file
    # To hash a folder of photos would be to read them all again, when only the new ones have been opened.
    return faces, {part: content_hash(faces)} if path.is_dir() else file_hashes(part, faces.sources)


def _check_together(known: Faces, known_path: Path, test: Faces, test_path: Path) -> None:
    if not known.labelled:
        with about(known_path):
            raise InputError(
                "no face has a label. Name a file in ingest.train_labels, set ingest.embedding.folder_labels for"
                " photos, or set ingest.train to null to cluster without training."
            )
    theirs, ours = (f"{faces.embeddings.shape[1]} dimensions" for faces in (test, known))
    if theirs == ours and test.embedder and known.embedder:
        theirs, ours = (f"the embedder {faces.embedder}" for faces in (test, known))
    if theirs != ours:
        with about(test_path):
            raise InputError(
                f"the embeddings have {theirs}, and the training set's have {ours}. Take both sets from one embedder."
            )


def _count_people(labels: np.ndarray | None) -> int:
    return 0 if labels is None else len(np.unique(labels[labels >= 0]))


def _listing(folder: Path) -> list[tuple[Path, int, int]]:
    return [(path, (found := path.stat()).st_size, found.st_mtime_ns) for path in files_in(folder)]
