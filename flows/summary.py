"""The last run's scores, and where its results are."""

from flows import store
from pairclust.cli.printing import print_figures
from pairclust.errors import InputError


def print_summary() -> None:
    if not store.RUN.exists():
        raise InputError("the pipeline has not finished yet. Run `make run`.")
    run = store.load_json(store.RUN)
    scores, counts = (store.load_json(store.metrics_file(stage)) for stage in ("evaluate", "infer"))
    figures = scores | counts
    del figures["seconds"]
    print_figures(
        {
            **figures,
            "table of clusters": str(store.CLUSTERS),
            "model": str(store.MODEL),
            "registered as": run["model_uri"],
            "MLflow run": f"{run['run_id']} (`make ui` shows the local store)",
        }
    )
