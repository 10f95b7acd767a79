"""What linking leaves behind, so that it can go on later."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pairclust.knn.cells import Cells, group_by
from pairclust.knn.extend import Lists
from pairclust.link.relational.survey import P

# `change` is the flow along edges to and from new faces since the cluster was last linked.
SUMMARY = np.dtype([("cluster", "<i4"), ("change", "<f4"), ("profile", "<f4", len(P))])
SUMMED = [P.flow_1, P.flow_2, P.inner_flow, P.inner_shared, P.inflow]  # the columns that grow with a cluster's size


@dataclass(frozen=True, eq=False)
class Linked:
    """The first three arrays have an entry a face. The others are only ever added to."""

    clusters: np.ndarray  # -1 for a face that has been erased
    confidence: np.ndarray
    leads: np.ndarray  # the face that stands for this one in the graph: itself, unless it is a copy; -1 if erased
    lists: Lists
    summaries: np.ndarray  # a cluster's last is the one that counts
    centres: np.ndarray  # a code for each summary
    unit: float  # the distance between strangers

    @cached_property
    def homes(self) -> np.ndarray:
        """The number of the summary of each face's cluster, and -1 for faces that are not in the graph."""
        latest = np.full(self.summaries["cluster"].max(initial=-1) + 2, -1, np.int32)
        latest[self.summaries["cluster"]] = np.arange(len(self.summaries))
        return np.where(self.leads == np.arange(len(self.leads), dtype=np.int32), latest[self.clusters], np.int32(-1))

    @cached_property
    def cells(self) -> Cells:
        """The faces of each summary. One that has been superseded has none."""
        return group_by(self.homes, len(self.summaries))


def summaries_of(
    clusters: np.ndarray, profiles: np.ndarray, sizes: np.ndarray, lengths: np.ndarray, change: np.ndarray | float = 0
) -> np.ndarray:
    summaries = np.empty(len(clusters), SUMMARY)
    summaries["cluster"], summaries["change"] = clusters, change
    summaries["profile"] = resized(profiles, sizes, lengths)
    return summaries


def resized(profiles: np.ndarray, sizes: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The profiles of clusters that have gained or lost a few faces like their others."""
    profiles = profiles.copy()
    profiles[:, SUMMED] *= (sizes / profiles[:, P.size].clip(min=1))[:, None]
    profiles[:, P.size], profiles[:, P.length] = sizes, lengths
    return profiles


def blank_profiles(count: int) -> np.ndarray:
    """For clusters of the paper's method, which needs only their sizes and lengths."""
    return np.zeros((count, len(P)), np.float32)
