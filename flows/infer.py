"""The infer stage."""

from flows import sets, store
from flows.params import Params
from flows.stage import Figures
from pairclust.formats import read_graph, read_model, write_clusters
from pairclust.link import cluster
from pairclust.metrics import describe


def infer(params: Params) -> Figures:
    """Cluster the test set with the trained model."""
    faces, model, graph = sets.load_test(), read_model(store.MODEL), read_graph(store.graph_file("test"))
    found = cluster(
        faces.embeddings,
        model,
        graph=graph if graph.ids.shape[1] >= min(model.k, len(faces) - 1) else None,  # a champion has its own k
        photos=faces.photos,
        tracks=faces.tracks,
        linking=params.infer,
        search=params.knn,
        compute=params.compute,
    )
    write_clusters(store.CLUSTERS, found.labels, found.confidence, faces.ids, gaps=faces.gaps, places=faces.places)
    return describe(found.labels)
