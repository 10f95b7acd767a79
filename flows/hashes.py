"""Hashes that tie a run to the very files that it used."""

import hashlib
from collections.abc import Sequence
from pathlib import Path


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def file_hashes(part: str, sources: Sequence[Path]) -> dict[str, str]:
    """The hash of a set's embeddings, and of its label file if it has one."""
    return dict(zip((part, f"{part}_labels"), map(sha256, sources), strict=False))
