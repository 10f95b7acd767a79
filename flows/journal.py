"""The only channel from a stage's process to the run that started it, and so to Prefect's logs.

It carries fixed sentences and numbers. What a stage prints may quote a name, and stays on the console.
"""

import json
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

VARIABLE = "PAIRCLUST_JOURNAL"
Log = Callable[[str], None]


def write(**entry: Any) -> None:
    if path := os.environ.get(VARIABLE):
        with Path(path).open("a") as file:
            print(json.dumps(entry), file=file)


@contextmanager
def following(log: Log) -> Iterator[dict[str, Any]]:
    """Pass the lines of a stage that the block starts to `log`. Afterwards the dict holds its other entries."""
    entries: dict[str, Any] = {}
    ended = threading.Event()

    def follow() -> None:
        rest, last = "", False
        while not last:
            last = ended.wait(0.5)
            *lines, rest = (rest + file.read()).split("\n")
            for entry in map(json.loads, lines):
                log(entry["line"]) if "line" in entry else entries.update(entry)

    with NamedTemporaryFile("r") as file:
        os.environ[VARIABLE] = file.name
        reader = threading.Thread(target=follow)
        reader.start()
        try:
            yield entries
        finally:
            ended.set()
            reader.join()
            del os.environ[VARIABLE]
