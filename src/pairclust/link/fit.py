"""The training loop of both methods."""

import os
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from math import cos, pi
from typing import Literal

import numpy as np

from pairclust.compute import Pool, spans
from pairclust.errors import InputError
from pairclust.link.network import Layers, forward
from pairclust.progress import track
from pairclust.settings import Training

Batch = Callable[
    [np.ndarray], tuple[np.ndarray, np.ndarray, np.ndarray]
]  # example numbers -> features, targets, weights


@dataclass(frozen=True)
class Recipe:
    optimiser: Literal["sgd", "adamw"]
    epochs: int
    batch_size: int
    learning_rate: float  # at the start; it falls to zero along half a cosine
    weight_decay: float
    momentum: float = Training.momentum

    def overridden(self, training: Training) -> Recipe:
        """This recipe with whatever the user has set."""
        given = {field.name: getattr(training, field.name, None) for field in fields(self)}
        return replace(self, **{name: value for name, value in given.items() if value is not None})  # type: ignore[arg-type]


def fit(
    start: Layers, batch: Batch, count: int, recipe: Recipe, pool: Pool, rng: np.random.Generator
) -> tuple[Layers, list[float]]:
    """Minimise weighted cross-entropy over `count` examples. Returns the layers and each epoch's mean loss."""
    # By default PyTorch's threads spin while they wait, which makes small batches ten times slower on shared cores.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    import torch

    from pairclust.link.optimisers import OPTIMISERS

    pool = pool.here
    torch.set_num_threads(pool.threads)
    layers = [
        (
            torch.tensor(w, device=pool.device, requires_grad=True),
            torch.tensor(b, device=pool.device, requires_grad=True),
        )
        for w, b in start
    ]
    parameters = [tensor for layer in layers for tensor in layer]
    descend = OPTIMISERS[recipe.optimiser](
        [tensor.detach() for tensor in parameters], recipe.momentum, recipe.weight_decay
    )
    steps = spans(count, recipe.batch_size)
    total_steps = recipe.epochs * len(steps)
    rates = (recipe.learning_rate * (1 + cos(pi * done / total_steps)) / 2 for done in range(total_steps))
    losses = []
    for _ in track(range(recipe.epochs), "Training", recipe.epochs):
        order, total = rng.permutation(count), torch.zeros((), device=pool.device)
        for step in steps:
            features, targets, weights = (torch.as_tensor(array, device=pool.device) for array in batch(order[step]))
            loss = torch.nn.functional.binary_cross_entropy_with_logits(forward(layers, features), targets, weights)
            descend(list(torch.autograd.grad(loss, parameters)), next(rates))
            total += loss.detach()
        losses.append(float(total) / len(steps))
        if not np.isfinite(losses[-1]):
            raise InputError(f"training diverged. Lower learning_rate from {recipe.learning_rate}.")
    return tuple((w.detach().cpu().numpy(), b.detach().cpu().numpy()) for w, b in layers), losses
