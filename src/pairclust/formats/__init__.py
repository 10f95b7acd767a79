"""Users' files to arrays, and back. Every message names the file, and no pickle is ever loaded."""

from pairclust.formats.clusters import CLUSTER_SUFFIXES, Clusters, read_clusters, write_clusters
from pairclust.formats.codes import encode_labels
from pairclust.formats.faces import Faces, as_faces, labels_to_learn, read_faces, read_labelled_faces, with_labels
from pairclust.formats.files import about, check_output, whole_file
from pairclust.formats.gaps import Gaps
from pairclust.formats.graph import read_graph, write_graph
from pairclust.formats.labels import read_for_scoring
from pairclust.formats.model import read_model, write_model
from pairclust.formats.places import Places
from pairclust.formats.saving import FACE_SUFFIXES, write_faces

__all__ = [
    "CLUSTER_SUFFIXES",
    "FACE_SUFFIXES",
    "Clusters",
    "Faces",
    "Gaps",
    "Places",
    "about",
    "as_faces",
    "check_output",
    "encode_labels",
    "labels_to_learn",
    "read_clusters",
    "read_faces",
    "read_for_scoring",
    "read_graph",
    "read_labelled_faces",
    "read_model",
    "whole_file",
    "with_labels",
    "write_clusters",
    "write_faces",
    "write_graph",
    "write_model",
]
