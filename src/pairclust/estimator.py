"""The scikit-learn clusterer."""

from dataclasses import fields
from typing import Any, Self, TypeVar

from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import validate_data

from pairclust.errors import InputError
from pairclust.formats import encode_labels, read_model
from pairclust.formats.files import AnyPath
from pairclust.link import Model, cluster
from pairclust.settings import Backend, Compute, Device, Linking, Search

Settings = TypeVar("Settings", Linking, Search, Compute)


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
        self.model = model
        self.min_size = min_size
        self.min_confidence = min_confidence
        self.power = power
        self.backend = backend
        self.recall = recall
        self.seed = seed
        self.device = device
        self.threads = threads
        self.scheduler = scheduler
        self.shared_dir = shared_dir
        self.tls_ca_file = tls_ca_file
        self.tls_cert = tls_cert
        self.tls_key = tls_key

    def fit(self, X: ArrayLike, y: Any = None, photos: ArrayLike | None = None) -> Self:
        """Cluster `X`, of shape (n_faces, n_dimensions). `y` is ignored.

        `photos` may name each face's photo, by number or text. Two faces of one photo are then kept apart unless the
        evidence is overwhelming.
        """
        # The library checks the values itself, in a pass that it makes anyway, and its message names the row.
        embeddings = validate_data(self, X, ensure_all_finite=False)
        codes = None if photos is None else encode_labels(photos)
        if codes is not None and len(codes) != len(embeddings):
            raise InputError(f"there are {len(codes):,} photos for {len(embeddings):,} faces. Give one a face.")
        model = self.model if self.model is None or isinstance(self.model, Model) else read_model(self.model)
        self.labels_, self.confidence_, self.recall_ = cluster(
            embeddings,
            model,
            photos=codes,
            linking=self._settings(Linking),
            search=self._settings(Search),
            compute=self._settings(Compute),
        )
        return self

    def _settings(self, group: type[Settings]) -> Settings:
        return group(**{field.name: getattr(self, field.name) for field in fields(group)})
