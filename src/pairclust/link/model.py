"""A trained classifier, and its file format."""

import json
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from itertools import pairwise
from typing import get_args

import numpy as np
import safetensors
import safetensors.numpy

from pairclust.errors import InputError
from pairclust.link.network import Layers
from pairclust.link.relational.edges import K
from pairclust.settings import MAX_K, Design, Method

FORMAT = 1


@dataclass(frozen=True, eq=False)
class Model:
    method: Method
    layers: Layers
    k: int  # the width of the neighbour graph that it needs
    dim: int | None = None  # of the embeddings that it takes; None for any
    features: Design | None = None  # the paper's pair-feature design
    gauge: Layers = ()  # the relational method's estimate of how far apart strangers lie

    def to_bytes(self) -> bytes:
        """The contents of a safetensors file."""
        tensors = {
            f"{network}.{depth}.{name}": np.ascontiguousarray(tensor, np.float32)
            for network, layers in (("pairs", self.layers), ("gauge", self.gauge))
            for depth, layer in enumerate(layers)
            for name, tensor in zip(("weights", "biases"), layer, strict=True)
        }
        about = {"format": FORMAT, "method": self.method, "k": self.k, "dim": self.dim, "features": self.features}
        # One key, because safetensors writes several in no fixed order, and equal models should be equal files.
        return safetensors.numpy.save(tensors, {"pairclust": json.dumps(about)})

    @classmethod
    def from_bytes(cls, data: bytes) -> Model:
        try:
            tensors = safetensors.numpy.load(data)
            header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
            about = json.loads(header["__metadata__"]["pairclust"])
            if about["format"] <= FORMAT:
                layers, gauge = _layers(tensors, "pairs"), _layers(tensors, "gauge")
                model = cls(about["method"], layers, about["k"], about["dim"], about["features"], gauge)
                model._check()
                return model
        except (safetensors.SafetensorError, LookupError, TypeError, ValueError) as error:
            raise InputError("not a pairclust model, or a damaged one. `pairclust train` writes one.") from error
        raise InputError(f"the model has format {about['format']}, and this release reads {FORMAT}. Upgrade pairclust.")

    def _check(self) -> None:
        paper = self.method == "paper"
        for layers in (self.layers,) if paper else (self.layers, self.gauge):
            shapes = [tensor.shape for layer in layers for tensor in layer]
            widths = [shapes[0][0], *(width for (width,) in shapes[1::2])]
            finite = all(np.isfinite(tensor).all() for layer in layers for tensor in layer)
            if shapes[::2] != list(pairwise(widths)) or not finite:
                raise ValueError("impossible layers")
        if paper:
            inputs = (self.dim or 0) * (4 if self.features == "combined" else 2)
            sound = 1 <= self.k <= MAX_K and self.features in get_args(Design) and len(self.layers[0][0]) == inputs
        else:
            sound = self.method == "relational" and self.k == K
        if not sound:
            raise ValueError("impossible settings")


def _layers(tensors: dict[str, np.ndarray], network: str) -> Layers:
    depth = sum(name.startswith(network) for name in tensors) // 2
    return tuple((tensors[f"{network}.{at}.weights"], tensors[f"{network}.{at}.biases"]) for at in range(depth))


@cache
def bundled_model() -> Model:
    """The relational model that comes with the package. It takes any embedder."""
    return Model.from_bytes(files("pairclust.link").joinpath("bundled.safetensors").read_bytes())
