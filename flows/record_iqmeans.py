"""The stage that logs an IQ-means job. The centroids are means of embeddings, and stay out of MLflow."""

from flows import store
from flows.params import Params
from flows.stage import Figures
from flows.tracking import log_curve, result_run


def record_iqmeans(params: Params, name: str) -> Figures:
    """Log the job's distortion, time per iteration, final k and purity in MLflow."""
    folder, experiment = store.IQMEANS / name, f"{params.tracking.experiment}-iqmeans"
    figures, history = store.load_json(store.metrics_file(f"iqmeans-{name}")), store.load_json(folder / "history.json")
    settings = {"job": name, **params.job(name).model_dump(mode="json")}
    with result_run(params.tracking.uri, experiment, settings, figures, history["sha256"], name) as run_id:
        for curve in ("seconds", "k"):
            log_curve(f"iteration.{curve}", enumerate(history[curve], 1))
    store.save_json(folder / "run.json", {"run_id": run_id})
    return {}
