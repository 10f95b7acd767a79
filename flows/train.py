"""The train stage."""

from flows import store
from flows.params import Params
from flows.sets import load_labelled
from flows.stage import Figures, stage
from pairclust import link
from pairclust.formats import write_model
from pairclust.formats.arrays import read_npz


@stage()
def train(params: Params) -> Figures:
    """Fit the pair classifier, and score it on the validation people."""
    examples = link.Examples.from_arrays(read_npz(store.EXAMPLES))
    validation = load_labelled("validation")
    trained = link.train(
        load_labelled("train"), examples, validation if len(validation.labels) else None, params.train, params.compute
    )
    write_model(store.MODEL, trained.model)
    store.save_plot(store.LOSS, ("epoch", "loss"), enumerate(trained.losses, 1))
    return {f"validation_{name}": score for name, score in trained.scores.items()}
