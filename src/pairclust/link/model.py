"""A trained classifier, and its file format."""

import json
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from itertools import pairwise
from typing import Any, NamedTuple, get_args

import numpy as np
import safetensors
import safetensors.numpy

from pairclust.errors import InputError
from pairclust.link.migration import from_format_1
from pairclust.link.network import Layers
from pairclust.link.relational.edges import K
from pairclust.settings import MAX_K, Design, Method

FORMAT = 2
FAR = 0.7  # of the impostor distance; `Caution` counts no more, so that it never touches two single faces
MOVES = "centroids", "halves", "faces"


class Caution(NamedTuple):
    """What is taken from the logit of two large clusters that lie far apart, for their spread and for the embedder.

    On a data set that it has not met, the pair scorer can take large look-alikes for one person's looks. The mixed
    cluster then draws in others, and one mistake ruins the whole result.
    """

    weight: float = 5.0
    free: float = 4.3  # the strain that costs nothing
    per_distance: float = 5.0

    def of(self, sized_separation: np.ndarray, distance: np.ndarray) -> np.ndarray:
        """The arguments are those of `features.Added`."""
        strain = sized_separation + self.per_distance * distance.clip(max=FAR)
        return self.weight * (strain - self.free).clip(min=0)


class PassersBy(NamedTuple):
    """What is taken from the logit of a distant pair, where one cluster has most of the set.

    There the pair scorer has no other people to compare with, and would let that cluster take in strangers.
    """

    share: float = 0.6  # of the shots, in the largest cluster
    separation: float = 0.6  # up to these two, a pair costs nothing
    distance: float = 0.72
    per_separation: float = 15.0
    per_distance: float = 30.0

    def of(self, separation: np.ndarray, distance: np.ndarray) -> np.ndarray:
        """The arguments are those of `features.Added`."""
        beyond = (separation - self.separation).clip(min=0), (distance - self.distance).clip(min=0)
        return self.per_separation * beyond[0] + self.per_distance * beyond[1]


class Schedule(NamedTuple):
    """How the agglomeration uses the pair scorer. The scorer is trained on the states that this leads to."""

    # A number is the threshold of a round of merges. It falls, so that doubtful pairs are scored with more evidence.
    steps: tuple[float | str, ...] = (
        *(4, 2.5, "centroids", 1.5, "halves", 0.7, "centroids"),
        *(0.3, "halves", 0, "halves", 0, "faces"),
    )
    # The logit from which a cluster may join one that is itself joining a third. No score covers the two outer ones.
    chain_above: float = 3.0
    # Added to the logit that a single shot stays. Earlier rounds have put it there, and the scorer does not know that.
    loyalty: float = 0.7
    # Taken from the logit of a merge in an add. Every add asks about the same clusters again, and a wrong yes stays.
    resumed_margin: float = 1.5
    caution: Caution = Caution()
    passers_by: PassersBy = PassersBy()


@dataclass(frozen=True, eq=False)
class Model:
    method: Method
    layers: Layers  # the pair scorer
    k: int  # the width of the neighbour graph that it needs
    dim: int | None = None  # of the embeddings that it takes; None for any
    features: Design | None = None  # the paper's pair-feature design
    # The rest is for the relational method.
    scale: Layers = ()  # the scale estimator
    shots: Layers = ()  # the shot scorer
    schedule: Schedule = Schedule()  # noqa: RUF009 - a tuple

    def to_bytes(self) -> bytes:
        """The contents of a safetensors file."""
        tensors = {
            f"{network}.{depth}.{name}": np.ascontiguousarray(tensor, np.float32)
            for network, layers in (("pairs", self.layers), ("scale", self.scale), ("shots", self.shots))
            for depth, layer in enumerate(layers)
            for name, tensor in zip(("weights", "biases"), layer, strict=True)
        }
        about = {"format": FORMAT, "method": self.method, "k": self.k, "dim": self.dim, "features": self.features}
        # One key, because safetensors writes several in no fixed order, and equal models should be equal files.
        return safetensors.numpy.save(tensors, {"pairclust": json.dumps(about | {"schedule": self.schedule._asdict()})})

    @classmethod
    def from_bytes(cls, data: bytes) -> Model:
        try:
            networks = _networks(safetensors.numpy.load(data))
            header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
            about = json.loads(header["__metadata__"]["pairclust"])
            if about["format"] <= FORMAT:
                model = cls._of(*(from_format_1(networks, about) if about["format"] == 1 else (networks, about)))
                model._check()
                return model
        except (safetensors.SafetensorError, LookupError, TypeError, ValueError) as error:
            raise InputError("not a pairclust model, or a damaged one. `pairclust train` writes one.") from error
        raise InputError(f"the model has format {about['format']}, and this release reads {FORMAT}. Upgrade pairclust.")

    @classmethod
    def _of(cls, networks: dict[str, Layers], about: dict[str, Any]) -> Model:
        schedule = Schedule(**about["schedule"])
        caution, passers_by = Caution(*schedule.caution), PassersBy(*schedule.passers_by)
        schedule = schedule._replace(steps=tuple(schedule.steps), caution=caution, passers_by=passers_by)
        others = networks.get("scale", ()), networks.get("shots", ())
        return cls(about["method"], networks["pairs"], about["k"], about["dim"], about["features"], *others, schedule)

    def _check(self) -> None:
        paper = self.method == "paper"
        for layers in (self.layers,) if paper else (self.layers, self.scale, self.shots):
            shapes = [tensor.shape for layer in layers for tensor in layer]
            widths = [shapes[0][0], *(width for (width,) in shapes[1::2])]
            finite = all(np.isfinite(tensor).all() for layer in layers for tensor in layer)
            if shapes[::2] != list(pairwise(widths)) or not finite:
                raise ValueError("impossible layers")
        if paper:
            inputs = (self.dim or 0) * (4 if self.features == "combined" else 2)
            sound = 1 <= self.k <= MAX_K and self.features in get_args(Design) and len(self.layers[0][0]) == inputs
        else:
            steps, *logits, caution, passers_by = self.schedule
            numbers = np.array([*logits, *caution, *passers_by, *(step for step in steps if step not in MOVES)], float)
            sound = self.method == "relational" and self.k == K and bool(np.isfinite(numbers).all())
        if not sound:
            raise ValueError("impossible settings")


def _networks(tensors: dict[str, np.ndarray]) -> dict[str, Layers]:
    names = [name.partition(".")[0] for name in tensors]
    return {
        name: tuple((tensors[f"{name}.{at}.weights"], tensors[f"{name}.{at}.biases"]) for at in range(depth))
        for name in set(names)
        for depth in [names.count(name) // 2]
    }


@cache
def bundled_model() -> Model:
    """The relational model that comes with the package. It takes any embedder."""
    return Model.from_bytes(files("pairclust.link").joinpath("bundled.safetensors").read_bytes())
