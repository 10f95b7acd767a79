"""`make serve` and `make ui`: the servers, which only this machine can reach, and the worker."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import psutil

from flows.params import Params, load_params
from flows.runs import stop
from pairclust.cli.printing import print_figures
from pairclust.errors import InputError
from pairclust.mlflow_store import ARTIFACTS, DATABASE, SQLITE, follow_move, store_uri, without_password

HOST = "127.0.0.1"
HOME = Path(".prefect")  # Prefect's database, and both servers' logs
_START_SECONDS = 600
_STOP_SIGNALS = signal.SIGINT, signal.SIGTERM, signal.SIGHUP
Running = dict[str, subprocess.Popen[bytes]]


def serve() -> None:
    params = load_params()
    prefect = f"http://{HOST}:{params.serve.prefect_port}"
    os.environ.update(
        PREFECT_HOME=str(HOME.resolve()),
        PREFECT_API_URL=f"{prefect}/api",
        PREFECT_UI_URL=prefect,
        PREFECT_SERVER_UI_API_URL="/api",
        PREFECT_SERVER_UI_STATIC_DIRECTORY=str(HOME.resolve() / "ui"),
        PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS=prefect,  # by default any web page could start a run
    )
    from flows.deployments import schedules  # only now, since Prefect reads its settings as it is imported

    schedules(params.serve)
    with _services() as (running, start):
        _check_free(params.serve.prefect_port, "prefect_port")
        mlflow = _start_mlflow(params, start)
        start("prefect", "prefect", "server", "start", "--host", HOST, "--port", str(params.serve.prefect_port))
        _await(f"{prefect}/api/health", running)
        if "mlflow" in running:
            _await(f"{mlflow}/health", running)
        # Prefect keeps a folder of one name in the temporary one, which another user's worker may own.
        (scratch := HOME.resolve() / "tmp").mkdir(0o700, exist_ok=True)
        start("worker", "flows", "worker", TMPDIR=str(scratch))
        for name in ("pipeline", "inbox"):
            _await(f"{prefect}/api/deployments/name/{name}/nightly", running, lambda reply: not reply.json()["paused"])
        _stay({"Prefect": prefect, "MLflow": mlflow}, running)


def show_local_store() -> None:
    with _services() as (running, start):
        mlflow = _start_mlflow(load_params(), start)
        if not running:
            print(f"The runs are at {mlflow}.")
            return
        _await(f"{mlflow}/health", running)
        _stay({"MLflow": mlflow}, running)


def _start_mlflow(params: Params, start: Callable[..., None]) -> str:
    """Serve the store that the pipeline writes to, unless another server does. Gives the address."""
    uri, port = store_uri(params.tracking.uri), params.serve.mlflow_port
    if uri.startswith(("http:", "https:")):
        if urlsplit(uri).netloc not in (f"{HOST}:{port}", f"localhost:{port}"):
            return without_password(uri)
        uri = store_uri(SQLITE + DATABASE)
    _check_free(port, "mlflow_port")
    follow_move(uri)
    # The address may hold a password, which any user could read on a command line.
    environment = {"MLFLOW_BACKEND_STORE_URI": uri}
    environment |= dict.fromkeys(("MLFLOW_SERVER_ENABLE_JOB_EXECUTION", "MLFLOW_ENABLE_AI_GATEWAY"), "false")
    # Artifacts go where they go without a server, so that runs may come either way.
    options = ["--no-serve-artifacts", "--default-artifact-root", str(Path.cwd() / ARTIFACTS), "--workers", "1"]
    start("mlflow", "mlflow", "server", "--host", HOST, "--port", str(port), *options, **environment)
    return f"http://{HOST}:{port}"


@contextmanager
def _services() -> Iterator[tuple[Running, Callable[..., None]]]:
    """Give a way to start `python -m WORDS`, and end all that it started, last first, as the block is left."""
    running: Running = {}
    for number in _STOP_SIGNALS:
        signal.signal(number, signal.default_int_handler)
    HOME.mkdir(exist_ok=True)
    (HOME / ".gitignore").write_text("*\n")

    def start(name: str, *words: str, **environment: str) -> None:
        log = None if name == "worker" else ending.enter_context((HOME / f"{name}.log").open("wb"))
        # In a session of its own, so that Ctrl-C does not end the server before the worker has told it.
        running[name] = subprocess.Popen(
            [sys.executable, "-m", *words],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            env=os.environ | environment,
            start_new_session=True,
        )
        ending.callback(_end, running[name])

    with ExitStack() as ending:
        try:
            yield running, start
        except KeyboardInterrupt:
            with suppress(OSError):  # the terminal may be gone
                print("\nStopping.", file=sys.stderr)
        finally:
            for number in _STOP_SIGNALS:
                signal.signal(number, signal.SIG_IGN)


def _end(process: subprocess.Popen[bytes]) -> None:
    family = set(psutil.Process(process.pid).children(recursive=True)) if process.poll() is None else set()
    process.terminate()
    with suppress(subprocess.TimeoutExpired):
        process.wait(45)
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    stop(family, 1)


def _check_free(port: int, key: str) -> None:
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        raise InputError(
            f"port {port} cannot be used ({os.strerror(error.errno or 0)}). Stop what has it, or change serve.{key} in"
            " params.yaml."
        ) from None


def _await(url: str, running: Running, ready: Callable[[httpx.Response], bool] = bool) -> None:
    deadline = time.monotonic() + _START_SECONDS
    with httpx.Client(trust_env=False) as client:
        while time.monotonic() < deadline:
            _check_alive(running)
            with suppress(httpx.TransportError):
                if (reply := client.get(url)).is_success and ready(reply):
                    return
            time.sleep(0.5)
    raise InputError(f"{url} did not answer within {_START_SECONDS} seconds. See the logs in {HOME}.")


def _stay(addresses: dict[str, str], running: Running) -> None:
    print_figures(addresses)
    print("Ctrl-C stops.", flush=True)
    while True:
        _check_alive(running)
        time.sleep(1)


def _check_alive(running: Running) -> None:
    for name, process in running.items():
        if process.poll() is not None:
            raise InputError(
                f"{name} has stopped. See {'the lines above' if name == 'worker' else f'{HOME}/{name}.log'}."
            )
