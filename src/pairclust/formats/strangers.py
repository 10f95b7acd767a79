"""Columns that are numbered like dimensions, and whose values show them to be an id, a label, a score or a box."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from pairclust.errors import InputError
from pairclust.formats.arrays import EDGE
from pairclust.formats.columns import Table
from pairclust.formats.dimensions import as_option

_ROWS = 2_000  # from all over the table, since one that is sorted by person begins with one label
_ENOUGH = 10  # rows, for a column's size or order to mean anything


def refuse_strangers(table: Table, places: Sequence[int], embeddings: np.ndarray) -> None:
    """`embeddings` are the columns at `places`, which were chosen by their names alone."""
    values = embeddings[np.linspace(0, len(embeddings) - 1, min(len(embeddings), _ROWS)).astype(int)]
    values = values[np.isfinite(values).mean(axis=1) > 0.5].astype(np.float64)
    if len(values) < 2:
        return
    strange = _strange(np.nan_to_num(values, posinf=0, neginf=0))
    if not strange.any():
        return
    stranger, others = table.names[places[int(strange.argmax())]], np.flatnonzero(~strange).tolist()
    remedy = f"--label-column {stranger} or --id-column {stranger} if it is one of those"
    if others[-1] - others[0] < len(others):
        remedy = f"--embedding-columns {as_option(table, [places[at] for at in others])} to leave out such columns"
    raise InputError(
        f"column {stranger} is unlike the other dimensions, and may be an id, a label, a score or a box. "
        f"Use {remedy}, or --embedding-columns {as_option(table, places)} to keep all."
    )


def _strange(values: np.ndarray) -> np.ndarray:
    """Whether each column is unlike those in the middle."""
    width = values.shape[1]
    edge, columns = min(EDGE, (width - 1) // 2), np.arange(width)
    energy = np.cumsum(np.pad(values**2, ((0, 0), (1, 0))), axis=1)
    for lead, trail in sorted(product(range(edge + 1), repeat=2), key=sum):
        if np.allclose(energy[:, width - trail] - energy[:, lead], 1, atol=2e-3):  # the rows are normalised
            return (columns < lead) | (columns >= width - trail)
    size, middle = np.abs(values).max(axis=0), slice(edge, width - edge)
    whole = (values == values.round()).all(axis=0) & (size > 0)
    quantised = 2 * whole[middle].sum() >= (size[middle] > 0).sum()
    strange = whole & ~quantised
    if len(values) < _ENOUGH:
        strange[middle] = False
    elif size[middle].any():
        rising = (np.diff(values, axis=0) >= 0).all(axis=0) & (values[-1] > values[0])
        odd = rising | (size > 10 * size[middle].max())
        odd[middle] = False
        strange |= odd
    # Whatever stands between a stranger and the nearer end is no dimension either.
    lead, trail = (int(np.flatnonzero(flags[:edge]).max(initial=-1)) + 1 for flags in (strange, strange[::-1]))
    return strange | (columns < lead) | (columns >= width - trail)
