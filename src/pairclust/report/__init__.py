"""Clusters for people to look at: a gallery in one HTML file, and photos sorted into folders."""

from pairclust.report.export import export_photos
from pairclust.report.gallery import write_report

__all__ = ["export_photos", "write_report"]
