"""`pairclust library`"""

import gc
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pairclust.cli.options import Input, LabelFile, output, with_settings
from pairclust.cli.printing import print_figures, warn_of_clashes
from pairclust.cli.shell import new_app
from pairclust.errors import InputError
from pairclust.settings import Compute, Embedding, Reading, Search
from pairclust.settings.library import Sharing

if TYPE_CHECKING:
    from pairclust.library import Library
    from pairclust.link import Model

_log = logging.getLogger(__name__)

Folder = Annotated[Path, typer.Argument(metavar="LIB", help="The library's folder.", show_default=False)]
Cluster = Annotated[int, typer.Argument(metavar="CLUSTER", help="A person's number.", show_default=False)]
Embedder = Annotated[
    str | None, typer.Option(metavar="NAME", help="What made these embeddings, where the input does not say.")
]


@contextmanager
def _seldom_collecting() -> Iterator[None]:
    """Looking for garbage among all the objects that loading Numba makes takes as long as adding 1,000 faces."""
    usual = gc.get_threshold()
    gc.set_threshold(1_000_000)
    try:
        yield
    finally:
        gc.freeze()  # or Python would look once more on its way out
        gc.set_threshold(*usual)


@_seldom_collecting()
def add(
    folder: Folder,
    source: Input,
    names: Annotated[bool, typer.Option("--names", help="Take the input's labels as people's names.")] = False,
    labels: LabelFile = None,
    embedder: Embedder = None,
    model: Annotated[str | None, typer.Option(help="For a new library. By default, the bundled model.")] = None,
    *,
    sharing: Sharing,
    reading: Reading,
    embedding: Embedding,
    search: Search,
    compute: Compute,
) -> None:
    """Add the faces that are new, and start the library if need be."""
    from pairclust.inputs import load_input

    if (labels or embedding.folder_labels) and not names:
        raise InputError("a library uses labels only as names. Add --names, or leave the labels out.")
    library, classifier = _open(folder, sharing), _model(model)  # first, since embedding may take hours
    faces, found = load_input(source, labels, reading, embedding, compute, expected=library.embedder, allow_empty=True)
    if found and not len(faces):
        lack = "no face was found" if found.photos or found.skipped else "there are no photos here"
        _log.warning("%s: %s, so there is nothing to add.", source, lack)
    counts = library.add(faces, names=names, embedder=embedder, model=classifier, search=search, compute=compute)
    warn_of_clashes(clashes := counts.clashes)
    counts = counts._replace(forgotten=counts.forgotten + (found.forgotten if found else 0))
    always = "added", "known", "faces", "people"
    figures = {"rows without an embedding": len(faces.gaps.rows) if faces.gaps else 0, **counts._asdict()}
    figures["labels that clash"] = len(clashes)
    print_figures({what: count for what, count in figures.items() if count or what in always})


def export(
    folder: Folder, out: Annotated[Path, output("The table to write: .csv, .parquet, or .txt for one cluster a line.")]
) -> None:
    """Write each face's id, cluster, confidence and name, and its photo and track where known, in order of arrival."""
    import numpy as np

    from pairclust import formats
    from pairclust.formats.codes import decode_names

    formats.check_output(out, [], formats.CLUSTER_SUFFIXES)
    faces, people, confidence, names = _open(folder).snapshot(embeddings=False)
    texts = np.array([names.get(person, "") for person in people.tolist()], object)
    tracks = None if faces.tracks is None else {"track": decode_names(faces.tracks, faces.track_ids)}
    formats.write_clusters(out, people, confidence, faces.ids, names=texts, places=faces.places, others=tracks)
    print_figures({"faces": len(people), "people": len(np.unique(people[people >= 0])), "written": str(out)})


def people(folder: Folder) -> None:
    """List everyone, the largest first."""
    everyone = _open(folder).people()
    _print_table(("cluster", "faces", "name"), [(each.id, each.faces, each.name or "") for each in everyone])


def name(
    folder: Folder,
    cluster: Cluster,
    text: Annotated[str, typer.Argument(metavar="NAME", help="'' takes the name away.", show_default=False)],
    *,
    sharing: Sharing,
) -> None:
    """Name a person. People with different names are never merged."""
    _open(folder, sharing).name(cluster, text)
    print(f"Person {cluster} has {'that' if text.strip() else 'no'} name now.")


def merge(folder: Folder, first: Cluster, second: Cluster, *, sharing: Sharing) -> None:
    """Make two people one. The named one, or else the larger, keeps its number."""
    print(f"People {first} and {second} are now person {_open(folder, sharing).merge(first, second)}.")


