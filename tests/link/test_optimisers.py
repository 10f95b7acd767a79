import subprocess
import sys

import numpy as np
import pytest
import torch

from pairclust.compute import Pool, spans
from pairclust.link.fit import Recipe, fit
from pairclust.link.network import forward, random_layers

CLASSES = {
    "sgd": lambda parameters: torch.optim.SGD(parameters, 0.05, 0.9, weight_decay=0.01),
    "adamw": lambda parameters: torch.optim.AdamW(parameters, 0.05, (0.9, 0.99), weight_decay=0.01),
}


@pytest.mark.parametrize("name", CLASSES)
def test_training_equals_that_by_the_classes_of_pytorch(name):
    rng = np.random.default_rng(0)
    start, x = random_layers((5, 7, 1), rng), rng.standard_normal((60, 5), np.float32)
    y, recipe = (x[:, :1] > 0).astype(np.float32), Recipe(name, 3, 20, learning_rate=0.05, weight_decay=0.01)
    found, _ = fit(start, lambda at: (x[at], y[at], np.ones(1, "f4")), 60, recipe, Pool(), np.random.default_rng(1))

    layers, rng = [[torch.tensor(a, requires_grad=True) for a in layer] for layer in start], np.random.default_rng(1)
    optimiser = CLASSES[name]([tensor for layer in layers for tensor in layer])
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, 9)
    for at in [order[part] for order in (rng.permutation(60) for _ in range(3)) for part in spans(60, 20)]:
        optimiser.zero_grad()
        logits = forward(layers, torch.tensor(x[at]))
        torch.nn.functional.binary_cross_entropy_with_logits(logits, torch.tensor(y[at])).backward()
        optimiser.step()
        schedule.step()
    for ours, theirs in zip(found, layers, strict=True):
        for array, tensor in zip(ours, theirs, strict=True):
            np.testing.assert_allclose(array, tensor.detach(), atol=1e-5)


def test_a_step_does_not_import_the_compiler_of_pytorch():
    script = """
import sys, torch
from pairclust.link.optimisers import OPTIMISERS
for make in OPTIMISERS.values():
    make([torch.ones(2)], 0.9, 0.1)([torch.ones(2)], 0.1)
assert "torch._dynamo" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
