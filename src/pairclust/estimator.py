"""The scikit-learn clusterers."""

from dataclasses import fields
from os import PathLike
from typing import TYPE_CHECKING, Any, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted

from pairclust.api import cluster, gaps_in
from pairclust.errors import InputError
from pairclust.formats import as_faces
from pairclust.formats.files import AnyPath
from pairclust.formats.gaps import Gaps, with_gaps
from pairclust.iqmeans import Points, iqmeans, predict
from pairclust.link import Model
from pairclust.settings import Backend, Compute, Device, Linking, Quantising, Search

if TYPE_CHECKING:
    import pandas as pd

Settings = TypeVar("Settings", Linking, Search, Quantising, Compute)


class PairClust(ClusterMixin, BaseEstimator):
    """Group face embeddings by person, with no threshold or number of clusters to choose.

    Parameters
    ----------
    model : Model, path or None
        A trained model or its file. None takes the bundled model, which needs no labels and suits any embedder.
    min_size, min_confidence : int, float
        Faces in smaller clusters, or with less confidence, get the label -1.
    power : float
        The power p of the rank-weighted density, for a model of the paper's method.
    backend, recall, seed
        The neighbour search; see `pairclust.Search`.
    device, threads, scheduler, shared_dir, tls_ca_file, tls_cert, tls_key
        Where the work runs; see `pairclust.Compute`.

    Attributes
    ----------
    labels_ : ndarray of shape (n_faces,)
        Each face's cluster, numbered from 0 by first appearance. A face on its own is a cluster of one.
    confidence_ : ndarray of shape (n_faces,)
        How likely each face is to show its cluster's main person, from 0 to 1.
    recall_ : float
        The measured recall@10 of the neighbour search.
    """

    def __init__(
        self,
        model: Model | AnyPath | None = None,
        *,
        min_size: int = Linking.min_size,
        min_confidence: float = Linking.min_confidence,
        power: float = Linking.power,
        backend: Backend = Search.backend,
        recall: float = Search.recall,
        seed: int = Search.seed,
        device: Device = Compute.device,
        threads: int | None = Compute.threads,
        scheduler: str | None = Compute.scheduler,
        shared_dir: str | None = Compute.shared_dir,
        tls_ca_file: str | None = Compute.tls_ca_file,
        tls_cert: str | None = Compute.tls_cert,
        tls_key: str | None = Compute.tls_key,
    ) -> None:
        _keep(self, locals())

    def fit(
        self, X: ArrayLike, y: Any = None, photos: ArrayLike | None = None, tracks: ArrayLike | None = None
    ) -> Self:
        """Cluster `X`: an array or tensor of shape (n_faces, n_dimensions), a DataFrame or `Faces`. `y` is ignored.

        `photos` may name each face's photo, by number or text. Sharing a photo is evidence that two faces are two
        people. `tracks` may name each face's track: a track is one person, and tracks that share a photo are not.
        """
        self._found = cluster(X, photos=photos, tracks=tracks, **self.get_params())
        self.labels_, self.confidence_, self.recall_ = self._found
        self.n_features_in_ = self._found.dim
        return self

    def to_frame(self) -> pd.DataFrame:
        """The result, as the columns id, cluster and confidence, under the index of a DataFrame that was fitted."""
        check_is_fitted(self)
        return self._found.to_frame()


class IQMeans(ClusterMixin, BaseEstimator):
    """Group vectors around centroids, like k-means, for collections too large for a neighbour graph.

    `X` is a matrix of any real type, which may be memory-mapped and is never copied whole, or what
    `pairclust.read_points` returns for a file or a folder of shards.

    Parameters
    ----------
    n_clusters : int
        k. With `dynamic`, the number to start from.
    dynamic, refine, iterations, codewords, window, visit, overlap, seed
        See `pairclust.Quantising`.
    device, threads, scheduler, shared_dir, tls_ca_file, tls_cert, tls_key
        Where the work runs; see `pairclust.Compute`.

    Attributes
    ----------
    labels_ : ndarray of shape (n_points,)
        Each point's cluster. It was chosen among nearby centroids only, so `predict` may find a nearer one.
    cluster_centers_ : ndarray of shape (k, n_dimensions)
        The mean of each cluster. None is empty.
    inertia_ : float
        The sum of the squared distances from each point to the centroid of its label.
    n_iter_ : int
        Iterations on the grid.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        dynamic: bool = Quantising.dynamic,
        refine: int | None = Quantising.refine,
        iterations: int = Quantising.iterations,
        codewords: int | None = Quantising.codewords,
        window: int | None = Quantising.window,
        visit: int | None = Quantising.visit,
        overlap: float = Quantising.overlap,
        seed: int = Quantising.seed,
        device: Device = Compute.device,
        threads: int | None = Compute.threads,
        scheduler: str | None = Compute.scheduler,
        shared_dir: str | None = Compute.shared_dir,
        tls_ca_file: str | None = Compute.tls_ca_file,
        tls_cert: str | None = Compute.tls_cert,
        tls_key: str | None = Compute.tls_key,
    ) -> None:
        _keep(self, locals())

    def fit(self, X: ArrayLike | Points, y: Any = None) -> Self:
        """Cluster `X`, of shape (n_points, n_dimensions). `y` is ignored."""
        points, gaps = _points(X)
        themes = iqmeans(points, self.n_clusters, _settings(self, Quantising), _settings(self, Compute))
        self.labels_, self.cluster_centers_ = with_gaps(themes.labels, gaps, -1), themes.centroids
        self.inertia_, self.n_iter_ = themes.distortion * len(points), len(themes.seconds)
        self.n_features_in_ = points.dim
        return self

    def predict(self, X: ArrayLike | Points) -> np.ndarray:
        """Each point's nearest of all the centroids."""
        check_is_fitted(self)
        points, gaps = _points(X)
        if points.dim != self.n_features_in_:
            raise InputError(
                f"X has {points.dim} features, but IQMeans is expecting {self.n_features_in_} features as input."
            )
        return with_gaps(predict(points, self.cluster_centers_, _settings(self, Compute)), gaps, -1)


def _points(X: Any) -> tuple[Points, Gaps | None]:
    if isinstance(X, Points):
        return X, None
    if isinstance(X, str | PathLike):
        raise InputError("X must be a matrix, not a path. Give pairclust.read_points(path).")
    faces = as_faces(X)
    return Points.of(faces.embeddings), gaps_in(X, faces)


def _keep(estimator: BaseEstimator, arguments: dict[str, Any]) -> None:
    """Store the constructor's arguments unchanged, as scikit-learn asks."""
    vars(estimator).update({name: value for name, value in arguments.items() if value is not estimator})


def _settings[T: (Linking, Search, Quantising, Compute)](estimator: BaseEstimator, group: type[T]) -> T:
    return group(**{field.name: getattr(estimator, field.name) for field in fields(group)})
