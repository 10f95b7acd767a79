"""One step of each optimiser, through PyTorch's functions. Its classes import the compiler, which takes seconds."""

from collections.abc import Callable
from functools import partial

import torch
from torch.optim.adamw import adamw
from torch.optim.sgd import sgd

Step = Callable[[list[torch.Tensor], float], None]  # takes the gradients and the learning rate


def sgd_step(parameters: list[torch.Tensor], momentum: float, decay: float) -> Step:
    velocities: list[torch.Tensor | None] = [None] * len(parameters)
    step = partial(sgd, fused=True, momentum=momentum, weight_decay=decay, dampening=0, nesterov=False, maximize=False)
    return lambda gradients, rate: step(parameters, gradients, velocities, lr=rate)


def adamw_step(parameters: list[torch.Tensor], momentum: float, decay: float) -> Step:
    means, squares = ([torch.zeros_like(tensor) for tensor in parameters] for _ in range(2))
    counts = [tensor.new_zeros(()) for tensor in parameters]
    step = partial(adamw, fused=True, beta1=momentum, beta2=0.99, eps=1e-8, amsgrad=False, maximize=False)
    return lambda gradients, rate: step(parameters, gradients, means, squares, [], counts, lr=rate, weight_decay=decay)


OPTIMISERS = {"sgd": sgd_step, "adamw": adamw_step}
