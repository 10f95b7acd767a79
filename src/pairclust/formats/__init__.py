"""Users' files to arrays, and back. Every message names the file, and no pickle is ever loaded."""

from pairclust.formats.clusters import CLUSTER_SUFFIXES, write_clusters
from pairclust.formats.codes import encode_labels
from pairclust.formats.faces import Faces, read_faces, read_labelled_faces
from pairclust.formats.files import about, check_output, whole_file
from pairclust.formats.graph import read_graph, write_graph
from pairclust.formats.labels import read_for_scoring
from pairclust.formats.model import read_model, write_model

__all__ = [
    "CLUSTER_SUFFIXES",
    "Faces",
    "about",
    "check_output",
    "encode_labels",
    "read_faces",
    "read_for_scoring",
    "read_graph",
    "read_labelled_faces",
    "read_model",
    "whole_file",
    "write_clusters",
    "write_graph",
    "write_model",
]
