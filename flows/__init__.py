"""The pipeline: one Prefect flow for each stage of dvc.yaml, the scheduled flows, and the MLflow tracking."""

import os

from pairclust.mlflow_store import quieten_mlflow

# Prefect and DVC read these as they are imported, and report on their use unless told not to.
os.environ.update(
    DO_NOT_TRACK="1",
    DVC_NO_ANALYTICS="1",
    PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY="false",
    PREFECT_SERVER_ANALYTICS_ENABLED="false",
    PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT="false",
)
quieten_mlflow()
