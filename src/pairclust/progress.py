"""Progress of long work. The library is silent until an interface installs a display."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

Display = Callable[[Iterable[Any], str, int], Iterable[Any]]

_display: ContextVar[Display | None] = ContextVar("display", default=None)


def track[T](steps: Iterable[T], label: str, total: int) -> Iterable[T]:
    """Pass `steps` through, showing how many of `total` are done."""
    display = _display.get()
    return display(steps, label, total) if display else steps


@contextmanager
def shown_by(display: Display | None) -> Iterator[None]:
    """Send progress to `display(steps, label, total)`, or nowhere, inside the block."""
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)
