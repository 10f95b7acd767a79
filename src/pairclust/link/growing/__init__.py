"""Linking for a set that grows: only the clusters that new faces have changed enough are linked again."""

from pairclust.link.growing.grow import grow
from pairclust.link.growing.recognise import recognise
from pairclust.link.growing.state import Linked
from pairclust.link.growing.whole import compacted, link_all

__all__ = ["Linked", "compacted", "grow", "link_all", "recognise"]
