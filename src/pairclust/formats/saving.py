"""Faces as a file that `read_faces` reads back whole."""

from pathlib import Path
from typing import Any

import numpy as np

from pairclust.errors import InputError
from pairclust.formats.arrays import write_npz
from pairclust.formats.codes import decode_names, text_column
from pairclust.formats.faces import Faces, as_faces
from pairclust.formats.files import AnyPath, about, suffix_of, whole_file
from pairclust.formats.gaps import all_ids, blank_of, with_gaps
from pairclust.formats.places import place_columns

FACE_SUFFIXES = (".parquet", ".npz")
_MOST_PADDED = 2**28  # characters, at four bytes each
_GROUP = 2**23  # numbers in a row group, which is what writing and reading hold in memory at once


def write_faces(path: AnyPath, faces: Faces | Any) -> None:
    """Write .parquet or .npz, with the ids, labels, photos, tracks, places, embedder and gaps, of any `as_faces`."""
    with about(path):
        suffix = suffix_of(Path(path), FACE_SUFFIXES)
    (_write_npz if suffix == ".npz" else _write_parquet)(path, as_faces(faces))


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
    if values.dtype.kind not in "OT":
        return values
    if (texts := text_column(list(map(str, values.tolist())))).dtype == object:
        longest = max(map(len, texts))
        if longest * len(texts) > _MOST_PADDED:
            raise InputError(f"an .npz would pad {len(texts):,} texts to {longest:,} characters each. Write .parquet.")
    return texts.astype(str)


def _write_parquet(path: AnyPath, faces: Faces) -> None:
    import pyarrow as pa
    from pyarrow import parquet

    from pairclust.formats.columns import to_arrow
    from pairclust.formats.tables import EMBEDDER_KEY

    ids, dim = all_ids(faces.ids, faces.gaps), faces.embeddings.shape[1]
    columns = {} if ids is None else {"id": to_arrow(ids, exact=True)}
    for name, values in _details(faces, "label", "photo", "track").items():
        columns[name] = to_arrow(with_gaps(values, faces.gaps, blank_of(values)), exact=True)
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
