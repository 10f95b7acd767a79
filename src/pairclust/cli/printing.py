"""Results as text."""

import sys
from collections.abc import Mapping
from pathlib import Path


def format_value(value: float | str) -> str:
    """Counts with thousands marked, and scores to four places."""
    return value if isinstance(value, str) else f"{value:,}" if isinstance(value, int) else f"{value:.4f}"


def warn_of_missing_photos(count: int, what: str, source: Path, faces: Path | None) -> None:
    remedy = "add their new folder to the library" if source.is_dir() else "name their new folder (--faces)"
    if count and not (faces and faces.is_dir()):
        print(f"{what}: {count:,}. If the photos have moved, {remedy}.", file=sys.stderr)


def print_figures(figures: Mapping[str, float | str]) -> None:
    width = max(map(len, figures), default=0)
    for name, value in figures.items():
        print(f"{name:{width}}  {format_value(value)}")
