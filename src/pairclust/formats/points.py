"""Vectors for IQ-means: one file, or a folder of shards that are opened only while they are read."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np

from pairclust.errors import InputError
from pairclust.formats.arrays import write_npz
from pairclust.formats.faces import Faces, read_faces, read_faces_quietly
from pairclust.formats.files import AnyPath, about, format_of
from pairclust.formats.gaps import Gaps, with_gaps, without_gaps
from pairclust.formats.labels import read_labels
from pairclust.formats.matching import Rows
from pairclust.formats.reading import read_contents, single_vector, vector_files
from pairclust.iqmeans import Points, Themes
from pairclust.metrics import purity
from pairclust.settings import Reading

HELD_SHARDS = 2  # a block of rows may straddle two


class StoredPoints(Points):
    """Points, and what their files say about them."""

    def __init__(
        self, shards: Sequence[Any], gaps: Gaps | None, labels: np.ndarray | None, sources: Sequence[Path]
    ) -> None:
        super().__init__(shards)
        self.gaps, self.labels, self.sources = gaps, labels, list(sources)

    def purity(self, themes: Themes) -> dict[str, float]:
        """The figure of that name, if any point has a label."""
        if self.labels is None or self.labels.max() < 0:
            return {}
        return {"purity": purity(self.labels, themes.labels)}


class _Reader:
    """Keeps the last shards at hand, since a table takes long to parse."""

    def __init__(self, reading: Reading) -> None:
        self._reading, self._lock = reading, Lock()
        self._held: dict[Path, np.ndarray] = {}

    def __reduce__(self) -> tuple[type, tuple[Reading]]:
        return _Reader, (self._reading,)

    def __call__(self, path: Path, shape: tuple[int, ...]) -> np.ndarray:
        if format_of(path) in (".npy", ".fvecs", ".bin") and not self._reading.embedding_columns:
            # Mapping is quick, and checking the file again would read all of it.
            mapped = read_contents(path, replace(self._reading, dim=shape[1]), labels=shape[0]).embeddings
            if mapped.shape == shape:
                return mapped
        with self._lock:
            if path not in self._held:
                self._held = dict(list(self._held.items())[1 - HELD_SHARDS :])
                self._held[path] = read_faces_quietly(path, None, self._reading).embeddings
            return self._held[path]


class _Shard:
    def __init__(self, path: Path, shape: tuple[int, ...], reader: _Reader) -> None:
        self.path, self.shape, self._reader = path.absolute(), shape, reader

    def __getitem__(self, rows: slice | np.ndarray) -> np.ndarray:
        matrix = self._reader(self.path, self.shape)
        if matrix.shape != self.shape:
            raise InputError(f"{self.path} changed while it was being read. Run again once it is complete.")
        return matrix[rows]


def read_points(path: AnyPath, labels: AnyPath | None = None, reading: Reading = Reading()) -> StoredPoints:
    """A file of embeddings, or a folder of them in natural order: part2 comes before part10.

    `labels` names a label file for all the rows, to use in place of any labels that come with them.
    """
    path, label_file = Path(path), None if labels is None else Path(labels)
    with about(path):
        files = vector_files(path, [label_file] if label_file else []) if path.is_dir() else [path]
        files = [file for file in files if file.parent == path] or files
        if not files:
            raise InputError("the folder holds no shard. For photos, run `pairclust embed` first.")
        if path.is_dir() and single_vector(files[0], reading) is None:
            return _read_shards(path, files, label_file, reading)
        faces = read_faces(path, labels, **asdict(reading))
        mapped = isinstance(faces.embeddings, np.memmap)  # which Dask workers can then read for themselves
        shard = _shard_of(faces, _Reader(reading)) if mapped else faces.embeddings
        return StoredPoints([shard], faces.gaps, faces.labels, faces.sources)


def write_themes(path: AnyPath, themes: Themes, points: StoredPoints) -> None:
    """`labels`, one for each row of the input and -1 where it holds no vector, and `centroids`."""
    write_npz(path, {"labels": with_gaps(themes.labels, points.gaps, -1), "centroids": themes.centroids})


def _shard_of(faces: Faces, reader: _Reader) -> _Shard:
    return _Shard(faces.sources[0], faces.embeddings.shape, reader)


def _read_shards(folder: Path, files: list[Path], labels: Path | None, reading: Reading) -> StoredPoints:
    given = labels and read_labels(labels, reading=replace(reading, id_column=None))
    reading = replace(reading, label_column=None) if given else reading
    shards: list[_Shard] = []
    reader, gaps, length = _Reader(reading), [np.empty(0, np.int64)], 0
    for path in files:
        faces = read_faces(path, **asdict(reading))
        shards.append(_shard_of(faces, reader))
        if shards[-1].shape[1] != shards[0].shape[1]:
            sizes = [f"{shard.path.name} has {shard.shape[1]}" for shard in (shards[0], shards[-1])]
            raise InputError(f"{' dimensions, and '.join(sizes)}. Take all shards from one embedder.")
        gaps += [length + faces.gaps.rows] if faces.gaps else []
        length += len(faces) + (len(gaps[-1]) if faces.gaps else 0)
    found = Gaps(np.concatenate(gaps), None) if len(gaps) > 1 else None
    codes = without_gaps(given.of(Rows(folder, length, None))[0], found) if given else None
    return StoredPoints(shards, found, codes, [*files, *([labels] if labels else [])])
