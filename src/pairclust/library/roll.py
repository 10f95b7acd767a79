"""The numbers that a library keeps for each face. A change is stored as that face's row again."""

import numpy as np

from pairclust.library.store import Store

NOBODY = -1
WIDTH = 7  # the face's own number, and the six columns; format 1 lacks the last


class Roll:
    """Change the columns in place, and then `save`."""

    def __init__(self, store: Store) -> None:
        self.store, log = store, store.array("faces")
        log = log if len(log) else log.reshape(0, WIDTH)
        latest = np.empty(len(store.array("embeddings")), np.int64)
        latest[log[:, 0]] = np.arange(len(log))
        self._logged, self._width = log.shape
        self._stored = np.pad(log.take(latest, axis=0).T, ((0, WIDTH - self._width), (0, 0)), constant_values=-1)
        self._hold(self._stored.copy())

    def _hold(self, columns: np.ndarray) -> None:
        self._columns = columns
        # `clusters` are the linking's own, and `people` are those after the corrections. See `link.incremental.Linked`.
        _, self.people, self.clusters, self.representatives, self.photos, confidence, self.tracks = columns
        self.confidence = confidence.view(np.float32)

    def __len__(self) -> int:
        return len(self.people)

    @property
    def present(self) -> np.ndarray:
        """Whether each face has not been forgotten."""
        return self.representatives >= 0

    def extend(self, photos: np.ndarray) -> None:
        """Make room for new faces, of whom only the photos are known."""
        count, more = len(self), np.full((WIDTH, len(photos)), NOBODY, np.int32)
        more[0] = count + np.arange(len(photos))
        self._hold(np.hstack([self._columns, more]))
        self.photos[count:] = photos

    def save(self, afresh: bool = False) -> None:
        """`afresh` drops every earlier value."""
        count = self._stored.shape[1]
        changed = np.r_[np.flatnonzero((self._columns[:, :count] != self._stored).any(axis=0)), count : len(self)]
        if afresh or (len(changed) and self._width < WIDTH) or self._logged + len(changed) > 2 * len(self):
            self.store.replace("faces", self._columns.T)
        else:
            self.store.append("faces", self._columns[:, changed].T)
