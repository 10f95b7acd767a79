"""One pipeline run as one MLflow run, made from the stages' outputs so that cached stages count like fresh ones."""

import mlflow

from flows import store
from flows.params import Params
from flows.registry import register
from flows.tracking import dotted, tracked_run


def log_pipeline_run(params: Params) -> None:
    # These two sections do not change the results, and may hold credentials.
    settings = params.model_dump(mode="json", exclude={"tracking", "compute"})
    with tracked_run(params.tracking.uri, params.tracking.experiment) as run_id:
        mlflow.log_params(dotted(settings))
        mlflow.set_tags(dotted({"sha256": store.load_json(store.HASHES)}))
        mlflow.log_metrics(dotted({stage: store.load_json(store.metrics_file(stage)) for stage in store.STAGES}))
        for epoch, loss in store.load_plot(store.LOSS):
            mlflow.log_metric("train.loss", loss, step=epoch)
        for plot in (store.LOSS, store.SIZES):
            mlflow.log_artifact(str(plot), "plots")
        model_uri = register(store.MODEL, params.model_name)
        mlflow.set_tag("model_uri", model_uri)
    store.save_json(store.RUN, {"run_id": run_id, "model_uri": model_uri})
