"""A simulation's events as a model keeps them: counted into a response, and carried on beyond their range."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from unsmear.common.arrays import Floats
from unsmear.events.algebra import outer
from unsmear.events.axis import Axis
from unsmear.events.histogram import Histogram, ratio
from unsmear.events.migration import SimulatedSums, event_weights
from unsmear.events.model.counting import binned_events
from unsmear.events.model.generated import Generated

_OPEN_EFFICIENCY = 0.01  # of the mean: above it, the detector still accepts at the simulation's end
_MAX_COPIES = 40
_SLAB = 0.02  # of the range, or of the particles if that is narrower


@dataclass(frozen=True)
class OpenEnd:
    """An end of the simulated range where the detector still accepts. Copies of the last slab lie beyond.

    Attributes:
        axis: The true axis's place.
        edge: Where the simulation ends.
        step: The slab's width; negative at the low end.
        copies: How many there are.
    """

    axis: int
    edge: float
    step: float
    copies: int

    @property
    def reach(self) -> float:
        """Where the last copy ends."""
        return self.edge + self.copies * self.step


@dataclass(frozen=True, eq=False)
class Simulated:
    """A simulation's explained events. `truth` is NaN for a fake."""

    truth: Floats  # (events, true axes)
    values: Floats  # (events, observables)
    estimates: Floats  # of the paper's network; none if there are several axes
    weights: Floats
    generated: Generated
    windows: Floats  # each observable's lowest and highest value

    def levels(self, axis: int) -> Floats:
        """The values that a digitised observable takes; none for a continuous one."""
        sample = self.values[:: len(self.values) // 200_000 + 1, axis]
        levels = np.unique(sample)
        levels = levels[np.diff(levels, prepend=-np.inf) > 1e-6 * (abs(levels) + np.median(abs(levels)))]
        return levels if 1 < len(levels) < len(sample) / 5 else levels[:0]

    def lattice(self, axis: int) -> float:
        levels = self.levels(axis)
        return float(np.median(np.diff(levels))) if levels.size else 0.0

    def open_ends(self, axis: int) -> list[OpenEnd]:
        generated, truth = self.generated, self.truth[:, axis]
        (low, high), count = generated.ranges[axis], len(generated.values)
        widths = np.full(2, _SLAB * (high - low))
        if count:
            widths = np.minimum(widths, abs(generated.from_ends(axis, int(_SLAB * count)) - [low, high]))
            widths = np.maximum(widths, abs(generated.from_ends(axis, 100) - [low, high]))

        def started(*limits: float) -> float:
            return float(generated.within(axis, *sorted(limits)).counts(self.along(axis, np.sort(limits)))[0])

        accepted = self.weights.sum(dtype=float) - self.weights[np.isnan(truth)].sum(dtype=float)
        efficiency, ends = accepted / generated.weights.sum(dtype=float), []
        for edge, step, room in ((low, -widths[0], low if low >= 0 else np.inf), (high, widths[1], np.inf)):
            slab = np.flatnonzero(abs(truth - edge) < abs(step))
            if self.weights[slab].sum() > _OPEN_EFFICIENCY * efficiency * max(started(edge, edge - step), 0):
                inside = np.quantile(
                    (self.windows[axis, int(step > 0)] - self.values[slab, axis]) / step, 0.998
                )
                copies = int(min(inside + 1, room / abs(step), _MAX_COPIES))
                ends += [OpenEnd(axis, float(edge), float(step), copies)] if copies > 0 else []
        return ends

    def counted(
        self,
        measured: Sequence[Axis],
        true: Sequence[Axis],
        ends: Sequence[OpenEnd] = (),
        *,
        by_network: bool = False,
        with_offsets: bool = False,
    ) -> SimulatedSums:
        """Measured bins are of the first observables or, `by_network`, of the paper's estimate."""
        measured_edges, true_edges = ([axis.edges for axis in axes] for axes in (measured, true))
        values = self.estimates[:, None] if by_network else self.values[:, : len(measured)]
        parts, generated = [(self.truth, values, self.weights)], self.generated.counts(true_edges)
        weight = np.zeros(len(generated))
        if self.generated.is_paired and not self.generated.are_alike:
            # A heavy particle that was lost makes its cell as uncertain as one that was accepted.
            is_inner = outer([np.isfinite(np.diff(edges)) for edges in true_edges])
            weight = ratio(self.generated.counts(true_edges, 2), generated) * is_inner
        for end in ends:
            slab = np.flatnonzero(abs(self.truth[:, end.axis] - end.edge) < abs(end.step))
            limits, (lowest, highest) = np.sort([end.edge, end.edge - end.step]), self.windows[end.axis]
            started = self.generated.within(end.axis, limits[0], limits[1])
            for move in end.step * np.arange(1, end.copies + 1):
                if not true_edges[end.axis][0] < end.edge + move - end.step < true_edges[end.axis][-1]:
                    break
                kept = slab[
                    (self.values[slab, end.axis] + move >= lowest)
                    & (self.values[slab, end.axis] + move < highest)
                ]
                truth, seen = self.truth[kept], values[kept]
                truth[:, end.axis] += move
                # The network has learned that nothing lies beyond, so its estimates stay at the end.
                seen[:, end.axis] += 0 if by_network else move
                parts.append((truth, seen, self.weights[kept]))
                moved = list(true_edges)
                moved[end.axis] = np.clip(true_edges[end.axis] - move, *limits)
                generated = generated + started.counts(moved)
        sums, squares, offsets = binned_events(parts, measured_edges, true, with_offsets)
        accepted = np.asarray(sums.sum(axis=0)).ravel()
        is_fake = np.isnan(self.truth[:, 0])
        return SimulatedSums(
            sums,
            np.maximum(weight, event_weights(accepted, squares)),
            generated,
            Histogram.of(values[is_fake], self.weights[is_fake], measured_edges),
            offsets,
        )

    def along(self, axis: int, edges: Floats) -> list[Floats]:
        """These edges for one axis, and a single bin for each other."""
        return [edges if at == axis else np.array([-np.inf, np.inf]) for at in range(self.truth.shape[1])]
