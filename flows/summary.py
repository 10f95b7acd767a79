"""The last run's scores, and where its results are."""

from flows import store
from flows.stage import Figures, in_words
from pairclust.cli.printing import print_figures
from pairclust.errors import InputError


def scores() -> Figures:
    figures = store.load_json(store.metrics_file("evaluate")) | store.load_json(store.metrics_file("infer"))
    del figures["seconds"]
    return figures


def results() -> dict[str, str]:
    run = store.load_json(store.RUN)
    return {
        "table of clusters": str(store.CLUSTERS),
        "report": str(store.REPORT),
        "model": str(store.MODEL),
        "registered as": run["model_uri"],
        "promotion, when recorded": run.get("promotion", ""),
        "MLflow run": run["run_id"],
    }


def in_brief() -> str:
    main = {name: value for name, value in scores().items() if name in ("pairwise_f", "bcubed_f", "clusters")}
    run = results()
    return f"{in_words(main)}. {run['promotion, when recorded']} MLflow run {run['MLflow run']}."


def print_summary() -> None:
    if not store.RUN.exists():
        raise InputError("the pipeline has not finished yet. Run `make run`.")
    print_figures({**scores(), **results()})
    print("\n`make ui` shows the runs and models. To keep this result, commit params.yaml, dvc.lock and any .dvc file.")
