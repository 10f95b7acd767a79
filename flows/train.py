"""The train stage."""

from flows import sets, store
from flows.params import Params
from flows.stage import Figures
from pairclust import link
from pairclust.formats import write_model
from pairclust.formats.arrays import read_npz


def train(params: Params) -> Figures:
    """Fit the pair classifier, and score it on the validation people. With no training set, take the champion."""
    people, validation = sets.load_labelled("train"), sets.load_labelled("validation")
    if len(people.labels):
        examples = link.Examples.from_arrays(read_npz(store.EXAMPLES))
        held = validation if len(validation.labels) else None
        trained = link.train(people, examples, held, params.train, params.compute)
    else:
        from flows.champion import standing_model  # only now, since it imports MLflow

        trained = link.Trained(standing_model(params.tracking) or link.bundled_model(), [], {})
    write_model(store.MODEL, trained.model)
    store.save_plot(store.LOSS, ("epoch", "loss"), enumerate(trained.losses, 1))
    return {f"validation_{name}": score for name, score in trained.scores.items()}
