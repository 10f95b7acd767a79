"""Faces as a file that `read_faces` reads back whole."""

from pathlib import Path

import numpy as np

from pairclust.formats.arrays import write_npz
from pairclust.formats.codes import decode_names
from pairclust.formats.faces import Faces
from pairclust.formats.files import AnyPath, about, suffix_of, whole_file
from pairclust.formats.gaps import all_ids, with_gaps
from pairclust.formats.places import place_columns

FACE_SUFFIXES = (".parquet", ".npz")
_GROUP = 2**23  # numbers in a row group, which is what writing and reading hold in memory at once


def write_faces(path: AnyPath, faces: Faces) -> None:
    """Write .parquet or .npz, with the ids, labels, photos, tracks, places, embedder and gaps."""
    with about(path):
        suffix = suffix_of(Path(path), FACE_SUFFIXES)
    (_write_npz if suffix == ".npz" else _write_parquet)(path, faces)


def _details(faces: Faces, label: str, photo: str, track: str) -> dict[str, np.ndarray]:
    coded = {
        label: (faces.labels, faces.names),
        photo: (faces.photos, faces.photo_ids),
        track: (faces.tracks, faces.track_ids),
    }
    texts = {name: decode_names(codes, names) for name, (codes, names) in coded.items() if codes is not None}
    return texts | place_columns(faces.places)


def _write_npz(path: AnyPath, faces: Faces) -> None:
    gap_rows, gap_ids = faces.gaps or (None, None)
    arrays = {
        "embeddings": faces.embeddings,
        "ids": faces.ids,
        **_details(faces, "labels", "photos", "tracks"),
        "embedder": faces.embedder,
        "gap_rows": gap_rows,
        "gap_ids": gap_ids,
    }
    write_npz(path, {name: _unpickled(np.asarray(values)) for name, values in arrays.items() if values is not None})


def _unpickled(values: np.ndarray) -> np.ndarray:
    return np.array(values.tolist(), str) if values.dtype.kind in "OT" else values


def _write_parquet(path: AnyPath, faces: Faces) -> None:
    import pyarrow as pa
    from pyarrow import parquet

    from pairclust.formats.columns import to_arrow
    from pairclust.formats.parquet import EMBEDDER_KEY

    ids, dim = all_ids(faces.ids, faces.gaps), faces.embeddings.shape[1]
    columns = {} if ids is None else {"id": to_arrow(ids, exact=True)}
    for name, values in _details(faces, "label", "photo", "track").items():
        filler = {"f": np.nan, "i": -1}.get(values.dtype.kind, "")
        columns[name] = to_arrow(with_gaps(values, faces.gaps, filler), exact=True)
    starts = np.cumsum(np.append(0, with_gaps(np.ones(len(faces), int), faces.gaps, 0)))  # each row's first face
    schema = pa.schema(
        {**{name: column.type for name, column in columns.items()}, "embedding": pa.list_(pa.float32())},
        {EMBEDDER_KEY: faces.embedder.encode(errors="surrogateescape")} if faces.embedder else None,
    )
    step = max(_GROUP // max(dim, 1), 1)
    # Embeddings do not compress or repeat, so trying would only cost time.
    options = {"use_dictionary": list(columns), "compression": dict.fromkeys(columns, "snappy") or "none"}
    with whole_file(path) as file, parquet.ParquetWriter(file, schema, **options) as writer:
        for row in range(0, len(starts) - 1, step):
            part = starts[row : row + step + 1]
            numbers = np.ascontiguousarray(faces.embeddings[part[0] : part[-1]], np.float32).ravel()
            vectors = pa.ListArray.from_arrays(to_arrow(((part - part[0]) * dim).astype(np.int32)), to_arrow(numbers))
            cells = [column[row : row + step] for column in columns.values()]
            writer.write_table(pa.Table.from_arrays([*cells, vectors], schema=schema))
