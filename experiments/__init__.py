"""The experiments of the pairwise classification paper, on any labelled embeddings."""

import flows  # noqa: F401  (switches telemetry off before anything here imports MLflow)
