"""The time and memory of a whole process."""

import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import psutil


class Cost(NamedTuple):
    seconds: float
    gigabytes: float  # peak anonymous memory, summed over processes; mapped files are not counted


def measure(command: Sequence[object]) -> Cost:
    start, peak = time.perf_counter(), 0
    with psutil.Popen([str(word) for word in command], stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                usages = [each.memory_info() for each in (process, *process.children(recursive=True))]
                peak = max(peak, sum(usage.rss - getattr(usage, "shared", 0) for usage in usages))
            time.sleep(0.03)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return Cost(time.perf_counter() - start, peak / 1e9)
