"""What the page's script is given. No embedding is among it. Faces and clusters refer to each other by place."""

import os
from collections.abc import Iterable
from typing import Any

import numpy as np

from pairclust.report.mistakes import Mistake, Mistakes
from pairclust.report.page import packed, to_base64
from pairclust.report.people import People
from pairclust.report.suggestions import Pair

_LONGEST_TEXT = 500
_INDEX_BYTES = 12_000_000
_INDEX_SAMPLE = 5000


class Listing:
    """The listed faces, cluster by cluster, and so the listed clusters. Those in no cluster come last."""

    def __init__(self, people: People, rows: np.ndarray, ids: np.ndarray | None) -> None:
        self.people, self.rows, self.ids = people, rows, ids
        self.ranks, self.counts = np.unique(people.ranks[rows], return_counts=True)
        self.place_of_row = np.full(len(people.ranks), -1)
        self.place_of_row[rows] = np.arange(len(rows))

    def clusters(self) -> dict[str, list[Any]]:
        return {
            "number": texts(np.r_[self.people.numbers.astype(object), -1][self.ranks].tolist()),
            "name": texts(self.people.names.get(rank, "") for rank in self.ranks.tolist()),
            "size": np.bincount(self.people.ranks)[self.ranks].tolist(),
            "listed": self.counts.tolist(),
        }

    def faces(self, confidence: np.ndarray | None) -> dict[str, Any]:
        percents = None if confidence is None else np.nan_to_num(confidence[self.rows] * 100, nan=-1).clip(-1, 100)
        return {"id": self._ids(self.rows), "confidence": None if percents is None else _whole(percents)}

    def photos(self, paths: np.ndarray, pictures: dict[int, bytes | None]) -> dict[str, Any]:
        """Paths start below the folder that they share, which tells a reader nothing and may name the user."""
        listed = [path or "" for path in paths[self.rows].tolist()]
        shared = os.path.commonprefix(list(filter(None, listed))).rfind(os.sep) + 1  # noqa: RUF071  (cut at a slash)
        return {
            "photo": texts(path[shared:] for path in listed),
            "picture": {int(self.place_of_row[row]): to_base64(data or b"") for row, data in pictures.items()},
        }

    def pairs(self, pairs: list[Pair]) -> list[dict[str, Any]]:
        return [
            {"clusters": np.searchsorted(self.ranks, pair[:2]).tolist(), "probability": round(pair.probability, 2)}
            for pair in pairs
        ]

    def truth(self, truth: np.ndarray, names: np.ndarray | None, mistakes: Mistakes) -> dict[str, Any]:
        codes, places = np.unique(np.r_[-1, truth[self.rows].clip(-1), mistakes.main[self.ranks]], return_inverse=True)
        return {
            "names": ["", *texts((codes[1:] if names is None else np.asarray(names)[codes[1:]]).tolist())],
            "ofFace": places[1 : 1 + len(self.rows)].tolist(),
            "ofCluster": places[1 + len(self.rows) :].tolist(),
            "share": _whole(100 * mistakes.share[self.ranks]),
            "merges": [self._mistake(mistake) for mistake in mistakes.merges],
            "splits": [self._mistake(mistake) for mistake in mistakes.splits],
        }

    def index(self) -> bytes:
        """The ids and clusters of the faces that are not listed, for the search, or nothing if they take too much."""
        rows = np.flatnonzero(self.place_of_row < 0)
        sample = rows[:: len(rows) // _INDEX_SAMPLE + 1]
        if not len(rows) or len(packed(self._ids(sample))) * len(rows) / len(sample) > _INDEX_BYTES:
            return b""
        rows = rows[np.argsort(self.people.ranks[rows], kind="stable")]
        ranks, counts = np.unique(self.people.ranks[rows], return_counts=True)
        numbers = texts(np.r_[self.people.numbers.astype(object), -1][ranks].tolist())
        return packed({"id": self._ids(rows), "number": numbers, "count": counts.tolist()})

    def _ids(self, rows: np.ndarray) -> list[str]:
        return texts((rows if self.ids is None else self.ids[rows]).tolist())

    def _mistake(self, mistake: Mistake) -> dict[str, Any]:
        parts = [{"size": part.size, "faces": self.place_of_row[part.examples].tolist()} for part in mistake.parts]
        return {"pairs": mistake.pairs, "size": mistake.size, "parts": parts, "moreParts": mistake.more_parts}


def texts(values: Iterable[Any]) -> list[str]:
    """Numbers become text too, since a script's numbers lose digits past 2**53."""
    return [str(value)[:_LONGEST_TEXT] for value in values]


def _whole(percents: np.ndarray) -> list[int]:
    """Rounded down, so that only certainty reads as 100."""
    return np.floor(percents + 1e-4).astype(int).tolist()
