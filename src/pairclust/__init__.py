"""Group faces by person, from hundreds to millions, with no threshold to tune."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pairclust.errors import InputError
from pairclust.settings import Compute, Embedding, Linking, Mining, Quantising, Reading, Search, Training

if TYPE_CHECKING:
    from pairclust.api import Clustering, build_graph, cluster, evaluate, learn
    from pairclust.embed import embed_photos, forget_faces
    from pairclust.estimator import IQMeans, PairClust
    from pairclust.formats import Faces, encode_labels, read_faces, read_model, write_clusters, write_faces, write_model
    from pairclust.formats.points import read_points
    from pairclust.knn import Graph
    from pairclust.library import Library
    from pairclust.link import Model, Trained
    from pairclust.report import export_photos, write_report

__all__ = [
    "Clustering",
    "Compute",
    "Embedding",
    "Faces",
    "Graph",
    "IQMeans",
    "InputError",
    "Library",
    "Linking",
    "Mining",
    "Model",
    "PairClust",
    "Quantising",
    "Reading",
    "Search",
    "Trained",
    "Training",
    "build_graph",
    "cluster",
    "embed_photos",
    "encode_labels",
    "evaluate",
    "export_photos",
    "forget_faces",
    "learn",
    "read_faces",
    "read_model",
    "read_points",
    "write_clusters",
    "write_faces",
    "write_model",
    "write_report",
]

# Imported on first use, lightest first: Numba and scikit-learn take longer to load than a small job takes to run.
_HOMES = ("formats", "api", "knn", "link", "embed", "formats.points", "report", "library", "estimator")


def __getattr__(name: str) -> Any:
    if name in __all__:
        for home in _HOMES:
            module = import_module(f"{__name__}.{home}")
            if hasattr(module, name):
                return getattr(module, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
