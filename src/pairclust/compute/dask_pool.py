"""A pool on a Dask cluster. Large arrays go to shared storage once, and workers read the rows that they need."""

import io
import pickle
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from itertools import count as counter
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

import numpy as np

from pairclust.compute.device import resolve_device
from pairclust.compute.pool import Pool, in_order
from pairclust.errors import InputError
from pairclust.settings import Compute

T = TypeVar("T")

SHARE_FROM = 2**14  # bytes
PATIENCE = 30  # seconds to wait for the scheduler, and for a first worker


class DaskPool(Pool):
    """Tasks are pure, so Dask simply runs those of a lost worker again."""

    def __init__(self, client: Any, folder: Path, device: str, local: Pool) -> None:
        super().__init__(sum(client.nthreads().values()), device)
        self._client, self._folder, self._local = client, folder, local
        self._files: dict[int, Path] = {}
        self._numbers = counter()

    @property
    def here(self) -> Pool:
        return self._local

    def map(
        self, function: Callable[..., T], common: tuple[Any, ...], tasks: Iterable[tuple[Any, ...]], count: int
    ) -> Iterator[T]:
        message = io.BytesIO()
        pickler = pickle.Pickler(message)
        pickler.persistent_id = self._share  # type: ignore[method-assign]
        pickler.dump((function, common))
        size, rest = (
            min(max(count // (4 * self.threads), 1), 16),
            iter(tasks),
        )  # tasks a batch, to outweigh Dask's overhead
        batches = iter(lambda: list(islice(rest, size)), [])

        def submit(batch: list[tuple[Any, ...]]) -> Any:
            return self._client.submit(_run, message.getvalue(), pickle.dumps(batch), pure=False)

        for results in in_order(submit, batches, 3 * self.threads):
            yield from results

    def _share(self, value: object) -> str | None:
        """The file that holds a large array, for as long as the array lives. It must not change meanwhile."""
        if not isinstance(value, np.ndarray) or value.nbytes < SHARE_FROM:
            return None
        if id(value) not in self._files:
            path = self._folder / f"{next(self._numbers)}.npy"
            np.save(path, value)
            self._files[id(value)] = path
            weakref.finalize(value, _forget, self._files, id(value))
        return str(self._files[id(value)])


def _forget(files: dict[int, Path], key: int) -> None:
    files.pop(key).unlink(missing_ok=True)


@lru_cache(maxsize=1)
def _unpack(message: bytes) -> tuple[Callable[..., Any], tuple[Any, ...]]:
    unpickler = pickle.Unpickler(io.BytesIO(message))
    unpickler.persistent_load = lambda path: np.asarray(np.load(path, mmap_mode="r"))  # type: ignore[method-assign]
    return unpickler.load()


def _run(message: bytes, batch: bytes) -> list[Any]:
    function, common = _unpack(message)
    return [function(*common, *task) for task in pickle.loads(batch)]


def _let_go() -> None:
    _unpack.cache_clear()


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
                client.run(_let_go, on_error="ignore")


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
