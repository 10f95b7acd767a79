"""Group faces by person, from hundreds to millions, with no threshold to tune."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pairclust.errors import InputError
from pairclust.settings import Compute, Linking, Mining, Search, Training

if TYPE_CHECKING:
    from pairclust.estimator import PairClust
    from pairclust.formats import Faces, encode_labels, read_faces, read_model, write_clusters, write_model
    from pairclust.knn import Graph, build_graph
    from pairclust.link import Clustering, Model, Trained, cluster, learn
    from pairclust.metrics import evaluate

__all__ = [
    "Clustering",
    "Compute",
    "Faces",
    "Graph",
    "InputError",
    "Linking",
    "Mining",
    "Model",
    "PairClust",
    "Search",
    "Trained",
    "Training",
    "build_graph",
    "cluster",
    "encode_labels",
    "evaluate",
    "learn",
    "read_faces",
    "read_model",
    "write_clusters",
    "write_model",
]

# Imported on first use, lightest first: Numba and scikit-learn take longer to load than a small job takes to run.
_HOMES = ("metrics", "formats", "knn", "link", "estimator")


def __getattr__(name: str) -> Any:
    if name in __all__:
        for home in _HOMES:
            module = import_module(f"{__name__}.{home}")
            if hasattr(module, name):
                return getattr(module, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
