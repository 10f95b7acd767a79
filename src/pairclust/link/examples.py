"""What training takes and gives."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import numpy as np

from pairclust.knn import Graph
from pairclust.link.model import Model
from pairclust.settings import Method


class Labelled(NamedTuple):
    embeddings: np.ndarray
    labels: np.ndarray  # an integer a person, -1 where unknown
    graph: Graph


@dataclass(frozen=True)
class Examples:
    """Training pairs. `arrays["targets"]` says which are of one person; the rest is the method's own."""

    method: Method
    arrays: dict[str, np.ndarray]

    def counts(self) -> dict[str, int]:
        targets = self.arrays["targets"][:, 0]
        same = int((targets > 0.5).sum())
        return {"same_person_pairs": same, "different_people_pairs": len(targets) - same}

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {"method": np.array(self.method), **self.arrays}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any]) -> Examples:
        return cls(cast(Method, str(arrays["method"])), {name: arrays[name] for name in arrays if name != "method"})


class Trained(NamedTuple):
    model: Model
    losses: list[float]  # one an epoch
    scores: dict[str, float]  # on the validation people; empty without any
