"""The scikit-learn clusterers."""

from dataclasses import fields
from os import PathLike
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from pairclust.errors import InputError
from pairclust.formats import Faces, encode_labels, read_model
from pairclust.formats.files import AnyPath
from pairclust.iqmeans import Points, iqmeans, predict
from pairclust.link import Model, cluster
from pairclust.settings import Backend, Compute, Device, Linking, Quantising, Search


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

    def fit(self, X: ArrayLike, y: Any = None, photos: ArrayLike | None = None) -> Self:
        """Cluster `X`, of shape (n_faces, n_dimensions). `y` is ignored.

        `photos` may name each face's photo, by number or text. Two faces of one photo are then kept apart unless the
        evidence is overwhelming.
        """
        embeddings = _matrix(self, X, "read_faces(path).embeddings")
        codes = None if photos is None else encode_labels(photos)
        if codes is not None and len(codes) != len(embeddings):
            raise InputError(f"there are {len(codes):,} photos for {len(embeddings):,} faces. Give one a face.")
        model = self.model if self.model is None or isinstance(self.model, Model) else read_model(self.model)
        self.labels_, self.confidence_, self.recall_ = cluster(
            embeddings,
            model,
            photos=codes,
            linking=_settings(self, Linking),
            search=_settings(self, Search),
            compute=_settings(self, Compute),
        )
        return self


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
        points = self._points(X, reset=True)
        themes = iqmeans(points, self.n_clusters, _settings(self, Quantising), _settings(self, Compute))
        self.labels_, self.cluster_centers_ = themes.labels, themes.centroids
        self.inertia_, self.n_iter_ = themes.distortion * len(points), len(themes.seconds)
        return self

    def predict(self, X: ArrayLike | Points) -> np.ndarray:
        """Each point's nearest of all the centroids."""
        check_is_fitted(self)
        return predict(self._points(X, reset=False), self.cluster_centers_, _settings(self, Compute))

    def _points(self, X: ArrayLike | Points, reset: bool) -> Points:
        if not isinstance(X, Points):
            return Points.of(_matrix(self, X, "read_points(path)", reset))
        if reset:
            self.n_features_in_ = X.dim
        return X


def _matrix(estimator: BaseEstimator, X: Any, reader: str, reset: bool = True) -> np.ndarray:
    if isinstance(X, str | PathLike | Faces):
        raise InputError(f"X must be a matrix, not {type(X).__name__}. Give pairclust.{reader}.")
    if getattr(X, "ndim", None) == 1 and X.dtype == object:
        raise InputError("X must be a matrix, not one column of objects. If each is a vector, give numpy.stack(X).")
    # The library checks the values itself, in a pass that it makes anyway, and its message names the row.
    return validate_data(estimator, X, reset=reset, ensure_all_finite=False)


def _keep(estimator: BaseEstimator, arguments: dict[str, Any]) -> None:
    """Store the constructor's arguments unchanged, as scikit-learn asks."""
    vars(estimator).update({name: value for name, value in arguments.items() if value is not estimator})


def _settings[T: (Linking, Search, Quantising, Compute)](estimator: BaseEstimator, group: type[T]) -> T:
    return group(**{field.name: getattr(estimator, field.name) for field in fields(group)})
