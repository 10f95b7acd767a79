"""The two scheduled flows, and the worker that runs them."""

import logging
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from prefect import flow, get_client, get_run_logger, serve, task
from prefect.artifacts import create_markdown_artifact
from prefect.client.schemas.filters import DeploymentFilter, FlowFilter, FlowRunFilter
from prefect.client.schemas.schedules import CronSchedule
from prefect.exceptions import FailedRun
from prefect.schedules import Cron, Schedule
from prefect.states import Completed, Failed, State
from prefect.types.entrypoint import EntrypointType
from tzlocal import get_localzone_name

from flows import runs, summary
from flows.faults import KILLED, StageError, report
from flows.journal import Log
from flows.params import Serving, check_params, load_params
from flows.stage import in_words
from pairclust.cli.printing import format_value
from pairclust.errors import InputError
from pairclust.mlflow_store import without_password

# Prefect follows the message of every failed run with a traceback through its own engine.
logging.getLogger("prefect.flow_runs").addFilter(lambda line: not (line.exc_info and line.exc_info[0] is FailedRun))
logging.getLogger("dvc").propagate = False  # it prints its own lines, and Prefect would print them again


class RunError(Exception):
    """A failure whose text Prefect may keep."""


@flow(persist_result=False)
def pipeline(changes: list[str] = []) -> State:  # noqa: B006  (Prefect's form takes its default from here)
    """Bring every stage of dvc.yaml up to date.

    Args:
        changes: Settings for this run alone, each as SECTION.KEY=VALUE, such as infer.min_size=2. With any, the
            results go to outputs/trial/outputs, and params.yaml stays as it is.
    """

    def work() -> str:
        with _shown():
            serving = check_params(*changes).serve
        with runs.pipeline(get_run_logger().info, changes) as steps:
            before: list[State] = []
            for name, step in steps.items():
                before = [_as_task(name, step, serving, before)]
            _publish("scores", {**summary.scores(), **summary.results(), "in the folder": str(Path.cwd())})
            return summary.in_brief()

    return _ended(work)


@flow(persist_result=False)
def inbox(folder: str | None = None, library: str | None = None) -> State:
    """Add the new photos and embedding files of the inbox to the library.

    Args:
        folder: The inbox. By default, inbox.folder in params.yaml.
        library: The library. By default, inbox.library in params.yaml.
    """

    def add(log: Log) -> str:
        command = [sys.executable, "-m", "flows", "inbox", "--", folder or "", library or ""]
        figures = runs.watch("inbox", lambda: KILLED if subprocess.call(command) else None, log) or {}
        _publish("inbox", figures)
        return in_words(figures)

    def work() -> str:
        with _shown():
            serving = load_params().serve
        return _as_task("library add", add, serving, []).result()

    return _ended(work)


def work() -> None:
    """`python -m flows worker`: register both deployments with the server in PREFECT_API_URL, and run what is due."""
    when = schedules(load_params().serve)
    # A worker pauses its deployments as it stops, and Prefect would leave them so.
    options: Any = {"paused": False, "entrypoint_type": EntrypointType.MODULE_PATH}
    deployments: Any = [
        each.to_deployment("nightly", schedule=when[each.name], **options) for each in (pipeline, inbox)
    ]
    drop_missed_runs()
    serve(*deployments, limit=1, print_starting_message=False)


def drop_missed_runs() -> None:
    """A worker that was killed leaves its schedules on, and every night since would start now. Runs by hand stay."""
    overdue = {"state": {"type": {"any_": ["SCHEDULED"]}}, "expected_start_time": {"before_": datetime.now(UTC)}}
    ours: dict[str, Any] = {
        "flow_filter": FlowFilter.model_validate({"name": {"any_": [pipeline.name, inbox.name]}}),
        "deployment_filter": DeploymentFilter.model_validate({"name": {"any_": ["nightly"]}}),
        "flow_run_filter": FlowRunFilter.model_validate({**overdue, "tags": {"all_": ["auto-scheduled"]}}),
    }
    with get_client(sync_client=True) as client:
        while missed := client.read_flow_runs(**ours):  # a page at a time
            for run in missed:
                client.delete_flow_run(run.id)


def schedules(serving: Serving) -> dict[str, Schedule | None]:
    zone, crons = (
        serving.timezone or get_localzone_name(),
        {"pipeline": serving.pipeline_cron, "inbox": serving.inbox_cron},
    )
    for name, cron in crons.items():
        try:
            CronSchedule(cron=cron or "0 0 * * *", timezone=zone)
        except ValueError:
            raise InputError(
                f"params.yaml: serve.{name}_cron and serve.timezone must be like '0 3 * * *' and Europe/Paris,"
                f" not '{cron}' and {zone}."
            ) from None
    return {name: Cron(cron, timezone=zone) if cron else None for name, cron in crons.items()}


def _as_task(name: str, step: Callable[[Log], Any], serving: Serving, before: list[State]) -> State:
    @task(
        name=name,
        task_run_name=name,
        retries=serving.retries,
        retry_delay_seconds=serving.retry_seconds,
        retry_condition_fn=lambda task, run, state: isinstance(state.data, StageError) and state.data.passing,
        persist_result=False,
    )
    def run() -> Any:
        try:
            return step(get_run_logger().info)
        except StageError:
            raise
        except Exception as error:
            fault = report(error)
        raise StageError(name, fault)  # out here, so that the traceback does not lead back to the error

    state = run(return_state=True, wait_for=before)
    state.result()  # raises if it failed
    return state


def _ended(work: Callable[[], str]) -> State:
    """No other exception gets out, since Prefect would record its text."""
    try:
        return Completed(message=work())
    except (StageError, RunError) as error:
        return Failed(message=str(error))
    except Exception as error:
        return Failed(message=report(error).text)


@contextmanager
def _shown() -> Iterator[None]:
    """A complaint about the settings quotes only params.yaml and the run's own parameters."""
    try:
        yield
    except InputError as error:
        raise RunError(without_password(str(error))) from None


def _publish(key: str, figures: Mapping[str, float | str]) -> None:
    rows = "".join(f"| {name} | {format_value(value)} |\n" for name, value in figures.items())
    create_markdown_artifact(f"| figure | value |\n| --- | --- |\n{rows}", key)
