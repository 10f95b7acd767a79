"""Why a stage failed, in words that are safe to send to a server. An error's own text may quote a name or a path."""

import errno
import sqlite3
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pairclust.errors import InputError
from pairclust.library.folder import Busy
from pairclust.mlflow_store import StoreUnavailableError

_PASSING_ERRNOS = (errno.EAGAIN, errno.EBUSY, errno.EIO, errno.ENOSPC, errno.ESTALE, errno.EHOSTUNREACH)


class Fault(NamedTuple):
    passing: bool  # whether another try could succeed with nothing changed
    text: str


class StageError(InputError):
    """A stage has failed, and has printed its own message."""

    def __init__(self, stage: str, fault: Fault) -> None:
        super().__init__(f"{stage} failed. {fault.text}")
        self.passing = fault.passing


class InputChangedError(InputError):
    """DVC hashes a stage's inputs once it has ended, and would take the results for those of the changed inputs."""


KILLED = Fault(True, "Its process was killed, perhaps for lack of memory.")


def report(error: Exception) -> Fault:
    """Print the error in full on the console, and return what may be said elsewhere."""
    if isinstance(error, InputError):
        print(f"Error: {error}", file=sys.stderr)
    else:
        traceback.print_exception(error)
    return fault_of(error)


def fault_of(error: Exception) -> Fault:
    for cause in _causes(error):
        if isinstance(cause, StoreUnavailableError):
            return Fault(True, "MLflow does not answer. Finished stages are kept, and the next run goes on from here.")
        if isinstance(cause, InputChangedError):
            return Fault(True, "Its data or its settings changed while it ran.")
        if isinstance(cause, Busy):
            return Fault(True, "Another process is changing the library.")
        if _passes(cause):
            return Fault(True, f"Memory, a disk or a server was not available ({type(cause).__name__}).")
    if isinstance(error, InputError):
        return Fault(False, "The input or a setting cannot be used. The console output says why.")
    frames = traceback.extract_tb(error.__traceback__)[-3:]
    where = ", ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames)
    return Fault(False, f"Unexpected {type(error).__name__} at {where}. The console output has the traceback.")


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__context__


def _passes(error: BaseException) -> bool:
    if isinstance(error, sqlite3.OperationalError):
        return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_FULL)
    known = isinstance(error, OSError) and error.errno in _PASSING_ERRNOS
    return known or isinstance(error, ConnectionError | TimeoutError | MemoryError)
