"""The pair classifier of both methods: fully connected layers with ReLU between them."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from pairclust.compute.device import on_device, on_host

Layers = tuple[tuple[np.ndarray, np.ndarray], ...]  # each layer's weights (inputs x outputs) and biases


def forward(layers: Sequence[tuple[Any, Any]], features: Any) -> Any:
    """Logits for a batch. It takes NumPy arrays or PyTorch tensors, so that clustering on a CPU needs no PyTorch."""
    for depth, (weights, biases) in enumerate(layers):
        features = (features.clip(min=0) if depth else features) @ weights
        features += biases
    return features


def predict(layers: Layers, features: Any, device: str) -> np.ndarray:
    """`forward` for features that are on `device`."""
    moved = [(on_device(weights, device), on_device(biases, device)) for weights, biases in layers]
    return on_host(forward(moved, features))


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(logits / 2)


def random_layers(widths: Sequence[int], rng: np.random.Generator) -> Layers:
    return tuple(
        (rng.uniform(-1, 1, (inputs, outputs)).astype(np.float32) * inputs**-0.5, np.zeros(outputs, np.float32))
        for inputs, outputs in pairwise(widths)
    )
