"""Progress bars on stderr."""

import sys
from collections.abc import Iterable
from typing import Any

QUIET_SECONDS = 2.0  # work that is done sooner shows no bar
_LOG_INTERVAL = 30.0  # seconds between updates when stderr is a file or a pipe


def bar(steps: Iterable[Any], label: str, total: int) -> Iterable[Any]:
    from tqdm import tqdm

    interval = 0.1 if sys.stderr.isatty() else _LOG_INTERVAL
    return tqdm(steps, desc=label, total=total, delay=QUIET_SECONDS, mininterval=interval, leave=False)
