"""`python -m benchmarks.library`: what adding to a library costs, and how close it stays to clustering at once."""

import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Annotated
from unittest.mock import patch

import numpy as np
import typer

from pairclust import cluster, evaluate
from pairclust.cli.printing import print_figures
from pairclust.cli.shell import new_app, run
from pairclust.formats import read_labelled_faces
from pairclust.knn.codes import decode, directions
from pairclust.library import Library, linking
from pairclust.synthetic import generate

app = new_app(__doc__)
Sets = Annotated[list[Path], typer.Argument(help="Labelled .npz files.")]


def _timed(*arguments: object) -> tuple[float, float]:
    """The seconds, and the CPU seconds, of a whole process."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run([sys.executable, "-m", "pairclust", *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)
    seconds, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    return seconds, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


@app.command()
def speed(
    embeddings: Annotated[Path | None, typer.Option(help="A .npy file. By default, generated faces.")] = None,
    faces: Annotated[int, typer.Option(help="How many to generate.")] = 584_000,
    adds: Annotated[int, typer.Option(min=1, help="The last rows are added in so many batches of 1,000.")] = 5,
) -> None:
    """Time each command as a whole process, beside `pairclust cluster` on all the faces."""
    rows = np.load(embeddings, mmap_mode="r") if embeddings else generate(faces, faces // 68, 256)[0]
    with tempfile.TemporaryDirectory() as temporary:
        folder, start = Path(temporary), len(rows) - 1000 * adds
        library, batch = folder / "library", folder / "batch.npy"

        def on(part: np.ndarray, *arguments: object) -> tuple[float, float]:
            np.save(batch, part)
            return _timed(*arguments, batch)

        times = {"first add": on(rows[:start], "library", "add", library)}  # which also compiles the kernels
        times["cluster"] = on(rows, "cluster", "-o", folder / "clusters.csv")
        times["search, 1 face"] = on(rows[start : start + 1], "library", "search", library)
        each = [on(rows[at : at + 1000], "library", "add", library) for at in range(start, len(rows), 1000)]
        times["add 1,000, median"], times["add 1,000, slowest"] = sorted(each)[len(each) // 2], max(each)
        times["name"] = _timed("library", "name", library, 0, "Person A")
        times["export"] = _timed("library", "export", library, "-o", folder / "clusters.csv")
        times["forget a person"] = _timed("library", "forget", library, "--person", 0)
        times["rebuild"] = _timed("library", "rebuild", library)
    print_figures({name: f"{seconds:6.2f} s  {cpu:6.2f} CPU s" for name, (seconds, cpu) in times.items()})
    print(f"Adding is {times['cluster'][0] / median(seconds for seconds, _ in each):.1f} times as fast as clustering.")


def _scores(truth: np.ndarray, labels: np.ndarray) -> str:
    scores = evaluate(truth, labels)
    return f"{100 * scores['pairwise_f']:.2f} / {100 * scores['bcubed_f']:.2f}"


def _grown(folder: Path, embeddings: np.ndarray, batches: list[np.ndarray]) -> Library:
    """A library of these batches of rows."""
    shutil.rmtree(folder, ignore_errors=True)
    library = Library(folder)
    for rows in batches:
        library.add(embeddings[rows])
    return library


def _people(library: Library, embeddings: np.ndarray) -> np.ndarray:
    """Each row's person, found by its embedding: without ids, rows that are equal may be one face."""
    faces, labels, _, _ = library.snapshot()
    people = dict(zip(map(bytes, faces.embeddings), labels, strict=True))
    return np.array([people[bytes(row)] for row in decode(directions(embeddings)[0])[:, : embeddings.shape[1]]])


def _outcome(library: Library, embeddings: np.ndarray, truth: np.ndarray) -> str:
    """The scores, and the share of faces that keep their person's id through a rebuild."""
    people = _people(library, embeddings)
    library.rebuild()
    return f"{_scores(truth, people)} | {np.mean(people == _people(library, embeddings)):.1%}"


@app.command()
def accuracy(
    sets: Sets,
    adds: Annotated[int, typer.Option(help="Of the second half, for the last columns.")] = 25,
    seed: Annotated[int, typer.Option(help="Of the order.")] = 0,
) -> None:
    """Pairwise / BCubed F at once, after ten adds in random order, and after adds that never cluster everything."""
    print("set | at once | ten adds | ids kept | in part, at random | ids kept | in part, by person | ids kept")
    for path in sets:
        (faces, truth), rng = read_labelled_faces(path), np.random.default_rng(seed)
        embeddings, order = faces.embeddings, rng.permutation(len(faces))
        by_person = np.argsort(rng.permutation(truth.max() + 1)[truth])
        cells = [_scores(truth, cluster(embeddings).labels)]
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary, "library")
            cells.append(_outcome(_grown(folder, embeddings, np.array_split(order, 10)), embeddings, truth))
            for first, second in (np.array_split(rows, 2) for rows in (order, by_person)):
                with patch.object(linking, "WHOLE_UP_TO", 0), patch.object(linking, "GROWTH", 3):
                    library = _grown(folder, embeddings, [first, *np.array_split(second, adds)])
                cells.append(_outcome(library, embeddings, truth))
        print(path, *cells, sep=" | ", flush=True)


@app.command()
def search(sets: Sets) -> None:
    """Leave out a fifth of the people and a tenth of the others' faces, and search for both."""
    print("set | known face called nobody | known face called someone else | stranger called someone")
    for path in sets:
        (faces, truth), rng = read_labelled_faces(path), np.random.default_rng(0)
        strangers = (rng.random(truth.max() + 1) < 0.2)[truth]
        known = ~strangers & (rng.random(len(truth)) < 0.1)
        stored = np.flatnonzero(~strangers & ~known)
        known &= np.isin(truth, truth[stored])
        with tempfile.TemporaryDirectory() as temporary:
            library = _grown(Path(temporary, "library"), faces.embeddings, [stored])
            people, matches = library.snapshot().labels, library.search(faces.embeddings[known | strangers])
        main = {person: np.bincount(truth[stored][people == person]).argmax() for person in set(people)}
        said = np.full(len(truth), -1)
        said[known | strangers] = [main.get(match.person, -1) for match in matches]
        errors = (said < 0)[known], ((said >= 0) & (said != truth))[known], (said >= 0)[strangers]
        print(path, *(f"{error.mean():.1%}" for error in errors), sep=" | ", flush=True)


if __name__ == "__main__":
    run(app, "python -m benchmarks.library")
