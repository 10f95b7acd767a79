"""IQ-means: k-means on a grid that stands in for the points (Avrithis et al., ICCV 2015)."""

from pairclust.iqmeans.method import Themes, iqmeans, predict
from pairclust.iqmeans.points import Points

__all__ = ["Points", "Themes", "iqmeans", "predict"]
