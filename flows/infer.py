"""The infer stage."""

from flows import store
from flows.params import Params
from flows.stage import Figures, stage
from pairclust.formats import read_graph, read_model, write_clusters
from pairclust.link import cluster
from pairclust.metrics import describe


@stage()
def infer(params: Params) -> Figures:
    """Cluster the test set with the trained model."""
    faces = store.load_part("test")
    found = cluster(
        faces.embeddings,
        read_model(store.MODEL),
        graph=read_graph(store.graph_file("test")),
        photos=faces.photos,
        linking=params.infer,
        compute=params.compute,
    )
    write_clusters(store.CLUSTERS, found.labels, found.confidence, faces.ids)
    return describe(found.labels)
