"""Refusing a job that cannot fit, before it starts."""

import re
from contextlib import suppress
from math import inf
from pathlib import Path

from pairclust.errors import InputError

CONTAINER_LIMITS = "/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"


def available_memory() -> float:
    """Bytes that this process can still get. Only Linux tells, so elsewhere there is no limit."""
    limits = [inf]
    with suppress(OSError):
        free = re.findall(r"^(?:MemAvailable|SwapFree):\s+(\d+)", Path("/proc/meminfo").read_text(), re.MULTILINE)
        limits.append(1024 * sum(map(int, free)) or inf)
    for path in CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # the file says "max" where there is no limit
            limits.append(int(Path(path).read_text()))
    return min(limits)


def require_memory(needed: int, job: str) -> None:
    if needed > (available := available_memory()):
        raise InputError(
            f"{job} needs about {needed / 1e9:.1f} GB of memory, and {available / 1e9:.1f} GB is available."
            " Use a larger machine, or fewer faces."
        )
