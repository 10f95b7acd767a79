"""Refusing a job that cannot fit, before it starts."""

import re
from contextlib import suppress
from math import inf
from pathlib import Path

from pairclust.errors import InputError

# For each version of cgroups: its folder, the file of its limit, and the line of memory.stat that cannot be freed.
CONTAINERS = ("/sys/fs/cgroup", "memory.max", "anon"), ("/sys/fs/cgroup/memory", "memory.limit_in_bytes", "total_rss")


def available_memory() -> float:
    """Bytes that this process can still get. Only Linux tells, so elsewhere there is no limit."""
    limits = [inf]
    with suppress(OSError):
        free = re.findall(r"^(?:MemAvailable|SwapFree):\s+(\d+)", Path("/proc/meminfo").read_text(), re.MULTILINE)
        limits.append(1024 * sum(map(int, free)) or inf)
    for folder, limit, held in CONTAINERS:
        with suppress(OSError, ValueError, KeyError):  # the file says "max" where there is no limit
            usage = dict(line.split() for line in Path(folder, "memory.stat").read_text().splitlines())
            limits.append(int(Path(folder, limit).read_text()) - int(usage[held]))
    return min(limits)


def require_memory(needed: int, job: str) -> None:
    if needed > (available := available_memory()):
        raise InputError(
            f"{job} needs about {needed / 1e9:.1f} GB of memory, and {available / 1e9:.1f} GB is available."
            " Use a larger machine, or fewer faces."
        )
