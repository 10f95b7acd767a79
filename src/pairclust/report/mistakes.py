"""Against true labels: whom each cluster mostly shows, and the merges and splits that cost the most pairs."""

from typing import NamedTuple

import numpy as np

from pairclust.report.people import People

MOST_MISTAKES = 20  # of each kind
_MOST_PARTS = 5
_EXAMPLES = 3


class Part(NamedTuple):
    """The faces that one cluster and one true person share."""

    size: int
    examples: np.ndarray  # rows


class Mistake(NamedTuple):
    pairs: int  # of faces wrongly joined, or wrongly parted
    size: int
    parts: list[Part]  # the largest few
    more_parts: int


class Mistakes(NamedTuple):
    merges: list[Mistake]
    splits: list[Mistake]
    main: np.ndarray  # by rank: the commonest true label, or -1
    share: np.ndarray  # and its share of the cluster's labelled faces


class _Table(NamedTuple):
    """The non-empty cells of the contingency table."""

    rows: np.ndarray  # the labelled faces, cell by cell
    starts: np.ndarray
    sizes: np.ndarray


def find_mistakes(people: People, truth: np.ndarray, order: np.ndarray) -> Mistakes:
    """`order` lists the rows with the best examples first."""
    rows = order[truth[order] >= 0]
    person = np.unique(truth[rows], return_inverse=True)[1]
    keys = people.ranks[rows].astype(np.int64) * len(rows) + person
    by_cell = np.argsort(keys, kind="stable")
    cells, starts, sizes = np.unique(keys[by_cell], return_index=True, return_counts=True)
    table, (ranks, persons) = _Table(rows[by_cell], starts, sizes), np.divmod(cells, len(rows))

    clustered = ranks != people.nobody  # A face at -1 is joined to no other.
    right = sizes * (sizes - 1) // 2 * clustered
    main, share = np.full(people.nobody + 1, -1), np.zeros(people.nobody + 1)
    by_size = np.argsort(-sizes, kind="stable")
    largest = by_size[np.unique(ranks[by_size], return_index=True)[1]]
    main[ranks[largest]] = truth[table.rows[starts[largest]]]
    share[ranks[largest]] = sizes[largest] / np.bincount(ranks, sizes)[ranks[largest]]
    return Mistakes(_worst(table, ranks, sizes * clustered, right), _worst(table, persons, sizes, right), main, share)


def _worst(table: _Table, groups: np.ndarray, counted: np.ndarray, right: np.ndarray) -> list[Mistake]:
    """The groups of cells with the most pairs of faces that are not `right`."""
    totals = np.bincount(groups, counted)
    wrong = totals * (totals - 1) / 2 - np.bincount(groups, right)
    worst = []
    for group in np.argsort(-wrong, kind="stable")[: min(MOST_MISTAKES, np.count_nonzero(wrong))]:
        cells = np.flatnonzero(groups == group)
        shown = cells[np.argsort(-table.sizes[cells], kind="stable")[:_MOST_PARTS]]
        parts = [
            Part(int(size), table.rows[start : start + min(size, _EXAMPLES)])
            for start, size in zip(table.starts[shown], table.sizes[shown], strict=True)
        ]
        worst.append(Mistake(int(wrong[group]), int(totals[group]), parts, len(cells) - len(shown)))
    return worst
