"""What linking leaves behind, so that it can go on later."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pairclust.knn.cells import Cells, group_by
from pairclust.knn.extend import Lists
from pairclust.link.offset import Offset
from pairclust.link.relational.statistics import P

# `change` is the flow along edges to and from new faces since the cluster was last linked.
SUMMARY = np.dtype([("cluster", "<i4"), ("change", "<f4"), ("stats", "<f4", len(P))])
SUMMED = [P.flow_1, P.flow_2, P.inner_flow, P.inner_shared, P.inflow]  # the columns that grow with a cluster's size


@dataclass(frozen=True, eq=False)
class Linked:
    """The first three arrays have an entry a face. The others are only ever added to."""

    clusters: np.ndarray  # -1 for a face that has been erased
    confidence: np.ndarray
    representatives: np.ndarray  # the frame that stands for this face's shot in the graph; -1 if erased
    lists: Lists
    summaries: np.ndarray  # a cluster's last is the one that counts
    centres: np.ndarray  # a code for each summary
    impostor: float  # the distance between different people
    offset: Offset | None  # what is taken out of the stored codes before they are compared

    @cached_property
    def homes(self) -> np.ndarray:
        """The number of the summary of each face's cluster, and -1 for faces that are not in the graph."""
        latest = np.full(self.summaries["cluster"].max(initial=-1) + 2, -1, np.int32)
        latest[self.summaries["cluster"]] = np.arange(len(self.summaries))
        in_graph = self.representatives == np.arange(len(self.clusters), dtype=np.int32)
        return np.where(in_graph, latest[self.clusters], np.int32(-1))

    @cached_property
    def cells(self) -> Cells:
        """The faces of each summary. One that has been superseded has none."""
        return group_by(self.homes, len(self.summaries))


def summaries_of(
    clusters: np.ndarray, stats: np.ndarray, sizes: np.ndarray, lengths: np.ndarray, change: np.ndarray | float = 0
) -> np.ndarray:
    summaries = np.empty(len(clusters), SUMMARY)
    summaries["cluster"], summaries["change"] = clusters, change
    summaries["stats"] = resized(stats, sizes, lengths)
    return summaries


def resized(stats: np.ndarray, sizes: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The stats of clusters that have gained or lost a few faces like their others."""
    stats = stats.copy()
    stats[:, SUMMED] *= (sizes / stats[:, P.size].clip(min=1))[:, None]
    stats[:, P.size], stats[:, P.length] = sizes, lengths
    return stats


def blank_stats(count: int) -> np.ndarray:
    """For clusters of the paper's method, which needs only their sizes and lengths."""
    return np.zeros((count, len(P)), np.float32)
