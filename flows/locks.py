"""What keeps two runs in one checkout apart."""

import json
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from flows.journal import Log
from flows.store import OUTPUTS, prepared
from pairclust.mlflow_store import project_root

if TYPE_CHECKING:
    from dvc.repo import Repo


@contextmanager
def turn(kind: str, log: Log) -> Iterator[None]:
    """Wait until no other `kind` of work is under way. The system frees the lock if its holder is killed."""
    lock = FileLock(prepared(project_root() / ".dvc" / "tmp" / f"pairclust-{kind}.lock"))
    try:
        lock.acquire(blocking=False)
    except Timeout:
        log(f"Waiting for another {kind} in this checkout to end.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


@contextmanager
def whole_workspace(repo: Repo, log: Log) -> Iterator[None]:
    """Wait for other runs, and then claim all outputs in DVC's own terms, so that a plain `dvc repro` is refused."""
    from dvc.lock import LockError
    from dvc.rwlock import RWLOCK_FILE, rwlock

    outputs, waiting = str(Path(repo.root_dir, OUTPUTS)), False
    with turn("run", log), ExitStack() as claim:
        _drop_stale(Path(repo.tmp_dir or "", RWLOCK_FILE), outputs)
        while True:
            with suppress(LockError), repo.lock:
                # DVC lets a holder through only if the process id and this text are both its own.
                claim.enter_context(rwlock(repo.tmp_dir, repo.fs, " ".join(sys.argv), [], [outputs], False))
                break
            if not waiting:
                log("Waiting for a DVC command in this checkout to end.")
            waiting = True
            time.sleep(1)
        with turn("stage", log):  # a stage may have outlived a run that was killed
            pass
        yield


def _drop_stale(claims: Path, outputs: str) -> None:
    """DVC judges a killed run's claim by its process id, which a restart may have given to another process."""
    try:
        stale = outputs in json.loads(claims.read_bytes()).get("write", {})
    except FileNotFoundError:
        return
    except ValueError:  # killed while writing
        stale = claims.stat().st_mtime < time.time() - 1
    if stale:
        claims.unlink()
