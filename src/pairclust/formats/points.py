"""Vectors for IQ-means: one file, or a folder of shards that are opened only while they are read."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np

from pairclust.errors import InputError
from pairclust.formats.arrays import read_npy, write_npz
from pairclust.formats.faces import ARRAY_SUFFIXES, Faces, read_faces, read_faces_quietly, rows_of
from pairclust.formats.files import TABLE_SUFFIXES, AnyPath, about
from pairclust.formats.gaps import Gaps, with_gaps, without_gaps
from pairclust.formats.labels import read_labels
from pairclust.formats.matching import Rows, match
from pairclust.iqmeans import Points, Themes
from pairclust.knn.codes import as_matrix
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

    def __call__(self, path: Path) -> np.ndarray:
        with self._lock:
            if path not in self._held:
                self._held = dict(list(self._held.items())[1 - HELD_SHARDS :])
                self._held[path] = read_faces_quietly(path, None, self._reading).embeddings
            return self._held[path]


class _Shard:
    def __init__(self, path: Path, shape: tuple[int, ...], reader: _Reader) -> None:
        self.path, self.shape, self._reader = path.absolute(), shape, reader

    def __getitem__(self, rows: slice | np.ndarray) -> np.ndarray:
        matrix = self._reader(self.path)
        if matrix.shape != self.shape:
            raise InputError(f"{self.path} changed while it was being read. Run again once it is complete.")
        return matrix[rows]


def read_points(path: AnyPath, labels: AnyPath | None = None, reading: Reading = Reading()) -> StoredPoints:
    """A file of embeddings, or a folder of them in natural order: part2 comes before part10.

    `labels` names a label file for all the rows, to use in place of any labels that come with them.
    """
    path = Path(path)
    with about(path):
        if path.is_dir():
            return _read_folder(path, None if labels is None else Path(labels), reading)
    faces = read_faces(path, labels, **asdict(reading))
    mapped = isinstance(faces.embeddings, np.memmap)  # which Dask workers can then read for themselves
    shard = _shard_of(faces, _Reader(replace(reading, dim=faces.embeddings.shape[1]))) if mapped else faces.embeddings
    with about(path):
        return StoredPoints([shard], faces.gaps, faces.labels, faces.sources)


def write_themes(path: AnyPath, themes: Themes, points: StoredPoints) -> None:
    """`labels`, one for each row of the input and -1 where it holds no vector, and `centroids`."""
    write_npz(path, {"labels": with_gaps(themes.labels, points.gaps, -1), "centroids": themes.centroids})


def _shard_of(faces: Faces, reader: _Reader) -> _Shard:
    with about(faces.sources[0]):
        return _Shard(faces.sources[0], as_matrix(faces.embeddings).shape, reader)


def _read_folder(folder: Path, labels: Path | None, reading: Reading) -> StoredPoints:
    given = labels and read_labels(labels, reading=replace(reading, id_column=None))
    reading = replace(reading, label_column=None) if given else reading
    shards: list[_Shard] = []
    reader, gaps, length = _Reader(reading), [np.empty(0, np.int64)], 0
    for path in _shard_files(folder, labels):
        faces = read_faces(path, **asdict(reading))
        shards.append(_shard_of(faces, reader))
        if shards[-1].shape[1] != shards[0].shape[1]:
            sizes = [f"{shard.path.name} has {shard.shape[1]}" for shard in (shards[0], shards[-1])]
            raise InputError(f"{' dimensions, and '.join(sizes)}. Take all shards from one embedder.")
        if faces.gaps:
            gaps.append(length + faces.gaps.rows)
        length += rows_of(faces).length
    found = Gaps(np.concatenate(gaps), None) if len(gaps) > 1 else None
    codes = without_gaps(match(given.codes, given.rows, Rows(folder, length, None)), found) if given else None
    return StoredPoints(shards, found, codes, [*(shard.path for shard in shards), *([labels] if labels else [])])


def _shard_files(folder: Path, labels: Path | None) -> list[Path]:
    """Hidden files, markers such as _SUCCESS, notes, label files and shards without rows are passed over."""
    known = {*ARRAY_SUFFIXES, *TABLE_SUFFIXES} - {".json"}  # beside shards, a .json file describes them
    files = [path for path in folder.iterdir() if path.suffix.lower() in known and path.name[0] not in "._"]
    files = [path for path in files if not (labels and path.samefile(labels)) and _holds_vectors(path)]
    kinds = sorted({path.suffix.lower() for path in files})
    if not kinds:
        raise InputError(
            f"the folder holds no shard ({', '.join(sorted(known))}); subfolders are not read."
            " For photos, run `pairclust embed` first."
        )
    if len(kinds) > 1:
        raise InputError(f"the folder holds {' and '.join(kinds)} files. Keep only the shards there, all of one kind.")
    return sorted(files, key=_natural_order)


def _holds_vectors(path: Path) -> bool:
    with about(path):
        if path.suffix.lower() == ".npy":
            array = read_npy(path)
            return array.size > 0 and (array.ndim != 1 or array.dtype.kind == "f")
        if path.suffix.lower() == ".parquet":
            from pairclust.formats.parquet import open_parquet

            with suppress(ValueError):  # reading it will say what is wrong
                return len(open_parquet(path).sample[0]) > 0
    return True


def _natural_order(path: Path) -> tuple[list[str | int], str]:
    parts = re.split(r"([0-9]+)", path.stem.casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)], path.name
