"""Results as text."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pairclust.library import Clash


def format_value(value: float | str) -> str:
    """Counts with thousands marked, and scores to four places."""
    return value if isinstance(value, str) else f"{value:,}" if isinstance(value, int) else f"{value:.4f}"


def warn_of_missing_photos(count: int, what: str, source: Path, faces: Path | None) -> None:
    remedy = "add their new folder to the library" if source.is_dir() else "name their new folder (--faces)"
    if count and not (faces and faces.is_dir()):
        print(f"{what}: {count:,}. If the photos have moved, {remedy}.", file=sys.stderr)


def warn_of_clashes(clashes: Sequence[Clash]) -> None:
    """Ids come from users' files. Quoted, they cannot steer the terminal."""
    for face, label, other in clashes:
        why = f"also has the name {other!r}" if other else "is unlike the other faces of that name"
        print(f"Face {face!r} has the label {label!r}, but its cluster {why}.", file=sys.stderr)
    if clashes:
        print("Correct the labels and add them again. If they are right, use `merge` or `split`.", file=sys.stderr)


def print_figures(figures: Mapping[str, float | str]) -> None:
    width = max(map(len, figures), default=0)
    for name, value in figures.items():
        print(f"{name:{width}}  {format_value(value)}")
