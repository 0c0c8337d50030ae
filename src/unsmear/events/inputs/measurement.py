"""Measured events, histogrammed as they are read."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from unsmear.common.arrays import Floats
from unsmear.common.errors import InputError
from unsmear.events.axis import Axis, shape_of
from unsmear.events.cells import redistributed
from unsmear.events.histogram import Histogram, pieces_of
from unsmear.events.model.event_model import Reduction
from unsmear.events.model.sample import Rows
from unsmear.events.unfolder import Unfolder

MAX_PER_EVENT = 200_000_000


@dataclass
class RowCounts:
    """What became of the data's rows.

    Attributes:
        rows: All of them.
        empty: Those without a measured value.
        incomplete: Those with some measured values, but not all.
        cut: Those that fail the cut, or lie outside a histogram's range.
        unexplained: Those unlike any simulated event.
        used: The rest.
    """

    rows: int = 0
    empty: int = 0
    incomplete: int = 0
    cut: int = 0
    unexplained: int = 0
    used: int = 0


@dataclass(frozen=True, eq=False)
class Measurement:
    """`histograms` are the one as measured; those with the scale lowered and raised, if that is uncertain;
    and one for each initialisation of the network, if events are binned by it."""

    histograms: tuple[Histogram, ...]
    tally: RowCounts
    estimates: Floats = field(default_factory=lambda: np.empty((2, 0)))  # each row's, and its spread
    overflow: float = 0.0  # how far above the simulation's the measured events reach


def scale_factors(uncertainty: float) -> tuple[float, ...]:
    return (1 - uncertainty, 1 + uncertainty) if uncertainty else ()


def measure(chunks: Iterable[Rows], reduction: Reduction, unfolder: Unfolder) -> Measurement:
    """Bin the observables or the networks' estimates."""
    axes, by_network = unfolder.migration.measured, unfolder.method.by_network
    factors, edges = scale_factors(unfolder.options.energy_scale_uncertainty), [axis.edges for axis in axes]
    sums = [Histogram.empty(shape_of(axes))] * (1 + len(factors) + by_network * len(reduction.networks))
    tally, listed = RowCounts(), [np.empty((2, 0), np.float32)]
    overflows: list[Floats] = [np.empty(0)]
    for rows in (chunk[piece] for chunk in chunks for piece in pieces_of(len(chunk.weights))):
        measured = rows.measured if rows.selected.all() else rows.measured[rows.selected]
        values, explained = reduction.explain(measured)
        _count(tally, rows, int(np.count_nonzero(explained)))
        used = np.flatnonzero(rows.selected)
        if reduction.support is not None and not explained.all():
            overflow = values[:, 0][~explained] - reduction.support.window[1]
            overflows.append(overflow[overflow > 0][:1000])
            values, used = values[:, 0][explained, None], used[explained]
            measured = measured[explained] if by_network or factors else measured
        if by_network:
            if tally.rows > MAX_PER_EVENT:
                raise InputError(f"per-event lists at most {MAX_PER_EVENT:,} events. Use another --method.")
            estimates, *moved = (reduction.estimates(factor * measured) for factor in (1, *factors))
            series = [
                each[:, None] for each in (*(part.mean(axis=0) for part in (estimates, *moved)), *estimates)
            ]
            listed.append(np.full((2, len(rows.weights)), np.nan, np.float32))
            listed[-1][0, used] = series[0][:, 0]
            if len(estimates) > 1:
                listed[-1][1, used] = estimates.std(axis=0, ddof=1)
        else:
            series = [values, *(reduction.explain(factor * measured)[0] for factor in factors)]
        weights = rows.weights[used]
        sums = [
            total + Histogram.of(each[:, : len(edges)], weights, edges)
            for total, each in zip(sums, series, strict=True)
        ]
    overflow = np.concatenate(overflows)
    reach = float(np.quantile(overflow, 0.99)) if len(overflow) >= 20 else 0.0
    return Measurement(tuple(sums), tally, np.hstack(listed), reach)


def measure_histogram(
    counts: Floats, variance: Floats, outside: float, axes: tuple[Axis, ...], uncertainty: float
) -> Measurement:
    """For events that come binned. Under a change of scale, the outermost bins are taken to go on."""
    histograms = [Histogram.of_counts(counts, variance)]
    old = [np.pad(axis.edges, 1, "reflect", reflect_type="odd") for axis in axes]
    for factor in scale_factors(uncertainty):
        new = [axis.edges if axis.categories else axis.edges / factor for axis in axes]
        padded = np.pad(histograms[0].sums, [(0, 0)] + [(1, 1)] * len(axes), "edge")
        histograms.append(Histogram(redistributed(padded, old, new)))
    used = round(abs(counts).sum() ** 2 / variance.sum()) if variance.any() else round(abs(counts).sum())
    cut = round(used * outside / max(abs(counts).sum(), 1e-300))
    return Measurement(tuple(histograms), RowCounts(used + cut, cut=cut, used=used))


def _count(tally: RowCounts, rows: Rows, explained: int) -> None:
    selected = int(np.count_nonzero(rows.selected))
    filled = np.isfinite(rows.measured[np.flatnonzero(~rows.selected)])
    complete, empty = int(filled.all(axis=1).sum()), int((~filled).all(axis=1).sum())
    tally.rows += len(rows.weights)
    tally.empty += empty
    tally.incomplete += len(filled) - complete - empty
    tally.cut += complete
    tally.unexplained += selected - explained
    tally.used += explained
