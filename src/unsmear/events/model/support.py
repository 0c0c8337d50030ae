"""The measured values that a simulation explains."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from unsmear.common.arrays import Bools, Floats
from unsmear.events.histogram import centres, edges_passed


@dataclass(frozen=True, eq=False)
class Support:
    """The observable's range and, along it, generous limits for each measured column.

    Simulated events outside them count as lost, so leaving out measured ones causes no bias.
    """

    edges: Floats  # of slices of the observable
    medians: Floats  # (slices, columns)
    lowest: Floats  # below the line through the medians
    highest: Floats

    @classmethod
    def around(cls, measured: Floats, values: Floats, simulated: tuple[float, float]) -> "Support":
        span = simulated[1] - simulated[0]
        low, high = np.clip([values.min(), values.max()], simulated[0] - span, simulated[1] + span)
        shares = np.linspace(0, 1, int(np.clip(len(values) // 500, 1, 100)) + 1)
        inner = np.unique(np.quantile(values, shares, method="nearest"))[1:-1]
        below, above = 1e-5 * (
            abs(np.array([low, high])) + abs(np.median(values) - np.array([low, high])) / 100
        )
        edges = np.array([low - below, *inner[(inner > low) & (inner < high)], high + above])
        slices = edges_passed(values, edges[1:-1])
        members = [np.flatnonzero(slices == index) for index in range(len(edges) - 1)]
        medians = np.array([np.median(measured[rows], axis=0) for rows in members], float)
        offsets, slopes = _lines(edges, medians, values)
        residuals = measured - (offsets + slopes * values).T
        lowest, highest = np.stack(
            [np.quantile(residuals[rows], [0.002, 0.998], axis=0) for rows in members], 1
        )
        margin = 0.5 * (highest - lowest) + 1e-4 * abs(medians) if measured.shape[1] > 1 else np.inf
        return cls(edges, medians, lowest - margin, highest + margin)

    @property
    def window(self) -> tuple[float, float]:
        return float(self.edges[0]), float(self.edges[-1])

    def holds(self, measured: Floats, values: Floats) -> Bools:
        inside = (values >= self.edges[0]) & (values < self.edges[-1])
        if measured.shape[1] > 1:
            breaks, *limits = self._pieces
            pieces = edges_passed(values, breaks)
            for column, slopes, lowest, highest in zip(measured.T, *limits, strict=True):
                level = column - slopes.take(pieces) * values
                inside &= (level >= lowest.take(pieces)) & (level <= highest.take(pieces))
        return inside

    @cached_property
    def _pieces(self) -> tuple[Floats, Floats, Floats, Floats]:
        """Where a limit bends or jumps; and between those, each column's slope and its limits' offsets."""
        breaks = np.sort(np.concatenate([self.edges[1:-1], centres(self.edges)]))
        starts = np.concatenate([[-np.inf], breaks])
        offsets, slopes = _lines(self.edges, self.medians, starts)
        slices = edges_passed(starts, self.edges[1:-1])
        return breaks, slopes, offsets + self.lowest[slices].T, offsets + self.highest[slices].T


def _lines(edges: Floats, medians: Floats, values: Floats) -> tuple[Floats, Floats]:
    """Offsets and slopes at `values` of each column's medians, joined by lines and level beyond the ends."""
    knots = centres(edges)
    slopes = np.pad(np.diff(medians.T) / np.diff(knots), ((0, 0), (1, 1)))
    starts = np.maximum(np.arange(len(knots) + 1) - 1, 0)
    offsets, pieces = (
        medians.T[:, starts] - slopes * knots[starts],
        edges_passed(values, knots),
    )
    return offsets.take(pieces, axis=1), slopes.take(pieces, axis=1)
