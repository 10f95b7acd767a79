"""Models of earlier formats, as models of the present one."""

from typing import Any, NamedTuple

import numpy as np

from pairclust.link.network import Layers
from pairclust.link.relational.features import Added
from pairclust.link.relational.shots import NEAR_DUPLICATE

PAIR_FEATURES, SHOT_FEATURES = 105, 49  # in format 2

# Format 1 had four rules in the code. Each shared photo took 9 from the logit. A search took a face in if 0.57 x
# logit + 8.2 x closeness exceeded 9.4. Two sides were never one person if all three of `VETO` were exceeded.
PHOTO_PENALTY, SEARCH_CLOSENESS, SEARCH_THRESHOLD = 9, 8.2 / 0.57, 9.4 / 0.57
VETO = {"distance": 0.62, "separation": np.log(1.6), "smaller": np.log(4.5)}
# And the new faces of an add were first linked on their own, since the scorer takes faces that are alone in a clustered
# set for different people. A bonus stands in for that. It is for close, small groups, and fades with the rounds.
BONUS, BONUS_FROM = {"closeness": 40.0, "smaller": -3.0, "progress": -12.0}, 32
NEVER, STEEP = 100, 100  # a penalty that outweighs any logit, and how fast it fades short of the veto's bounds
SCHEDULE = {
    "steps": [4, 2.5, "centroids", 1.5, "halves", 0.7, "centroids", 0.3, "halves", 0, "halves", 0, "faces"],
    "chain_above": 3.0,
    "loyalty": 0.7,
    "resumed_margin": 0,
    "caution": [0, 0, 0],
    "passers_by": [1, 0, 0, 0, 0],
}


def from_format_1(networks: dict[str, Layers], about: dict[str, Any]) -> tuple[dict[str, Layers], dict[str, Any]]:
    """New features get no weight, and the rules become units of the networks."""
    if about["method"] == "relational":
        networks = {"pairs": _with_rules(networks["pairs"]), "scale": networks["gauge"], "shots": _only_copies()}
    return networks, about | {"schedule": SCHEDULE}


class Unit(NamedTuple):
    """A new unit of the first layer."""

    weights: dict[str, float]  # by the names in `Added`
    bias: float
    outputs: tuple[float, float, float]  # its weights in the penalty, the veto and the bonus


UNITS = [
    Unit({"photos_apart": 1}, 0, (PHOTO_PENALTY, 0, 0)),
    Unit({"closeness": -SEARCH_CLOSENESS, "searching": NEVER}, SEARCH_THRESHOLD - NEVER, (1, 0, 0)),
    *(Unit({name: -1}, bound, (0, -STEEP * NEVER, 0)) for name, bound in VETO.items()),  # how far each falls short
    Unit(BONUS | {"resumed": NEVER, "photos_apart": -NEVER}, -BONUS_FROM - NEVER, (0, 0, 1)),
]


def _with_rules(layers: Layers) -> Layers:
    """New units in the first layer measure the rules. Three in each later one carry the penalty, veto and bonus."""
    (first, first_biases), (second, second_biases), *hidden, (last, last_biases) = layers
    first = np.pad(first, ((0, PAIR_FEATURES - len(first)), (0, len(UNITS))))
    first[-len(Added._fields) :, -len(UNITS) :] = [
        [unit.weights.get(key, 0) for unit in UNITS] for key in Added._fields
    ]
    second = np.pad(second, ((0, len(UNITS)), (0, 3)))
    second[-len(UNITS) :, -3:] = [unit.outputs for unit in UNITS]
    widened = [
        (first, _with(first_biases, *(unit.bias for unit in UNITS))),
        (second, _with(second_biases, 0, NEVER, 0)),
    ]
    for weights, biases in hidden:
        weights = np.pad(weights, (0, 3))
        weights[-3:, -3:] = np.eye(3)
        widened.append((weights, _with(biases, 0, 0, 0)))
    return *widened, (np.vstack([last, [[-1, 0], [-1, 0], [1, 0]]], dtype=np.float32), last_biases)


def _with(biases: np.ndarray, *more: float) -> np.ndarray:
    return np.append(biases, np.array(more, np.float32))


def _only_copies() -> Layers:
    """A shot scorer that folds near-duplicates alone, since the pair scorer has never met a folded burst."""
    weights = np.zeros((SHOT_FEATURES, 1), np.float32)
    weights[0] = -1
    return ((weights, np.log([NEAR_DUPLICATE + 0.01], dtype=np.float32)),)
