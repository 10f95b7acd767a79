"""A run of the pipeline, for `make run`, a sweep and the schedule alike: DVC runs each stage of dvc.yaml in turn."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import chdir, contextmanager, suppress
from itertools import product
from pathlib import Path

import psutil
from dvc.exceptions import DvcException
from dvc.repo import Repo
from dvc.repo.reproduce import collect_stages, plan_repro
from dvc.stage.exceptions import StageCmdFailedError

from flows import journal, store, summary, trial
from flows.faults import KILLED, Fault, StageError
from flows.locks import whole_workspace
from flows.params import Params, check_params
from flows.stage import Figures, in_words
from pairclust.cli.printing import print_figures
from pairclust.errors import InputError
from pairclust.mlflow_store import follow_move, project_root, store_uri

MAX_TRIALS = 1000
Step = Callable[[journal.Log], None]


def run(*targets: str) -> None:
    """`make run`: bring the `targets`, or all stages, up to date and print the scores."""
    with pipeline(_console, targets=targets) as steps:
        for step in steps.values():
            step(_unsaid)
        if "record" in steps:
            print()
            summary.print_summary()


def sweep(*axes: str) -> None:
    """`make sweep`: one trial for each combination of the values in axes such as `train.epochs=2,4`."""
    choices = [[f"{key}={value}" for value in values.split(",")] for key, _, values in (a.partition("=") for a in axes)]
    if not axes or not all("=" in axis for axis in axes):
        raise InputError('name the values to try, as in make sweep SET="train.epochs=2,8 infer.min_size=1,2".')
    trials = [changes for changes, _ in zip(product(*choices), range(MAX_TRIALS + 1), strict=False)]
    if len(trials) > MAX_TRIALS:
        raise InputError(f"a sweep may have {MAX_TRIALS:,} combinations. Try fewer values.")
    for changes in trials:
        check_params(*changes)
    outcomes, failed = {}, 0
    for changes in trials:
        try:
            with pipeline(_console, changes) as steps:
                for step in steps.values():
                    step(_unsaid)
                outcomes[" ".join(changes)] = summary.in_brief()
        except StageError as error:
            outcomes[" ".join(changes)], failed = str(error), failed + 1
    print()
    print_figures(outcomes)
    if failed:
        raise InputError(f"{failed} of {len(trials)} trials failed. The same command takes up where each one stopped.")


@contextmanager
def pipeline(log: journal.Log, changes: Sequence[str] = (), targets: Sequence[str] = ()) -> Iterator[dict[str, Step]]:
    """Take the checkout, and give the stages in order. With `changes`, the block works in the trial folder."""
    root = project_root()
    os.environ["DVC_ROOT"] = str(root)
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    os.environ[store.CHANGES_VARIABLE] = " ".join(changes)
    check_params(*changes)
    try:
        with Repo(str(root)) as home, whole_workspace(home, log):
            params = check_params(*changes)  # they may have been edited during the wait
            follow_move(store_uri(params.tracking.uri))
            if not changes:
                _track_data(home, params)
            with chdir(trial.prepare(home, changes) if changes else root), Repo() as repo:
                repo.scm_context.quiet = True  # or it says what to commit after every stage
                stages = plan_repro(repo.index.graph, collect_stages(repo, targets or ["dvc.yaml"]))
                yield {stage.addressing: _step(repo, stage.addressing, params) for stage in stages}
    except DvcException as error:
        raise InputError(f"DVC: {error}") from None


def watch(name: str, start: Callable[[], Fault | None], log: journal.Log) -> Figures | None:
    """Follow the stage that `start` runs in another process, and give its figures, or None if it had nothing to do.

    `start` says what to assume of a failure that the stage does not explain.
    """
    others = set(psutil.Process().children(recursive=True))
    try:
        with journal.following(log) as entries:
            fault = start()
    finally:
        stop(set(psutil.Process().children(recursive=True)) - others)  # if the run is cancelled, they would go on
    if fault:
        raise StageError(name, Fault(*entries.get("fault", fault)))
    log(f"Done: {in_words(entries['figures'])}." if entries else "Nothing to do: its results are up to date.")
    return entries.get("figures")


def stop(processes: set[psutil.Process], seconds: float = 10) -> None:
    """Ask the processes to end, and kill those that have not after `seconds`."""
    for end in (psutil.Process.terminate, psutil.Process.kill):
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                end(process)
        processes = set(psutil.wait_procs(processes, seconds)[1])


def _step(repo: Repo, name: str, params: Params) -> Step:
    def reproduce() -> Fault | None:
        try:
            repo.reproduce(name, single_item=True, force=_may_be_stale(name, params))
        except Exception as error:  # DVC's text may name a photo
            cause = error.__cause__ or error
            if isinstance(cause, StageCmdFailedError):
                return KILLED
            print(f"Error: {cause}", file=sys.stderr)
            return Fault(True, f"DVC could not run it ({type(cause).__name__}). The console output says why.")
        return None

    def step(log: journal.Log) -> None:
        watch(name, reproduce, log)

    return step


def _may_be_stale(stage: str, params: Params) -> bool:
    """DVC does not look into linked folders, nor at the champion, which train fetches if there is no training set."""
    if stage == "ingest":
        return any(Path(at, name).is_symlink() for at, folders, _ in os.walk(params.ingest.folder) for name in folders)
    if stage != "train" or params.ingest.train:
        return False
    from flows.champion import has_changed

    return has_changed(params.tracking)


def _track_data(repo: Repo, params: Params) -> None:
    """Put a data folder inside a git checkout under DVC, so that `dvc push` takes it and git ignores it."""
    root, folder = Path(repo.root_dir), params.ingest.folder.resolve()
    # A library must never be an output, since DVC may delete those.
    taken = [Path(out.fs_path) for out in repo.index.outs] + [params.inbox.library.resolve()]
    if repo.config["core"].get("no_scm") or folder != root / params.ingest.folder or root not in folder.parents:
        return
    if not any(path.is_relative_to(folder) or folder.is_relative_to(path) for path in taken):
        repo.scm_context.quiet = True
        repo.add(str(folder))


def _console(line: str) -> None:
    print(line, file=sys.stderr)


def _unsaid(line: str) -> None:
    """The stage and DVC have already written to the console."""
