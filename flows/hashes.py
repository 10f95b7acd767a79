"""Hashes that tie a run to the very data that it used."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pairclust.formats import Faces

_BLOCK = 16_384
_MARKS_A_PERSON = 4


def sha256(path: Path) -> str:
    """Of a file, or of the contents of a folder's files in the order of their names."""
    if path.is_dir():
        return hashlib.sha256("".join(map(sha256, files_in(path))).encode()).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def files_in(folder: Path) -> list[Path]:
    """All but the hidden ones."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return sorted(path for path in files if not any(part.startswith(".") for part in path.relative_to(folder).parts))


def file_hashes(part: str, sources: Sequence[Path]) -> dict[str, str]:
    """The hash of a set's embeddings, and of its label file if it has one."""
    return dict(zip((part, f"{part}_labels"), map(sha256, sources), strict=False))


def content_hash(faces: Faces) -> str:
    """The hash of the embeddings, and of which faces share a label."""
    labels = b"" if faces.labels is None else faces.labels.astype("<i8").tobytes()
    return hashlib.sha256(face_marks(faces.embeddings).tobytes() + labels).hexdigest()


def face_marks(embeddings: np.ndarray) -> np.ndarray:
    """A 64-bit hash of each row, by which it is known again in another file or type, and which cannot give it back."""
    blocks = (np.asarray(embeddings[at : at + _BLOCK], np.float32) for at in range(0, len(embeddings), _BLOCK))
    rows = (row for block in blocks for row in block.astype("<f2", order="C"))
    return np.frombuffer(b"".join(hashlib.blake2b(row, digest_size=8).digest() for row in rows), "<u8")


def people_marks(marks: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The lowest few `marks` of each person, sorted so that they do not say which belong together."""
    order = np.lexsort((marks, labels))
    people = labels[order]
    rank = np.arange(len(order)) - np.searchsorted(people, people)
    return np.unique(marks[order[(rank < _MARKS_A_PERSON) & (people >= 0)]])
