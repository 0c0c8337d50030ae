"""Flags and warnings: whether an unfolded spectrum can be trusted, and what to do if not."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from unsmear.common.arrays import Bools, Floats
from unsmear.common.flags import Flag
from unsmear.common.statistics import is_unlikely
from unsmear.events import flags
from unsmear.events.axis import Axis, shape_of
from unsmear.events.histogram import ratio
from unsmear.events.inputs.analysis import Analysis
from unsmear.events.inputs.measurement import RowCounts
from unsmear.events.refold import Refold, likely_cause
from unsmear.events.systematics import Nuisance

_POOR_FIT = 1e-6  # p-value
_FROM_BEYOND = 0.05  # of the events that look like a bin's
_PULLED = 3.5  # stated uncertainties


def tally_of(analysis: Analysis) -> RowCounts:
    """With the events of the measured bins that nothing reaches among the unexplained ones."""
    tally, histogram = analysis.data.tally, analysis.data.histograms[0]
    unreached = analysis.unfolder.used & ~analysis.reached
    count = min(round((histogram.gross / histogram.typical_weight)[unreached].sum()), tally.used)
    return RowCounts(
        tally.rows, tally.empty, tally.incomplete, tally.cut, tally.unexplained + count, tally.used - count
    )


def notes_of(analysis: Analysis) -> list[str]:
    incomplete = analysis.data.tally.incomplete
    notes = [*analysis.unfolder.notes, *analysis.notes]
    return notes + [f"{incomplete:,} rows have only some of the measured values, and were left out."] * bool(
        incomplete
    )


def diagnose(
    analysis: Analysis, spectrum: Floats, refold: Refold, nuisances: Sequence[Nuisance]
) -> Iterator[tuple[Flag, Bools]]:
    """Each flag, with the bins that carry it."""
    unfolder = analysis.unfolder
    given = ~(unfolder.unseen | unfolder.piled_up)
    for kind, marked in (
        (flags.UNSEEN, unfolder.unseen),
        (flags.LOW_EFFICIENCY, unfolder.low_efficiency & given),
        (flags.SPARSE_SIMULATION, unfolder.sparse & given),
        (flags.AMBIGUOUS, unfolder.ambiguity.bins & given),
    ):
        if marked.any():
            yield kind(where=ranges(unfolder.axes, marked)), marked
    yield from _edges(analysis, np.maximum(spectrum, 0), given)
    for flag in (*unexplained(analysis, spectrum), *pulled(nuisances)):
        yield flag, given
    chi2, freedom = refold.chi2, refold.degrees_of_freedom
    if chi2 > 1.5 * freedom + 22 and is_unlikely(chi2, freedom, _POOR_FIT):
        numbers = {"chi2": chi2, "freedom": freedom}
        is_fit = unfolder.method.is_fit
        yield (
            flags.POOR_FIT("", cause=likely_cause(refold), **numbers)
            if is_fit
            else flags.BIASED("", **numbers),
            given,
        )


def unexplained(analysis: Analysis, spectrum: Floats) -> list[Flag]:
    unfolder, tally, migration = analysis.unfolder, tally_of(analysis), analysis.unfolder.migration
    selected = tally.used + tally.unexplained
    expected = unfolder.unexplained_share * selected
    expected += sum(given.scale * sample.tally.unexplained for given, sample in analysis.backgrounds)
    # A few simulated events' worth always lie beyond the outermost ones.
    expected += (
        3
        * ratio(spectrum, migration.trials)[migration.trials > 3].max(initial=0)
        * tally.used
        / max(migration.efficiency @ spectrum, 1e-300)
    )
    if unfolder.task.learned is None:
        # As many events fall where the simulation has none as where it has just one (Good 1953).
        folded = migration.probability @ np.maximum(spectrum, 0)
        is_single = folded**2 < 1.9 * migration.fold_variance(spectrum)
        expected += tally.used * folded[is_single].sum() / max(folded.sum(), 1e-300)
    if tally.unexplained <= 2 * expected + 3 * math.sqrt(expected) + 3:
        return []
    return [
        flags.UNEXPLAINED_EVENTS(
            count=tally.unexplained, selected=selected, share=tally.unexplained / selected
        )
    ]


def pulled(nuisances: Sequence[Nuisance]) -> list[Flag]:
    return [flags.PULLED(name=each.name, pull=each.pull) for each in nuisances if abs(each.pull) > _PULLED]


def _edges(analysis: Analysis, spectrum: Floats, given: Bools) -> Iterator[tuple[Flag, Bools]]:
    unfolder = analysis.unfolder
    is_filled = unfolder.task.members @ (unfolder.migration.efficiency * spectrum) > 1e-5 * spectrum.sum()
    for end, cells in zip(unfolder.open_ends, unfolder.task.beyond, strict=True):
        nearest = np.min(
            [unfolder.distance(other) for other in unfolder.open_ends if other.axis == end.axis], 0
        )
        reached = (unfolder.share_from(cells, spectrum) > _FROM_BEYOND) & given & is_filled
        reached |= unfolder.piled_up & (unfolder.distance(end) <= nearest)
        if reached.any():
            variable, is_top = unfolder.axes[end.axis].variable, end.step > 0
            needed = end.reach + is_top * analysis.data.overflow
            unit = 10.0 ** math.floor(math.log10(abs(needed - end.edge)) - 0.5)
            needed = unit * (math.ceil if is_top else math.floor)(needed / unit)
            is_diagonal = unfolder.method.is_diagonal
            flag = flags.SIMULATION_EDGE(
                edge=f"{variable.name} = " * (len(unfolder.axes) > 1) + variable.words(end.edge),
                where=ranges(unfolder.axes, reached),
                treatment="those bins are left empty"
                if is_diagonal
                else "they are modelled by extrapolation",
                needed=f"{'up' if is_top else 'down'} to {variable.words(needed)}",
            )
            yield flag, reached


def ranges(axes: Sequence[Axis], marked: Bools) -> str:
    """Words for some bins."""
    shaped, parts = marked.reshape(shape_of(axes)), []
    for number, axis in enumerate(axes):
        slices = np.moveaxis(shaped, number, 0)
        along, others = slices.reshape(len(axis), -1).any(axis=1), [*axes[:number], *axes[number + 1 :]]
        if axis.categories:
            named = [(axis.categories[at], slices[at]) for at in np.flatnonzero(along)[:6]]
            return "; ".join(f"{ranges(others, own)} for {name}" if others else name for name, own in named)
        runs = axis.own_edges[np.flatnonzero(np.diff(along, prepend=False, append=False))].reshape(-1, 2)
        spans = ", ".join(f"{low:g} to {high:g}" for low, high in runs[:4]) + ", …" * (len(runs) > 4)
        name = f"{axis.variable.name} " * (len(axes) > 1 or not axis.variable.is_energy)
        parts.append(f"{name}{spans} {axis.variable.unit}".strip())
    return parts[0] if len(axes) == 1 else f"{marked.sum()} of the bins with {' and '.join(parts)}"
