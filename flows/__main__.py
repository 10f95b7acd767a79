"""`python -m flows NAME` runs one stage, or one of the steps that the Makefile puts around the pipeline."""

import argparse
import sys
from importlib import import_module

from flows.store import STAGES
from pairclust.errors import InputError

STEPS = {
    "check": ("params", "check_params"),
    "demo": ("demo", "write_demo"),
    "summary": ("summary", "print_summary"),
    "ui": ("tracking", "show_local_store"),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m flows", description=__doc__)
    parser.add_argument("name", choices=[*STAGES, *STEPS])
    name = parser.parse_args().name
    module, function = STEPS.get(name, (name, name))
    try:
        action = getattr(import_module(f"flows.{module}"), function)
        if name in STEPS:
            action()
        elif not import_module("flows.stage").run_stage(action):
            sys.exit(1)
    except InputError as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    main()
