"""How a set of commands meets the terminal: plain help, progress bars, and one line for bad input."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from pairclust.cli.bars import bar
from pairclust.errors import InputError
from pairclust.progress import shown_by


def new_app(help: str | None = None) -> typer.Typer:
    return typer.Typer(
        help=help,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,  # Importing Rich would delay the help.
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )


def run(app: typer.Typer, name: str, arguments: list[str] | None = None) -> None:
    try:
        with shown_by(bar):
            app(arguments, prog_name=name)
    except (InputError, MemoryError) as error:
        print(f"Error: {str(error) or 'Out of memory.'}", file=sys.stderr)
        sys.exit(1)


@contextmanager
def unwinding_on_termination() -> Iterator[None]:
    """Let `kill` end the block as Ctrl-C does, so that drafts and scratch folders are removed."""
    usual = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, usual)
