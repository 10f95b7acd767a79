"""`python -m flows NAME [WORDS]` runs one stage, or one of the commands behind the Makefile's targets."""

import argparse
import signal
import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any

from flows.store import STAGES
from pairclust.errors import InputError

JOBS = (*STAGES, "iqmeans", "record_iqmeans", "inbox")  # each is the function of that name in the module of that name
COMMANDS = {
    "check": ("params", "check_params"),
    "demo": ("demo", "write_demo"),
    "rollback": ("champion", "roll_back"),
    "run": ("runs", "run"),
    "serve": ("serve", "serve"),
    "summary": ("summary", "print_summary"),
    "sweep": ("runs", "sweep"),
    "ui": ("serve", "show_local_store"),
    "worker": ("deployments", "work"),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m flows", description=__doc__)
    parser.add_argument("name", choices=[*JOBS, *COMMANDS])
    parser.add_argument("words", nargs="*")
    arguments = parser.parse_args()
    name, words = arguments.name, arguments.words
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that `kill` cleans up as Ctrl-C does
    try:
        if name in COMMANDS:
            _load(*COMMANDS[name])(*words)
        elif not _load("stage", "run_stage")(_load(name, name), *words):
            sys.exit(1)
    except InputError as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)


def _load(module: str, function: str) -> Callable[..., Any]:
    return getattr(import_module(f"flows.{module}"), function)


if __name__ == "__main__":
    main()
