"""Running a method over measurements, a chunk at a time, and finishing its intervals and flags."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from unsmear.common.arrays import Floats, Ints
from unsmear.common.errors import InputError
from unsmear.common.flags import Flag
from unsmear.common.parallel import in_threads
from unsmear.neutron.diagnostics import Diagnosis, diagnose
from unsmear.neutron.flags import INCONSISTENT, POOR_FIT, SOURCE_CONFLICT, UNUSUAL
from unsmear.neutron.limits import require_within_limit
from unsmear.neutron.methods.problem import NORMAL_QUANTILES, Method, Problem, Solution, Sums
from unsmear.neutron.preparation import Prepared, Watch
from unsmear.neutron.quantities import FLUENCE, H10
from unsmear.neutron.reach import MATTERS, with_room
from unsmear.neutron.reading_errors import ReadingErrors
from unsmear.neutron.readings import Readings
from unsmear.neutron.result import Outcome

_CHUNK_CELLS = 250_000  # detectors × groups × measurements: a chunk's matrices stay in the cache
_KEPT_BYTES = 16_000_000
_MOST_DOUBLE_CELLS = 5_000_000  # beyond it the spectra's intervals, most of a result, are single precision
_NEGLIGIBLE_GROUP = 1e-4  # of the fluence: a lower bound below it is zero
_SIDES = np.sign(NORMAL_QUANTILES)
_MISFITS = {kind.code for kind in (INCONSISTENT, POOR_FIT, UNUSUAL)}

Solved: TypeAlias = tuple[Outcome, dict[int, list[Flag]]]  # with the flags of the few rows that have any


@dataclass(frozen=True, eq=False)
class Run:
    outcome: Outcome
    flags: list[tuple[Flag, ...]]
    range_labels: list[str]


def run_method(
    method: Method, prepared: Prepared, readings: Readings, errors: ReadingErrors, covariance: bool
) -> Run:
    """Measurements that contradict the source are flagged, and unfolded without it."""
    run, source = _run(method, prepared, readings, errors, covariance), prepared.scope.source
    if source is None:
        return run
    doubts = _MISFITS | {SOURCE_CONFLICT.code}
    rows = [row for row, flags in enumerate(run.flags) if doubts.intersection(flags)]
    if not rows:
        return run
    untold = _run(method, prepared.without_source(), readings.take(rows), errors.of(rows), covariance)
    for at, row in enumerate(rows):
        misfits, still = (_MISFITS.intersection(flags) for flags in (run.flags[row], untold.flags[at]))
        doubted = SOURCE_CONFLICT.code in run.flags[row] or INCONSISTENT.code in misfits or not still
        if INCONSISTENT.code in still or not doubted:  # then the source is not what is wrong
            run.flags[row] = tuple(flag for flag in run.flags[row] if flag != SOURCE_CONFLICT.code)
            continue
        run.flags[row] = (SOURCE_CONFLICT(source=source), *untold.flags[at])
        run.range_labels[row] = untold.range_labels[at]
        for name in run.outcome.array_names:
            getattr(run.outcome, name)[row] = getattr(untold.outcome, name)[at]
    return run


def _run(
    method: Method, prepared: Prepared, readings: Readings, errors: ReadingErrors, covariance: bool
) -> Run:
    count, groups = len(readings.names), len(prepared.grid)
    require_within_limit(
        "result cells (measurements × groups)", count * groups * (groups if covariance else 1)
    )
    measured = ~np.isnan(readings.values)
    values, weights = np.where(measured, readings.values, 0), np.where(measured, 1 / errors.sigma, 0)
    cells = len(prepared.solved_grid) * max(16, len(prepared.detectors))
    size = max(1, _CHUNK_CELLS // cells)
    watches = (
        [prepared.watch_for(measured[0])] * count
        if measured.all()
        else list(map(prepared.watch_for, measured))
    )
    limited = np.zeros(count, bool)

    def solve(start: int) -> Solved:
        rows = slice(start, start + size)
        own_errors = errors.of(rows)
        sums, columns = _watched_sums(prepared, watches[rows])
        problem = Problem(
            prepared.solved_grid,
            prepared.matrix,
            values[rows],
            weights[rows],
            prepared.detectors,
            sums,
            covariance,
            own_errors.unmixing(),
            prepared.scope.source,
            prepared.table_top_mev,
        )
        diagnosis = diagnose(problem, method.solve(problem), readings, rescue=method.rescued)
        solution = diagnosis.solution
        totals, offsets = sums.evaluate(np, solution.spectrum), solution.quantity_offsets
        if len(sums.curves) > len(prepared.sums.curves):
            if not prepared.whole_dose:
                offsets = with_room(offsets, sums, solution.spectrum, _unseen(watches[rows], sums, solution))
            share = (totals + offsets[..., -1])[np.arange(len(totals)), columns]
            limited[rows] = (columns > 0) & ~(share <= MATTERS)  # NaN where a method gives no interval
        return _finished(prepared, diagnosis, totals, offsets, own_errors), diagnosis.flags

    if count <= size:
        whole, raised = solve(0)
    else:
        fluence = np.maximum(abs(values), np.nan_to_num(errors.sigma)).max(axis=1) / prepared.matrix.max()
        whole, raised = _in_chunks(solve, count, size, bool((abs(np.log10(fluence)) < 20).all()))
    if not np.isfinite(whole.sums).all():
        row = int(np.isfinite(whole.sums).all(axis=1).argmin())
        raise InputError(
            f"{readings.place(row)}: the readings span too many orders of magnitude. Check them."
        )
    pairs = list(zip((watch.sight for watch in watches), limited.tolist(), strict=True))
    flags = [sight.limited if matters else sight.flags for sight, matters in pairs]
    for row, own in raised.items():
        flags[row] = (*own, *flags[row])
    return Run(whole, flags, [sight.limited_label if matters else sight.label for sight, matters in pairs])


def _watched_sums(prepared: Prepared, watches: list[Watch]) -> tuple[Sums, Ints]:
    """With the dose's share above each reach; and each measurement's column of that, or 0 if it has none."""
    each_mev = [watch.sight.reach_mev for watch in watches]
    reaches_mev = tuple(sorted(reach for reach in set(each_mev) if reach is not None))
    column = {None: 0} | {reach: at for at, reach in enumerate(reaches_mev, len(prepared.sums.curves))}
    return prepared.sums_with_shares_above(reaches_mev), np.array([column[reach] for reach in each_mev])


def _unseen(watches: list[Watch], sums: Sums, solution: Solution) -> Floats:
    """The most that unseen neutrons may add to the sum of each curve."""
    if all(watch is watches[0] for watch in watches):
        watches = watches[:1]
    fluence = np.vecdot(solution.spectrum, np.array([watch.stand_ins for watch in watches]))
    per_fluence = np.array([watch.unseen_sums for watch in watches])
    columns = np.arange(len(sums.curves))
    columns[per_fluence.shape[1] :] = sums.row(H10)  # the shares above each reach
    return fluence[:, None] * per_fluence.take(columns, axis=1)


def _in_chunks(solve: Callable[[int], Solved], count: int, size: int, fits_float32: bool) -> Solved:
    """Each chunk goes straight into the whole, so that no result is held twice."""
    # Once glibc has freed a block this large, it keeps each chunk's arrays for the next, and does not ask
    # the system for fresh pages. That is a third of a batch's time.
    np.empty(_KEPT_BYTES, np.uint8)
    first = solve(0)
    names = first[0].array_names
    arrays = {name: np.empty((count, *getattr(first[0], name).shape[1:])) for name in names}
    if fits_float32 and arrays["spectrum_bounds"].size > _MOST_DOUBLE_CELLS:
        arrays["spectrum_bounds"] = np.empty(arrays["spectrum_bounds"].shape, np.float32)
    whole = replace(first[0], **arrays)
    raised: dict[int, list[Flag]] = {}

    def store(start: int, part: Outcome, flags: dict[int, list[Flag]]) -> None:
        for name in names:
            getattr(whole, name)[start : start + size] = getattr(part, name)
        raised.update({start + row: found for row, found in flags.items()})

    store(0, *first)
    in_threads(lambda start: store(start, *solve(start)), range(size, count, size))
    return whole, raised


def _finished(
    prepared: Prepared, diagnosis: Diagnosis, totals: Floats, total_offsets: Floats, errors: ReadingErrors
) -> Outcome:
    """`totals` and their offsets start with those of the reported quantities."""
    solution, calibration_uncertainty = diagnosis.solution, errors.common
    reported = slice(len(prepared.sums.curves))
    sums, sum_offsets = totals[:, reported], total_offsets[:, reported]
    spectrum, offsets, covariance = solution.spectrum, solution.spectrum_offsets, solution.covariance
    refolded = spectrum @ prepared.matrix.T
    if prepared.grid is not prepared.solved_grid:
        spread = prepared.spread
        spectrum, offsets = spectrum @ spread, spread.T @ offsets
        covariance = None if covariance is None else spread.T @ covariance @ spread
    if covariance is not None:
        covariance = covariance + calibration_uncertainty**2 * spectrum[:, None] * spectrum[..., None]

    common = np.expm1(np.multiply(NORMAL_QUANTILES, calibration_uncertainty))

    def bounds(value: Floats, own: Floats, scales_with_calibration: Floats) -> Floats:
        shift = scales_with_calibration[..., None] * common
        return np.maximum(value[..., None] + _SIDES * np.sqrt(own * own + shift * shift), 0)

    spectrum_bounds = bounds(spectrum, offsets, spectrum)
    lower = spectrum_bounds[..., :2]
    lower[lower < _NEGLIGIBLE_GROUP * sums[:, prepared.sums.row(FLUENCE), None, None]] = 0
    absolute = sums * (prepared.sums.denominators < 0)  # calibration cancels in a ratio
    sum_bounds = bounds(sums, sum_offsets, absolute)
    np.minimum(sum_bounds, np.maximum(sums, prepared.ceilings)[..., None], out=sum_bounds)

    own, standard = (
        (each[:, reported, 2] - each[:, reported, 1]) / 2 for each in (solution.quantity_offsets, sum_offsets)
    )
    noise = own * np.sqrt(solution.noise_share[:, reported])
    unresolved = np.sqrt(np.maximum(standard**2 - noise**2, 0))
    return Outcome(
        spectrum=spectrum,
        spectrum_bounds=spectrum_bounds,
        sums=sums,
        sum_bounds=sum_bounds,
        sum_parts=np.array([noise, calibration_uncertainty * absolute, unresolved]).transpose(1, 2, 0),
        sigma=errors.sigma.copy(),
        refolded=refolded,
        chi2=diagnosis.chi2,
        dof=np.maximum(solution.dof, 1),
        p_value=diagnosis.p_own,
        p_any=diagnosis.p_any,
        covariance=covariance,
    )
