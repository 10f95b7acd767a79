"""Linking for a set that grows: only the clusters that new faces have changed enough are linked again."""

from pairclust.link.incremental.adding import grow
from pairclust.link.incremental.search import recognise
from pairclust.link.incremental.state import Linked
from pairclust.link.incremental.whole import compacted, link_all

__all__ = ["Linked", "compacted", "grow", "link_all", "recognise"]
