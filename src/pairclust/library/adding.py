"""Adding faces, and clustering them all again."""

import os
from contextlib import nullcontext
from numbers import Real
from typing import Any

import numpy as np

from pairclust.errors import InputError
from pairclust.formats import Faces, about, as_faces
from pairclust.knn.codes import encode
from pairclust.library import intake, linking
from pairclust.library.history import History
from pairclust.library.labelling import find_clashes, name_by_labels
from pairclust.library.models import keep_model, model_of
from pairclust.library.people import assign_people
from pairclust.library.roll import Roll
from pairclust.library.tracks import enter_tracks
from pairclust.library.views import Added, Clash
from pairclust.link import Model
from pairclust.link.clustering import check_job
from pairclust.settings import Compute, Search


def encoded(faces: Faces | np.ndarray, embedder: str | None, compute: Compute) -> tuple[Faces, np.ndarray]:
    """The input as Faces, checked, and its codes."""
    faces = as_faces([faces] if _is_one_vector(faces) else faces)
    with about(faces.sources[0]) if faces.sources else nullcontext():
        if embedder and faces.embedder not in (None, embedder):
            raise InputError(f"these embeddings are from {faces.embedder}, not {embedder}. Leave out --embedder.")
        for name in "ids", "labels", "photos", "tracks":
            if (column := getattr(faces, name)) is not None and np.shape(column) != (len(faces),):
                raise InputError(f"the {name} have shape {np.shape(column)}. Give {len(faces):,}, one a face.")
        with linking.small_pool(compute) as pool:
            return faces, encode(faces.embeddings, pool) if len(faces) else np.empty((0, 0), np.int16)


def _is_one_vector(data: Any) -> bool:
    first = data[0] if isinstance(data, list | tuple) and data else None
    return isinstance(first, Real) or (getattr(data, "ndim", 0) == 1 and str(data.dtype) != "object")


def check_request(faces: Faces, names: bool, model: Model | None) -> None:
    """What can be refused before a library is started."""
    if names and len(faces) and not faces.labelled:
        raise InputError("--names needs labels, and no face has one. Name a label file (--labels), or leave it out.")
    if model and len(faces):
        check_job(len(faces), faces.embeddings.shape[1], model)


def add(
    roll: Roll,
    faces: Faces,
    codes: np.ndarray,
    names: bool,
    embedder: str | None,
    model: Model | None,
    search: Search,
    compute: Compute,
) -> Added:
    store, overruled, clashes = roll.store, 0, tuple[Clash, ...]()
    if store.fact("model") is None or (model and not len(roll)):  # until the first face, nothing depends on them
        keep_model(store, model)
        store.note(salt=os.urandom(16), runs=0)
    elif model and model.to_bytes() != model_of(store).to_bytes():
        raise InputError("the library has another model. Change it with `pairclust library rebuild --model`.")
    if not len(faces):
        return Added(0, 0, 0, 0, 0, *_totals(roll))
    intake.check_kind(store, faces, codes, embedder, adding=True)
    store.note(dim=faces.embeddings.shape[1], embedder=embedder or faces.embedder)

    found = intake.take_in(store, intake.face_ids(faces, codes), codes)
    if len(found.new):
        intake.enter(roll, faces, found)
        store.append("embeddings", codes if len(found.new) == len(codes) else codes[found.new])
    # A track with stored faces cannot be linked in part, since they may lie in several clusters.
    if enter_tracks(roll, faces, found.rows, len(roll) - len(found.new)):
        rebuild(roll, None, search, compute)
    elif len(found.new):
        linking.link_new(roll, len(found.new), search, compute)
        _finish_run(roll)
    moved, refused = intake.update_places(store, faces, found), np.flatnonzero(found.rows == intake.FORGOTTEN)
    if names and faces.labels is not None:
        labelled = np.flatnonzero((faces.labels >= 0) & (found.rows != intake.FORGOTTEN))
        labelled = labelled[np.unique(found.rows[labelled], return_index=True)[1]]
        texts = np.arange(faces.labels.max(initial=0) + 1) if faces.names is None else faces.names
        overruled = name_by_labels(roll, found.rows[labelled], faces.labels[labelled], texts)
        clashes = find_clashes(roll, found.rows[labelled])
    if len(refused) and faces.places is not None:  # reading their photos may have put them in the cache again
        from pairclust.embed import forget_faces

        forget_faces([found.ids[at] for at in refused])
    known = len(faces) - len(found.new) - len(refused)
    added = Added(len(found.new), known, len(refused), moved, overruled, *_totals(roll))
    added.clashes = clashes
    return added


def _totals(roll: Roll) -> tuple[int, int]:
    """How many faces there are, and how many people."""
    return int(roll.present.sum()), int(np.count_nonzero(np.bincount(roll.people + 1)[1:]))


def rebuild(roll: Roll, model: Model | None, search: Search, compute: Compute) -> None:
    if not len(roll):
        raise InputError("the library has no faces yet. Add some first.")
    if model:
        keep_model(roll.store, model)
    linking.relink(roll, search, compute)
    _finish_run(roll)


def _finish_run(roll: Roll) -> None:
    history = History(roll)
    assign_people(roll, history.binding(history.weights(), history.names()))
    roll.store.note(runs=roll.store.fact("runs") + 1)
