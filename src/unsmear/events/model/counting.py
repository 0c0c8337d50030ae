"""Simulated events, counted into a response matrix."""

from collections.abc import Sequence
from functools import reduce
from operator import add

import numpy as np

from unsmear.common.arrays import Floats
from unsmear.events.algebra import Matrix, summed
from unsmear.events.axis import Axis, shape_of
from unsmear.events.histogram import cell_of, centres, pieces_of, ratio


def binned_events(
    parts: list[tuple[Floats, Floats, Floats]],
    measured_edges: list[Floats],
    true: Sequence[Axis],
    with_offsets: bool,
) -> tuple[Matrix, Floats, dict[int, Matrix]]:
    """From parts' true values, observables and weights: the matrix of summed weights, each true cell's sum
    of their squares and, by axis, where in its true cell the events of each element lie on average."""
    true_edges = [axis.edges for axis in true]
    shape = (int(np.prod([len(edges) - 1 for edges in measured_edges])), int(np.prod(shape_of(true))))
    continuous = [at for at, axis in enumerate(true) if with_offsets and not axis.categories]

    def sums_of(truth: Floats, seen: Floats, weights: Floats) -> list[Matrix]:
        rows, columns = cell_of(seen, measured_edges), cell_of(truth, true_edges)
        inside = np.flatnonzero((rows < shape[0]) & (columns < shape[1]))
        rows, columns, weights = rows[inside], columns[inside], weights[inside].astype(float)
        added = [weights, *[np.ones(len(rows))] * bool(continuous)]
        for number in continuous:
            places, edges = np.unravel_index(columns, shape_of(true))[number], true_edges[number]
            widths, middles = (
                np.nan_to_num(part, posinf=0, neginf=0) for part in (np.diff(edges), centres(edges))
            )
            added.append(ratio(truth[inside, number] - middles[places], widths[places]))
        squares = np.bincount(columns, weights**2, shape[1]).astype(float)
        return [squares, *(summed(rows, columns, each, shape) for each in added)]

    copies = [[np.concatenate(each) for each in zip(*parts[1:], strict=True)]] if parts[1:] else []
    pieces = (
        sums_of(*(column[piece] for column in part))
        for part in (parts[0], *copies)
        for piece in pieces_of(max(len(part[0]), 1), least=2 * shape[0] * shape[1])  # each adds a matrix
    )
    squares, sums, *placed = reduce(lambda total, piece: list(map(add, total, piece)), pieces)
    offsets = {number: _over(each, placed[0]) for number, each in zip(continuous, placed[1:], strict=True)}
    return sums, squares, offsets


def _over(sums: Matrix, counts: Matrix) -> Matrix:
    return ratio(sums, counts) if isinstance(counts, np.ndarray) else sums * counts.power(-1)
