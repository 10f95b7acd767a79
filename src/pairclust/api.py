"""The public functions. They take faces and labels as users hold them, and give the numeric packages arrays."""

from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from pairclust import knn, link, metrics
from pairclust.errors import InputError
from pairclust.formats import Faces, as_faces, encode_labels, labels_to_learn, read_model
from pairclust.formats.codes import encode_names, one_a_face
from pairclust.formats.files import AnyPath
from pairclust.formats.gaps import Gaps, all_ids, with_gaps, without_gaps
from pairclust.formats.graph import with_gap_rows, without_gap_rows
from pairclust.settings import Compute, Linking, Mining, Search, Training

if TYPE_CHECKING:
    import pandas as pd


class Clustering(link.Clustering):
    """`labels` and `confidence` for each row, and the `recall` of the neighbour search."""

    dim = 0  # of the embeddings
    ids: np.ndarray | None = None
    row_index: Any = None  # that of the DataFrame that was clustered

    def to_frame(self) -> pd.DataFrame:
        """The columns id, cluster and confidence, under the index of the DataFrame that was clustered."""
        import pandas as pd

        ids = np.arange(len(self.labels)) if self.ids is None else self.ids
        return pd.DataFrame({"id": ids, "cluster": self.labels, "confidence": self.confidence}, self.row_index)


def cluster(
    embeddings: Any,
    model: link.Model | AnyPath | None = None,
    *,
    graph: knn.Graph | None = None,
    photos: Any = None,
    tracks: Any = None,
    linking: Linking = Linking(),
    search: Search = Search(),
    compute: Compute = Compute(),
    **options: Any,
) -> Clustering:
    """Group faces by person. A row with no embedding gets the label -1.

    `embeddings` is an N x D array or tensor, a DataFrame, or `Faces`. `graph` saves the search. `photos` and
    `tracks` have a number or text for each face. `options` are single fields of the settings, such as `min_size`.
    """
    linking, search, compute = _with_options(options, linking, search, compute)
    if not isinstance(model, link.Model | None):
        model = read_model(model)
    faces = as_faces(embeddings)
    gaps = gaps_in(embeddings, faces)
    found = link.cluster(
        faces.embeddings,
        model,
        graph=without_gap_rows(graph) if graph and gaps else graph,
        photos=faces.photos if photos is None else _codes(photos, "photos", embeddings, faces),
        tracks=faces.tracks if tracks is None else _codes(tracks, "tracks", embeddings, faces),
        linking=linking,
        search=search,
        compute=compute,
    )
    result = Clustering(with_gaps(found.labels, gaps, -1), with_gaps(found.confidence, gaps, 0), found.recall)
    result.ids = all_ids(faces.ids, gaps) if gaps or faces.ids is not None else faces.rows
    result.dim, result.row_index = faces.embeddings.shape[1], _index_of(embeddings)
    return result


def learn(
    embeddings: Any,
    labels: Any = None,
    mining: Mining = Mining(),
    training: Training = Training(),
    search: Search = Search(),
    compute: Compute = Compute(),
) -> link.Trained:
    """Train a model. `labels` are numbers or text, -1 or empty where unknown; by default, the faces' own."""
    faces = as_faces(embeddings)
    people = labels_to_learn(faces) if labels is None else _codes(labels, "labels", embeddings, faces)
    return link.learn(faces.embeddings, people, mining, training, search, compute)


def build_graph(embeddings: Any, k: int, search: Search = Search(), compute: Compute = Compute()) -> knn.Graph:
    """Each face's `k` nearest neighbours. A row with no embedding holds -1 and NaN."""
    if not isinstance(k, int | np.integer):
        raise InputError(f"k must be a whole number, not {k!r}.")
    faces = as_faces(embeddings)
    return with_gap_rows(knn.build_graph(faces.embeddings, k, search, compute), gaps_in(embeddings, faces))


def evaluate(truth: Any, predicted: Any) -> dict[str, float]:
    """Pairwise and BCubed precision, recall and F, and NMI, from each face's true person and its cluster.

    Both are numbers or text. A face with no true label is left out, and one predicted as -1 is a cluster of one.
    """
    _check_same_order(truth, predicted)
    sides = one_a_face(truth, "true labels"), one_a_face(predicted, "predicted labels")
    return metrics.evaluate(*(side if side.dtype.kind in "iu" else encode_labels(side) for side in sides))


def gaps_in(data: Any, faces: Faces) -> Gaps | None:
    """The rows of `data` that are not among `faces`. `Faces` themselves have a row only for each face."""
    return None if data is faces else faces.gaps


def _codes(values: Any, name: str, data: Any, faces: Faces) -> np.ndarray:
    """An integer for each face, from a number or text for each row of `data`."""
    _check_same_order(data, values)
    column, gaps = one_a_face(values, name), gaps_in(data, faces)
    if len(column) != (rows := len(faces) + (len(gaps.rows) if gaps else 0)):
        raise InputError(f"there are {len(column):,} {name} for {rows:,} faces. Give one a face.")
    return without_gaps(column if column.dtype.kind in "iu" else encode_names(column, name != "labels")[0], gaps)


def _index_of(data: Any) -> Any:
    return data.index if hasattr(data, "iloc") else None


def _check_same_order(first: Any, second: Any) -> None:
    ours, theirs = _index_of(first), _index_of(second)
    if ours is not None and theirs is not None and not ours.equals(theirs) and set(ours) == set(theirs):
        raise InputError(
            "two arguments have the same index in different orders. Align them with .reindex(other.index), or give "
            ".to_numpy() to match them by position."
        )


def _with_options(options: dict[str, Any], *groups: Any) -> list[Any]:
    names = [{field.name for field in fields(group)} for group in groups]
    if unknown := set(options).difference(*names):
        raise InputError(f"there is no option {min(unknown)}. The options are those of PairClust.")
    return [
        replace(group, **{name: options[name] for name in own & options.keys()})
        for group, own in zip(groups, names, strict=True)
    ]
