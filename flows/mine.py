"""The mine stage."""

from flows import store
from flows.params import Params
from flows.sets import load_labelled
from flows.stage import Figures, stage
from pairclust import link
from pairclust.formats.arrays import write_npz


@stage()
def mine(params: Params) -> Figures:
    """Draw the first training examples: pairs of one person, and pairs of look-alikes."""
    examples = link.mine(load_labelled("train"), params.mine, params.compute)
    write_npz(store.EXAMPLES, examples.to_arrays())
    return examples.counts()
