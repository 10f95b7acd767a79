"""A stored collection of faces that grows, and keeps its names and corrections."""

from pairclust.library.folder import is_library
from pairclust.library.library import Library
from pairclust.library.views import Added, Clash, Match, Person, Snapshot

__all__ = ["Added", "Clash", "Library", "Match", "Person", "Snapshot", "is_library"]
