"""A pool on a Dask cluster."""

import io
import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

from pairclust.compute.device import resolve_device
from pairclust.compute.pool import Pool, in_order
from pairclust.compute.store import Store, let_go, unpack
from pairclust.errors import InputError
from pairclust.settings import Compute

T = TypeVar("T")

PATIENCE = 30  # seconds to wait for the scheduler, and for a first worker
BATCH_BYTES = 2**20  # tasks that bring so much data are worth sending alone


class DaskPool(Pool):
    """Tasks are pure, so Dask simply runs those of a lost worker again."""

    def __init__(self, client: Any, folder: Path, device: str, local: Pool) -> None:
        super().__init__(sum(client.nthreads().values()), device)
        self._client, self._store, self._local = client, Store(folder), local

    @property
    def here(self) -> Pool:
        return self._local

    def map(
        self, function: Callable[..., T], common: tuple[Any, ...], tasks: Iterable[tuple[Any, ...]], count: int
    ) -> Iterator[T]:
        message = self._store.pack((function, common))
        size = min(max(count // (4 * self.threads), 1), 16)  # tasks a batch, to outweigh Dask's overhead

        def submit(batch: list[bytes]) -> Any:
            return self._client.submit(_run, message, b"".join(batch), len(batch), pure=False)

        for results in in_order(submit, self._result, _batches(tasks, size), 3 * self.threads):
            yield from results

    def sees(self, files: Sequence[Path]) -> bool:
        return bool(files) and all(found == _stamps(files) for found in self._client.run(_stamps, files).values())

    def _result(self, future: Any) -> Any:
        """Wait as long as the cluster has workers; Dask alone would wait for ever."""
        from distributed import KilledWorker

        try:
            while True:
                with suppress(TimeoutError):
                    return future.result(PATIENCE)
                self._client.wait_for_workers(1, PATIENCE)
        except (KilledWorker, CancelledError, OSError) as error:
            raise InputError(
                f"the Dask cluster lost its workers or its scheduler ({error}). See their logs."
            ) from error


def _batches(tasks: Iterable[tuple[Any, ...]], size: int) -> Iterator[list[bytes]]:
    batch: list[bytes] = []
    for task in tasks:
        batch.append(pickle.dumps(task))
        if len(batch) == size or sum(map(len, batch)) > BATCH_BYTES:
            yield batch
            batch = []
    if batch:
        yield batch


def _run(message: bytes, batch: bytes, count: int) -> list[Any]:
    (function, common), tasks = unpack(message), io.BytesIO(batch)
    return [function(*common, *pickle.load(tasks)) for _ in range(count)]


def _stamps(files: Sequence[Path]) -> list[tuple[int, int]] | None:
    """Sizes and times, which tell a shared file from another of the same name."""
    with suppress(OSError):
        return [(found.st_size, int(found.st_mtime)) for found in map(Path.stat, files)]
    return None


def _inspect(folder: str, device: str) -> tuple[bool, str]:
    return (Path(folder) / "marker").exists(), resolve_device(device)


@contextmanager
def open_dask_pool(compute: Compute, local: Pool) -> Iterator[Pool]:
    if compute.shared_dir and not Path(compute.shared_dir).is_dir():
        raise InputError(f"shared_dir {compute.shared_dir} is not a folder. Name one that every worker sees.")
    # The folder holds embeddings, so only its owner may read it, and it goes when the work ends.
    with _connect(compute) as client, tempfile.TemporaryDirectory(prefix="pairclust-", dir=compute.shared_dir) as name:
        folder = Path(name).resolve()
        (folder / "marker").touch()
        try:
            client.wait_for_workers(1, PATIENCE)
            visible, devices = zip(*client.run(_inspect, str(folder), compute.device).values(), strict=True)
        except TimeoutError as error:
            raise InputError(f"the scheduler at {compute.scheduler} has no workers. Start some.") from error
        except (ImportError, AttributeError) as error:
            raise InputError("a Dask worker cannot import pairclust. Install the same release on each.") from error
        except PermissionError as error:
            raise InputError(f"a Dask worker may not read {folder}. Run the workers as the same user.") from error
        if not all(visible):
            raise InputError(f"a Dask worker cannot see {folder}. Set shared_dir to a folder that all of them see.")
        try:
            yield DaskPool(client, folder, "cuda" if set(devices) == {"cuda"} else "cpu", local)
        finally:
            with suppress(OSError):
                client.run(let_go, on_error="ignore")


def _connect(compute: Compute) -> Any:
    try:
        from distributed import Client, Security
    except ImportError as error:
        raise InputError("a scheduler needs Dask. Install pairclust's extra `dask`.") from error

    address = str(compute.scheduler)
    files = {"tls_ca_file": compute.tls_ca_file, "tls_client_cert": compute.tls_cert, "tls_client_key": compute.tls_key}
    given = {name: path for name, path in files.items() if path}
    if given and "://" in address and urlsplit(address).scheme != "tls":
        raise InputError(f"TLS files are given, but {address} is not encrypted. Write it as tls://HOST:PORT.")
    try:
        security = Security(require_encryption=True, **given) if given else None
        return Client(address, security=security, timeout=PATIENCE, set_as_default=False)
    except (OSError, TypeError, ValueError) as error:
        raise InputError(
            f"cannot use the Dask scheduler at {address}: {error}. Check the address and the TLS files."
        ) from error
