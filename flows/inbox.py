"""The nightly `library add`: whatever is new in the inbox goes into the library. The inbox is never changed."""

import hashlib
from collections import Counter
from dataclasses import asdict
from pathlib import Path

from flows import store
from flows.faults import fault_of, report
from flows.hashes import files_in
from flows.params import Inbox, Params
from flows.private import keep_out_of_git
from flows.stage import Figures, in_words, note
from pairclust.cli.printing import print_figures
from pairclust.embed import embed_photos
from pairclust.errors import InputError
from pairclust.formats import Faces, read_faces, reading
from pairclust.formats.files import format_of
from pairclust.library import Library

SUFFIXES = {*reading.SUFFIXES} - {*reading.NOTE_SUFFIXES}  # photo tools keep notes beside each photo
TAKEN = "inbox.json"  # in the library, so that a new or a restored library takes the files again


def inbox(params: Params, folder: str = "", library: str = "") -> Figures:
    """Add the inbox's photos, and each of its files of embeddings. One that cannot be used does not stop the others."""
    given, counts, refused = params.inbox, Counter(added=0), 0
    source, home = (Path(path).expanduser() for path in (folder or given.folder, library or given.library))
    target = Library(home)
    if source == Inbox().folder:
        source.mkdir(parents=True, exist_ok=True)
    if not source.is_dir():
        raise InputError(f"{source}: there is no such folder. Correct inbox.folder in params.yaml.")
    keep_out_of_git(source)
    keep_out_of_git(target.path)
    taken = set(store.load_json(target.path / TAKEN)) if (target.path / TAKEN).exists() else set()
    files = {_stamp(file): file for file in _embedding_files(source, target.path)}
    counts["files_taken_before"] = len(taken & files.keys())
    waiting = {stamp: file for stamp, file in files.items() if stamp not in taken}
    for stamp, path in {"": source, **waiting}.items():
        try:
            found = None
            if path.is_dir():  # for its photos alone: its files of embeddings come one by one
                found = embed_photos(path, given.embedding, params.compute, expected=target.embedder, allow_empty=True)
            faces = found.faces if found else read_faces(path, **asdict(given.reading))
            if found and (found.photos or found.skipped):
                counts.update(photos=found.photos, photos_embedded=found.embedded, photos_skipped=len(found.skipped))
            if len(faces):
                _add(target, faces, params, counts)
                taken.add(stamp)
                store.save_json(target.path / TAKEN, sorted(taken & files.keys()))
        except InputError as error:
            if fault_of(error).passing:
                raise
            report(error if str(path) in str(error) else InputError(f"{path}: {error}"))
            refused += 1
    if refused:
        note(f"Inputs that could not be used: {refused}. From the others: {in_words(counts)}.")
        raise InputError(f"correct what is named above, or take it out of {source}.")
    print_figures(counts)
    return counts


def _embedding_files(folder: Path, library: Path) -> list[Path]:
    files = [file for file in files_in(folder) if format_of(file) in SUFFIXES]
    return [file for file in files if not file.resolve().is_relative_to(library.resolve())]


def _stamp(file: Path) -> str:
    found = file.stat()
    return hashlib.sha256(ascii((str(file), found.st_size, found.st_mtime_ns)).encode()).hexdigest()


def _add(library: Library, faces: Faces, params: Params, counts: Counter[str]) -> None:
    names = bool(faces.places and faces.embedder) and params.inbox.embedding.folder_labels and faces.labelled
    embedder = None if faces.embedder else params.inbox.embedder
    added = library.add(faces, names=names, embedder=embedder, search=params.knn, compute=params.compute)
    counts.update(added=added.added, known=added.known)
    if added.clashes:  # only their number, since the logs must hold no names or ids
        counts.update(labels_that_clash=len(added.clashes))
    counts["library_faces"], counts["library_people"] = added.faces, added.people
