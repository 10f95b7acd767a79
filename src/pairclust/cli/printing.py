"""Results as text."""

from collections.abc import Mapping


def format_value(value: float | str) -> str:
    """Counts with thousands marked, and scores to four places."""
    return value if isinstance(value, str) else f"{value:,}" if isinstance(value, int) else f"{value:.4f}"


def print_figures(figures: Mapping[str, float | str]) -> None:
    width = max(map(len, figures), default=0)
    for name, value in figures.items():
        print(f"{name:{width}}  {format_value(value)}")
