"""What makes a function of the params a stage: a Prefect flow that leaves its figures and its time for DVC."""

import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from flows import journal, store
from flows.faults import Fault, InputChangedError, report
from flows.locks import turn
from flows.params import PARAMS, Params, load_params
from pairclust.cli.bars import bar
from pairclust.cli.printing import format_value
from pairclust.progress import Display, shown_by

Figures = Mapping[str, float]
Work = Callable[..., Figures]

_PROGRESS_SECONDS = 10
_log: ContextVar[journal.Log] = ContextVar("log", default=lambda line: journal.write(line=line))


def note(line: str) -> None:
    """Say something on the console and in Prefect's logs. It must hold no name, id or path of a photo."""
    print(line, file=sys.stderr)
    _log.get()(line)


def run_stage(work: Work, *words: str) -> bool:
    """Run `work(params, *words)`, through Prefect's server if one is configured, and say whether it succeeded.

    Otherwise run the plain function, because Prefect's temporary server takes longer to start than most stages take.
    """
    if os.environ.get("PREFECT__FLOW_RUN_ID") or not _server_answers():  # a scheduled run shows the stage as its task
        return not isinstance(attempt(work, *words), Fault)
    from prefect import flow, get_run_logger
    from prefect.states import Completed, Failed, State

    @flow(name=work.__name__, description=work.__doc__, persist_result=False)
    def run() -> State:
        _log.set(get_run_logger().info)
        outcome = attempt(work, *words)
        return Failed(message=outcome.text) if isinstance(outcome, Fault) else Completed(message=in_words(outcome))

    return run(return_state=True).is_completed()


def attempt(work: Work, *words: str) -> Figures | Fault:
    """No exception gets out, since Prefect would record its text."""
    try:
        with turn("stage", note), shown_by(_progress()):
            figures = _measured(work, *words)
    except Exception as error:
        fault = report(error)
        journal.write(fault=fault)
        return fault
    journal.write(figures=figures)
    return figures


def in_words(figures: Figures) -> str:
    return ", ".join(f"{name} {format_value(value)}" for name, value in figures.items())


def _measured(work: Work, *words: str) -> Figures:
    name, start, params = work.__name__, time.perf_counter(), load_params()
    store.remove_drafts()
    figures = {**work(params, *words), "seconds": round(time.perf_counter() - start, 3)}
    if name in (*store.MEASURED, "iqmeans"):
        if _settings(name, load_params()) != _settings(name, params):
            raise InputChangedError(f"{PARAMS} changed while {name} ran. Run again.")
        store.save_json(store.metrics_file("-".join((name, *words))), figures)
    return figures


def _settings(stage: str, params: Params) -> Any:
    return getattr(params, stage, None), stage == "knn" and (params.mine.method, params.mine.k)


def _server_answers() -> bool:
    if not _may_have_server():
        return False
    from prefect import get_client
    from prefect.settings import get_current_settings

    if not get_current_settings().api.url:
        return False
    if down := get_client(sync_client=True).api_healthcheck():
        print("Prefect's server does not answer, so this stage runs without it.", file=sys.stderr)
    return not down


def _may_have_server() -> bool:
    """Whether any of the places where Prefect looks for an address exists. To import it and ask takes over a second."""
    home = Path(os.environ.get("PREFECT_HOME", "~/.prefect")).expanduser()
    files, project = (home / "profiles.toml", Path("prefect.toml"), Path(".env")), Path("pyproject.toml")
    named = any(name.startswith(("PREFECT_API_URL", "PREFECT_PROFILE")) for name in os.environ)
    return named or any(map(Path.exists, files)) or (project.exists() and b"tool.prefect" in project.read_bytes())


def _progress() -> Display:
    """Bars on the console, and a line in the logs now and then."""
    said = time.monotonic()

    def display(steps: Iterable[Any], label: str, total: int) -> Iterator[Any]:
        nonlocal said
        for done, step in enumerate(bar(steps, label, total)):
            if time.monotonic() - said > _PROGRESS_SECONDS:
                said = time.monotonic()
                _log.get()(f"{label}: {done:,} of {total:,} steps done.")
            yield step

    return display
