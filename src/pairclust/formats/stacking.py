"""A table's vectors, gathered batch by batch into the only copy that is ever held."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from pairclust.formats.vectors import BadCell, read_vectors


class Stack:
    def __init__(self, most_rows: int) -> None:
        self._most_rows = most_rows
        self._room = np.empty((0, 0), np.float32)
        self._filled = [np.empty(0, bool)]
        self._rows = self._faces = self._first = 0

    def add(self, columns: Sequence[pa.Array]) -> None:
        try:
            values, lengths = read_vectors(columns)
        except BadCell as bad:
            raise BadCell(self._rows + bad.row, str(bad)) from None
        filled = lengths > 0
        if filled.any():
            self._put(values, lengths[filled], self._rows + np.flatnonzero(filled))
        self._filled.append(filled)
        self._rows += len(filled)

    def _put(self, values: np.ndarray, lengths: np.ndarray, rows: np.ndarray) -> None:
        if not self._faces:
            self._room, self._first = np.empty((self._most_rows, lengths[0]), np.float32), rows[0]
        dim = self._room.shape[1]
        for face in np.flatnonzero(lengths != dim)[:1]:
            raise BadCell(
                rows[face],
                f"has {lengths[face]:,} numbers, and row {self._first:,} has {dim:,}. "
                "Export it again if it is cut short, and use one embedder for all faces.",
            )
        self._room[self._faces : self._faces + len(rows)] = values.reshape(len(rows), dim)
        self._faces += len(rows)

    def filled(self) -> np.ndarray:
        """Whether each row has an embedding."""
        return np.concatenate(self._filled)

    def matrix(self) -> np.ndarray:
        """The embeddings. Room that was never written to takes no memory."""
        return self._room[: self._faces]
