"""The mine stage."""

from flows import sets, store
from flows.params import Params
from flows.stage import Figures
from pairclust import link
from pairclust.formats.arrays import write_npz


def mine(params: Params) -> Figures:
    """Draw the first training examples: pairs of one person, and pairs of look-alikes."""
    people = sets.load_labelled("train")
    if not len(people.labels):
        write_npz(store.EXAMPLES, {})
        return {}
    examples = link.mine(people, params.mine, params.compute)
    write_npz(store.EXAMPLES, examples.to_arrays())
    return examples.counts()
