"""A pool runs pure functions of arrays, and returns their results in order."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from pairclust.progress import track


def spans(count: int, size: int) -> list[slice]:
    """Cut `range(count)` into even slices of at most `size`."""
    parts = -(-count // size)
    return [slice(count * part // parts, count * (part + 1) // parts) for part in range(parts)]


class Pool:
    """Threads of this process. Work is cut up without regard to their number, so results do not depend on it."""

    def __init__(self, threads: int = 1, device: str = "cpu", may_use_gpus: bool = False) -> None:
        self.threads = threads
        self.device = device  # for PyTorch
        self.may_use_gpus = may_use_gpus  # for faiss, which may see some that PyTorch does not

    def map[T](
        self, function: Callable[..., T], common: tuple[Any, ...], tasks: Iterable[tuple[Any, ...]], count: int
    ) -> Iterator[T]:
        """Yield `function(*common, *task)` for each of `count` tasks. `common` holds what is large and read by all."""
        if self.threads == 1 or count == 1:
            yield from (function(*common, *task) for task in tasks)
            return
        with ThreadPoolExecutor(self.threads) as executor:
            yield from in_order(
                lambda task: executor.submit(function, *common, *task), Future.result, tasks, 3 * self.threads
            )

    def fill(
        self,
        out: np.ndarray,
        function: Callable[..., np.ndarray],
        common: tuple[Any, ...],
        parts: Sequence[Any],
        label: str,
        *by_row: Any,
    ) -> np.ndarray:
        """Set `out[part] = function(*common, *(array[part] for array in by_row))` for each part, and return `out`."""
        tasks = (tuple(array[part] for array in by_row) for part in parts)
        results = track(self.map(function, common, tasks, len(parts)), label, len(parts))
        for result, part in zip(results, parts, strict=True):
            out[part] = result
        return out

    def sees(self, files: Sequence[Path]) -> bool:
        """Whether tasks can read these files themselves."""
        return True

    @property
    def here(self) -> Pool:
        """The pool for work that is cheaper to do on this machine than to send."""
        return self


def in_order(
    submit: Callable[[Any], Any], result: Callable[[Any], Any], tasks: Iterable[Any], ahead: int
) -> Iterator[Any]:
    """Yield each task's result, with at most `ahead` futures alive, which bounds the memory in flight."""
    pending: deque[Any] = deque()
    try:
        for task in tasks:
            pending.append(submit(task))
            if len(pending) >= ahead:
                yield result(pending.popleft())
        while pending:
            yield result(pending.popleft())
    finally:
        for future in pending:
            future.cancel()
