"""Every setting with its default and its range, for the CLI, the Python API and the flows alike."""

from dataclasses import dataclass
from math import inf
from typing import Literal, get_args

from pairclust.errors import InputError

Method = Literal["relational", "paper"]
Design = Literal["original", "weighted-neighbour", "combined"]
Backend = Literal["auto", "exact", "partitioned", "faiss"]
Device = Literal["auto", "cpu", "cuda"]

MAX_K = 1024
MAX_SEED = 2**32 - 1


def _within(name: str, value: float | None, low: float, high: float = inf) -> None:
    if value is not None and not low <= value <= high:
        allowed = f"at least {low}" if high == inf else f"between {low} and {high}"
        raise InputError(f"{name} must be {allowed}, not {value}.")


def _one_of(name: str, value: str, choices: object) -> None:
    if value not in get_args(choices):
        raise InputError(f"{name} must be one of {', '.join(get_args(choices))}, not {value!r}.")


@dataclass(frozen=True)
class Compute:
    """Where the work runs."""

    device: Device = "auto"
    threads: int | None = None  # None: every core that the process may use
    scheduler: str | None = None  # address of a Dask scheduler
    shared_dir: str | None = None  # a folder that every Dask worker sees under the same path
    tls_ca_file: str | None = None
    tls_cert: str | None = None
    tls_key: str | None = None

    def __post_init__(self) -> None:
        _one_of("device", self.device, Device)
        _within("threads", self.threads, 1, 4096)


@dataclass(frozen=True)
class Search:
    """How the neighbour graph is found."""

    backend: Backend = "auto"
    recall: float = 0.99  # the recall@10 that an approximate search must reach on a sample
    seed: int = 0

    def __post_init__(self) -> None:
        _one_of("backend", self.backend, Backend)
        _within("recall", self.recall, 0, 1)
        _within("seed", self.seed, 0, MAX_SEED)


@dataclass(frozen=True)
class Mining:
    """Which training pairs are drawn."""

    method: Method = "relational"
    k: int | None = None  # the paper's k; None: from the training set's cluster sizes
    max_pairs: int = 1_000_000  # of each kind, same person and different people
    seed: int = 0

    def __post_init__(self) -> None:
        _one_of("method", self.method, Method)
        _within("k", self.k, 1, MAX_K)
        _within("max_pairs", self.max_pairs, 1)
        _within("seed", self.seed, 0, MAX_SEED)


@dataclass(frozen=True)
class Training:
    """How the classifier is fitted. None takes the method's own value."""

    features: Design = "combined"  # the paper's pair-feature design
    epochs: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    momentum: float = 0.9
    weight_decay: float | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        _one_of("features", self.features, Design)
        _within("epochs", self.epochs, 1)
        _within("batch_size", self.batch_size, 1)
        _within("learning_rate", self.learning_rate, 0, 10)
        _within("momentum", self.momentum, 0, 0.999)
        _within("weight_decay", self.weight_decay, 0, 1)
        _within("seed", self.seed, 0, MAX_SEED)


@dataclass(frozen=True)
class Linking:
    """How pairs become clusters, and which faces keep their label."""

    power: float = 5.0  # p of the paper's rank-weighted density
    min_size: int = 1
    min_confidence: float = 0.0

    def __post_init__(self) -> None:
        _within("power", self.power, 0, 100)
        _within("min_size", self.min_size, 1)
        _within("min_confidence", self.min_confidence, 0, 1)
