"""The record stage. The MLflow run is made from the stages' outputs, so cached stages count like fresh ones."""

import mlflow

from flows import sets, store
from flows.champion import challenge, is_demo, model_name
from flows.hashes import face_marks, people_marks
from flows.locks import turn
from flows.params import Params
from flows.registry import address_of, register, version_with
from flows.stage import Figures, note
from flows.tracking import dotted, log_curve, result_run
from pairclust.link import bundled_model


def record(params: Params) -> Figures:
    """Log the run in MLflow, register the model, and make it the champion if it beats the present one."""
    # The other sections do not change the results, and may hold credentials.
    settings = params.model_dump(mode="json", include=set(store.MEASURED))
    # The scores come first, since MLflow's comparison opens on the first metric.
    figures = {stage: store.load_json(store.metrics_file(stage)) for stage in reversed(store.MEASURED)}
    name, weights = model_name(params.tracking), store.MODEL.read_bytes()
    hashes = store.load_json(store.HASHES)
    with result_run(params.tracking.uri, params.tracking.experiment, settings, figures, hashes, name) as run_id:
        log_curve("train.loss", store.load_plot(store.LOSS))
        for plot in (store.LOSS, store.SIZES):
            mlflow.log_artifact(str(plot), "plots")
        if params.ingest.train:
            marks = people_marks(face_marks(sets.load_array("train")), sets.load_array("train", "labels"))
            with turn("promotion", note):
                verdict, scores = challenge(register(weights, name, marks, is_demo()), params.compute)
        else:
            verdict, scores = "Nothing was trained, so nothing is promoted.", {}
        version = version_with(weights, name)
        unlisted = "the bundled model" if weights == bundled_model().to_bytes() else "a model that is not in this store"
        tags = {"model_uri": address_of(version) if version else unlisted, "promotion": verdict}
        mlflow.log_metrics(dotted({"contest": scores}))
        mlflow.set_tags(tags)
    note(verdict)
    store.save_json(store.RUN, {"run_id": run_id, **tags})
    return scores
