"""The settings of the search, the training and the linking."""

from dataclasses import dataclass
from typing import Literal

from pairclust.settings.fields import MAX_SEED, SEED_HELP, one_of, setting, within

Method = Literal["relational", "paper"]
Design = Literal["original", "weighted-neighbour", "combined"]
Backend = Literal["auto", "exact", "partitioned", "faiss"]

MAX_K = 1024


@dataclass(frozen=True)
class Search:
    """How the neighbour graph is found."""

    backend: Backend = setting("auto", "How neighbours are found. auto searches small inputs exactly.")
    recall: float = setting(0.99, "The recall@10 that an approximate search must reach on a sample.")
    seed: int = setting(0, SEED_HELP)

    def __post_init__(self) -> None:
        one_of("backend", self.backend, Backend)
        within("recall", self.recall, 0, 1)
        within("seed", self.seed, 0, MAX_SEED)


@dataclass(frozen=True)
class Mining:
    """Which training pairs are drawn."""

    method: Method = setting(
        "relational", "What the classifier looks at: how two faces relate, or the paper's pair features."
    )
    k: int | None = setting(
        None, "The paper's number of neighbours. By default it follows the sizes of the training people."
    )
    max_pairs: int = setting(1_000_000, "The most training pairs of each kind, same person and different people.")
    seed: int = setting(0, SEED_HELP)

    def __post_init__(self) -> None:
        one_of("method", self.method, Method)
        within("k", self.k, 1, MAX_K)
        within("max_pairs", self.max_pairs, 1)
        within("seed", self.seed, 0, MAX_SEED)


@dataclass(frozen=True)
class Training:
    """How the classifier is fitted."""

    features: Design = setting("combined", "The pair features of the paper's method.")
    epochs: int | None = setting(None, "Passes over the training pairs. By default, the method's own.")
    batch_size: int | None = setting(None, "Pairs in one step. By default, the method's own.")
    learning_rate: float | None = setting(None, "The optimiser's starting rate. By default, the method's own.")
    momentum: float = setting(0.9, "The optimiser's momentum.")
    weight_decay: float | None = setting(None, "The optimiser's weight decay. By default, the method's own.")
    seed: int = setting(0, SEED_HELP)

    def __post_init__(self) -> None:
        one_of("features", self.features, Design)
        within("epochs", self.epochs, 1)
        within("batch_size", self.batch_size, 1)
        within("learning_rate", self.learning_rate, 0, 10)
        within("momentum", self.momentum, 0, 0.999)
        within("weight_decay", self.weight_decay, 0, 1)
        within("seed", self.seed, 0, MAX_SEED)


@dataclass(frozen=True)
class Linking:
    """How pairs become clusters, and which faces keep their label."""

    power: float = setting(5.0, "The power p of the rank-weighted density, for a model of the paper's method.")
    min_size: int = setting(1, "Give -1 to the faces of clusters smaller than this.")
    min_confidence: float = setting(0.0, "Give -1 to faces with less confidence than this (0 to 1).")

    def __post_init__(self) -> None:
        within("power", self.power, 0, 100)
        within("min_size", self.min_size, 1)
        within("min_confidence", self.min_confidence, 0, 1)