def move(
    folder: Folder,
    face: Annotated[str, typer.Argument(metavar="ID", help="A face's id.", show_default=False)],
    to: Annotated[str, typer.Option(metavar="CLUSTER|new|nobody", help="Whose face it is.", show_default=False)],
    *,
    sharing: Sharing,
) -> None:
    """Give a face to another person, to a new one or to nobody. It never goes back by itself."""
    to = to.strip().lower()
    person = _open(folder, sharing).move(face, int(to) if to.isdecimal() else to)
    print(f"The face now belongs to {'nobody' if person < 0 else f'person {person}'}.")


def split(
    folder: Folder,
    staying: Annotated[str, typer.Argument(metavar="ID", help="A face that stays.", show_default=False)],
    leaving: Annotated[str, typer.Argument(metavar="OTHER_ID", help="A face of someone else.", show_default=False)],
    *,
    sharing: Sharing,
) -> None:
    """Make one person two, given a face of each. Every other face goes to the one whom it resembles more."""
    print(f"The second face and those like it are now person {_open(folder, sharing).split(staying, leaving)}.")


def undo(folder: Folder, *, sharing: Sharing) -> None:
    """Take back the last name, merge, move or split. Repeat it to go further back."""
    print(f"Undid {_open(folder, sharing).undo()}.")


def rebuild(
    folder: Folder,
    model: Annotated[
        str | None, typer.Option(help="From now on: a model from `pairclust train`, models:/NAME@ALIAS, or bundled.")
    ] = None,
    *,
    sharing: Sharing,
    search: Search,
    compute: Compute,
) -> None:
    """Cluster everything again. People keep their numbers, names and corrections."""
    library = _open(folder, sharing)
    library.rebuild(_model(model), search, compute)
    print_figures({"people": len(library.people())})


@_seldom_collecting()
def search(
    folder: Folder,
    source: Input,
    out: Annotated[
        Path | None, output("Write a table, with cluster -1 for nobody known, and print only counts.")
    ] = None,
    embedder: Embedder = None,
    *,
    reading: Reading,
    embedding: Embedding,
    compute: Compute,
) -> None:
    """Say who each face is, or that it is nobody known. The library does not change."""
    import numpy as np

    from pairclust import formats
    from pairclust.inputs import load_faces

    library = _open(folder)
    if out:
        formats.check_output(out, [source], formats.CLUSTER_SUFFIXES)
    faces = load_faces(source, None, reading, embedding, compute)
    matches = library.search(faces, embedder=embedder, compute=compute)
    found = np.array([-1 if match.person is None else match.person for match in matches])
    if out:
        sure, names = np.array([m.confidence for m in matches]), np.array([m.name for m in matches], object)
        formats.write_clusters(out, found, sure, faces.ids, gaps=faces.gaps, names=names, places=faces.places)
        return print_figures({"known": int((found >= 0).sum()), "nobody known": int((found < 0).sum())})
    ids = faces.rows if faces.ids is None else faces.ids
    paths = [""] * len(faces) if faces.places is None else faces.places.paths
    table = [
        (face, person, f"{match.confidence:.4f}", "nobody known" if person < 0 else match.name or "", path)
        for face, person, match, path in zip(ids, found, matches, paths, strict=True)
    ]
    return _print_table(("id", "cluster", "confidence", "name", "photo" if any(paths) else ""), table)


def forget(
    folder: Folder,
    face: Annotated[str | None, typer.Option(metavar="ID", help="One face.")] = None,
    person: Annotated[int | None, typer.Option(metavar="CLUSTER", help="Every face of a person, and the name.")] = None,
    *,
    sharing: Sharing,
    compute: Compute,
) -> None:
    """Erase a face or a person for good. It cannot be undone, and no later add brings them back."""
    count = _open(folder, sharing).forget(face=face, person=person, compute=compute)
    print(
        f"Erased {count:,} {'face' if count == 1 else 'faces'} from the library and from the cache of embeddings.\n"
        "This cannot reach the photos or files that you added, old reports and exports, other libraries, backups,"
        " or blocks that the disk has freed but not yet overwritten."
    )


def _open(folder: Path, sharing: Sharing | None = None) -> Library:
    from pairclust.library import Library

    return Library(folder, (sharing or Sharing()).wait)


def _model(source: str | None) -> Model | None:
    from pairclust.formats import read_model
    from pairclust.link import bundled_model

    return None if source is None else bundled_model() if source == "bundled" else read_model(source)


def _print_table(header: tuple[str, ...], rows: list[tuple]) -> None:
    """Columns are set apart by tabs. Ids and paths come from users' files, and must not steer the terminal."""
    for row in header, *rows:
        cells = (text if text.isprintable() else ascii(text) for text in map(str, row))
        print("\t".join(cells).rstrip("\t"))


app = new_app("Keep a collection of faces that grows, with names and corrections.")
for command in (add, people, export, name, merge, move, split, undo, search, forget, rebuild):
    app.command()(with_settings(command))
