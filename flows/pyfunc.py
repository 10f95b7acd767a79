"""The registered model's code. MLflow stores this file beside the weights, and runs it to load them."""

from typing import Any

import numpy as np
from mlflow.models import set_model
from mlflow.pyfunc import PythonModel, PythonModelContext

import pairclust


class Clusterer(PythonModel):
    def load_context(self, context: PythonModelContext) -> None:
        self.model = pairclust.read_model(context.artifacts["model"])

    def predict(self, context: PythonModelContext, model_input: np.ndarray, params: Any = None) -> np.ndarray:
        """The cluster of each row of an N x D array or table."""
        return pairclust.cluster(np.asarray(model_input), self.model).labels


set_model(Clusterer())
