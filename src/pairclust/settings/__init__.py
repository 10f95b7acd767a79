"""Every setting with its default, its range and its help, for the CLI, the Python API and the flows alike."""

from pairclust.settings.clustering import MAX_K, Backend, Design, Linking, Method, Mining, Search, Training
from pairclust.settings.compute import Compute, Device
from pairclust.settings.embedding import Embedding
from pairclust.settings.fields import MAX_SEED
from pairclust.settings.quantising import Quantising
from pairclust.settings.reading import Reading

__all__ = [
    "MAX_K",
    "MAX_SEED",
    "Backend",
    "Compute",
    "Design",
    "Device",
    "Embedding",
    "Linking",
    "Method",
    "Mining",
    "Quantising",
    "Reading",
    "Search",
    "Training",
]
