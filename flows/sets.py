"""A labelled part of the data together with its graph."""

from flows import store
from pairclust.formats import read_graph
from pairclust.link import Labelled


def load_labelled(part: str) -> Labelled:
    faces = store.load_part(part)
    return Labelled(faces.embeddings, store.labels_of(faces), read_graph(store.graph_file(part)))
