"""All the particles that a simulation started."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from unsmear.common.arrays import Floats, Ints
from unsmear.events.cells import redistributed, subdivided
from unsmear.events.histogram import cell_of

_POINTS = 500_000  # that stand in for a histogram of one variable


@dataclass(frozen=True, eq=False)
class Generated:
    """A row of `values` for each particle, rising if there is one column. Or else a histogram of several
    variables: `weights` on `edges`."""

    values: Floats
    weights: Floats
    is_paired: bool = True  # the accepted events are among these very particles
    edges: tuple[Floats, ...] = ()

    @classmethod
    def from_rows(cls, values: Floats, weights: Floats) -> "Generated":
        if (weights == weights[0]).all():
            alike = np.broadcast_to(weights[0], weights.shape)
            return cls(np.sort(values, axis=0) if values.shape[1] == 1 else values, alike)
        order = np.argsort(values[:, 0])
        return cls(values[order], weights[order])

    @classmethod
    def from_histogram(cls, edges: Sequence[Floats], counts: Floats) -> "Generated":
        if len(edges) > 1:
            return cls(np.empty((0, len(edges))), counts, False, tuple(edges))
        fine = subdivided(edges[0], 8)
        contents = redistributed(counts, edges, [fine])
        # Points are shared out evenly among the bins as well as by content, so that sparse tails get some.
        numbers = np.ceil(_POINTS / 2 * (contents / contents.sum() + (contents > 0) / len(contents))).astype(
            int
        )
        ends = np.concatenate([[0], np.cumsum(numbers)])
        owner = np.repeat(np.arange(len(numbers)), numbers)
        shares = (np.arange(ends[-1]) - ends[owner] + 0.5) / numbers[owner]
        values = fine[owner] + shares * np.diff(fine)[owner]
        return cls(
            values[:, None].astype(np.float32), (contents[owner] / numbers[owner]).astype(np.float32), False
        )

    @cached_property
    def ranges(self) -> list[tuple[float, float]]:
        """Those that were asked for: the roundest numbers within a few gaps of the outermost particles."""
        if self.edges:
            return [(float(axis[0]), float(axis[-1])) for axis in self.edges]
        found = []
        for axis in range(self.values.shape[1]):
            low, high = ends = self.from_ends(axis, 0)
            gaps = abs(self.from_ends(axis, 15) - ends)
            below, above = np.clip(gaps, 1e-6 * abs(ends) + 1e-12 * (high - low), 0.1 * (high - low))
            found.append(
                (
                    _roundest(low - below, low + 1e-6 * abs(low)),
                    _roundest(high - 1e-6 * abs(high), high + above),
                )
            )
        return found

    def from_ends(self, axis: int, rank: int) -> Floats:
        """The values of the particles that are so many from the lowest, and from the highest."""
        if self.edges:
            return self.edges[axis][[0, -1]]
        column, places = self.values[:, axis], [rank, -rank - 1]
        return (column if self.values.shape[1] == 1 else np.partition(column, places))[places].astype(float)

    def within(self, axis: int, low: float, high: float) -> "Generated":
        """At least the particles in this range, which are quicker to count than all."""
        if self.edges:
            return self
        if self.values.shape[1] == 1:
            rows = slice(*self._places(np.array([low, high])))
            return Generated(self.values[rows], self.weights[rows], self.is_paired)
        kept = np.flatnonzero(
            (self.values[:, axis] >= np.float32(low)) & (self.values[:, axis] <= np.float32(high))
        )
        return Generated(self.values[kept], self.weights[kept], self.is_paired)

    def counts(self, edges: Sequence[Floats], power: int = 1) -> Floats:
        """The sums of this power of the weights, flattened."""
        if self.edges:
            return redistributed(self.weights, self.edges, edges).ravel()
        if len(edges) > 1:
            size = int(np.prod([len(axis) - 1 for axis in edges]))
            return np.bincount(cell_of(self.values, edges), self.weights.astype(float) ** power, size + 1)[
                :-1
            ].astype(float)
        ends = self._places(edges[0])
        if self.are_alike:
            return np.diff(ends).clip(0) * self.weights[:1].sum(dtype=float) ** power
        return np.array([(self.weights[a:b].astype(float) ** power).sum() for a, b in pairwise(ends)])

    @cached_property
    def are_alike(self) -> bool:
        """Whether all particles weigh the same."""
        return bool((self.weights == self.weights[:1]).all())

    def _places(self, edges: Floats) -> Ints:
        """Of these edges in a single, rising column. The last bin holds its upper edge."""
        column, limits = self.values[:, 0], edges.astype(np.float32)
        return np.append(column.searchsorted(limits[:-1]), column.searchsorted(limits[-1], side="right"))


def _roundest(low: float, high: float) -> float:
    for digits in range(-30, 40):
        if low <= (middle := round(float(low + high) / 2, digits)) <= high:
            return middle + 0.0
    return float(low)
