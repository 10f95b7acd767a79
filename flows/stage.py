"""What makes a function of the params a stage: a Prefect flow that leaves its figures and its time for DVC."""

import sys
import time
from collections.abc import Callable, Mapping

from prefect import Flow, flow
from prefect.settings import get_current_settings
from prefect.states import Completed, Failed, State

from flows import store
from flows.params import Params, load_params
from pairclust.cli.bars import bar
from pairclust.errors import InputError
from pairclust.progress import shown_by

Figures = Mapping[str, float]
Stage = Flow[[], State]


def stage(then: Callable[[Params], None] | None = None) -> Callable[[Callable[[Params], Figures]], Stage]:
    """Turn `work(params)`, which returns counts and scores, into a flow. `then` runs once those are on disk."""

    def decorate(work: Callable[[Params], Figures]) -> Stage:
        @flow(name=work.__name__, description=work.__doc__, persist_result=False)
        def run() -> State:
            try:
                params, start = load_params(), time.perf_counter()
                with shown_by(bar):
                    figures = {**work(params), "seconds": round(time.perf_counter() - start, 3)}
                store.save_json(store.metrics_file(work.__name__), figures)
                if then:
                    then(params)
            except InputError as error:
                # The message may quote an id or a name, so it goes to the console and not to Prefect's server.
                print(f"Error: {error}", file=sys.stderr)
                return Failed(message="The input or a setting cannot be used. The console output says why.")
            return Completed(message=", ".join(f"{name} {value:g}" for name, value in figures.items()))

        return run

    return decorate


def run_stage(stage: Stage) -> bool:
    """Run through Prefect's server if one is configured, and say whether the stage succeeded.

    Otherwise run the plain function, because Prefect's temporary server takes longer to start than most stages take.
    """
    state = stage(return_state=True) if get_current_settings().api.url else stage.fn()
    return state.is_completed()
