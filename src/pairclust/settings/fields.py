"""How a setting declares its help and checks its value."""

from dataclasses import field
from math import inf
from numbers import Real
from typing import get_args

from pairclust.errors import InputError

MAX_SEED = 2**32 - 1
SEED_HELP = "The same input and seed give the same output."


def setting[T](default: T, help: str) -> T:
    """A dataclass field. The command line offers it as an option, with this help."""
    return field(default=default, metadata={"help": help})


def within(name: str, value: float | None, low: float, high: float = inf) -> None:
    if not isinstance(value, Real | None):
        raise InputError(f"{name} must be a number, not {value!r}.")
    if value is not None and not low <= value <= high:
        allowed = f"at least {low}" if high == inf else f"between {low} and {high}"
        raise InputError(f"{name} must be {allowed}, not {value}.")


def one_of(name: str, value: str, choices: object) -> None:
    if value not in get_args(choices):
        raise InputError(f"{name} must be one of {', '.join(get_args(choices))}, not {value!r}.")
