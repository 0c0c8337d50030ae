"""Whether a result fits its readings; if not, whether any spectrum does, and which reading is to blame."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from unsmear.common.arrays import Floats, Ints
from unsmear.common.flags import Flag
from unsmear.common.statistics import p_value
from unsmear.neutron import flags as kinds
from unsmear.neutron.methods.problem import Problem, Solution
from unsmear.neutron.readings import Readings

ALARM_LEVEL = 0.003  # the chance of a false alarm on good readings
_CLEAR_LEAD = 4  # in χ²: by this much one reading must explain the misfit better than any other
_MOST_TO_BLAME = 64  # among more detectors, one reading seldom matters and the search is slow
_NO_SIGNAL, _POOR_FIT = kinds.NO_SIGNAL(), kinds.POOR_FIT()
_MISFITS = [kind.code for kind in (kinds.INCONSISTENT, kinds.OUTLIER, kinds.SUSPECTS, kinds.POOR_FIT)]


@dataclass(frozen=True, eq=False)
class Diagnosis:
    solution: Solution
    chi2: Floats
    p_own: Floats
    p_any: Floats
    flags: dict[int, list[Flag]]  # by row, for the few rows that have any


def diagnose(problem: Problem, solution: Solution, readings: Readings, *, rescue: bool) -> Diagnosis:
    """The costly non-negative fits run only where the result's own χ² is suspicious.

    With `rescue`, a result that misses readings which some spectrum fits is moved until it fits.
    """
    chi2 = problem.chi2(solution.spectrum)
    p_own, p_any = p_value(chi2, solution.dof), np.ones(len(chi2))
    flags: dict[int, list[Flag]] = {}
    suspicious = p_own < ALARM_LEVEL
    if not rescue and solution.closer is not None and suspicious.any():
        # A spectrum in hand that fits spares the search for one.
        shown = problem.chi2(np.maximum(solution.closer, 0)) <= problem.detectors_read
        flags = {row: [_POOR_FIT] for row in np.flatnonzero(suspicious & shown).tolist()}
        suspicious &= ~shown
    for row in suspicious.nonzero()[0].tolist():
        used = np.flatnonzero(problem.weights[row])
        matrix, data = problem.whitened_row(row, used)
        best, best_chi2, p_any[row] = _best_fit(matrix, data)
        if p_any[row] < ALARM_LEVEL:
            flags[row] = _blame(problem, row, used, readings)
            p_any[row] = _cautious_p(matrix, data, best, best_chi2)
        elif rescue:
            worst = used[abs(matrix @ solution.spectrum[row] - data).argmax()]
            flags[row] = [kinds.UNUSUAL(name=readings.detectors[worst])]
            solution, chi2[row] = _rescued(problem, solution, row, matrix, data, best)
            p_own[row] = p_value(chi2[row], solution.dof[row])
        else:
            flags[row] = [_POOR_FIT]
    signal = np.maximum(problem.values * problem.weights, 0)
    no_signal = p_value(np.vecdot(signal, signal), problem.detectors_read / 2) > ALARM_LEVEL
    for flag, raised in {**solution.raised, _NO_SIGNAL: no_signal}.items():
        for row in raised.nonzero()[0].tolist():
            flags.setdefault(row, []).append(flag)
    return Diagnosis(solution, chi2, p_own, p_any, flags)


def excuse_chance(flags: Sequence[tuple[Flag, ...]], p_own: Floats, p_any: Floats) -> list[tuple[Flag, ...]]:
    """Among many good measurements some misfit by chance; those get a milder flag.

    Benjamini and Hochberg's rule decides, so that many moderate misfits are not excused one by one.
    """
    excused = list(flags)
    if len(flags) == 1:
        return excused
    for kind, p_values in ((kinds.INCONSISTENT, p_any), (kinds.POOR_FIT, p_own)):
        rows = sorted((row for row, each in enumerate(flags) if kind.code in each), key=p_values.__getitem__)
        real = [rank for rank, row in enumerate(rows, 1) if p_values[row] < ALARM_LEVEL * rank / len(flags)]
        for row in rows[max(real, default=0) :]:
            others = (flag for flag in flags[row] if flag.kind not in _MISFITS)
            excused[row] = (kinds.CHANCE_MISFIT(count=len(flags)), *others)
    return excused


def _best_fit(matrix: Floats, data: Floats) -> tuple[Floats, float, float]:
    """The non-negative spectrum with the least χ², that χ², and its p-value."""
    from scipy.optimize import nnls

    norms = np.linalg.norm(matrix, axis=0)
    norms[norms <= 1e-9 * norms.max()] = np.inf  # a group that is all but unseen must not soak up noise
    amounts, distance = nnls(matrix / norms, data, maxiter=50 * max(matrix.shape))
    return (
        amounts / norms,
        distance**2,
        float(p_value(distance**2, len(data) - int(np.count_nonzero(amounts)))),
    )


def _cautious_p(matrix: Floats, data: Floats, best: Floats, chi2: float) -> float:
    """The p-value for the far tail, which a large batch reaches.

    A reading that came out low got too small a relative σ. The best fit's refolded value undoes that.
    """
    refolded = matrix @ best
    widening = np.clip(refolded / np.maximum(data, 1), 1, 1.5)
    return _best_fit(matrix / widening[:, None], data / widening)[2] if chi2 < 200 else 0.0


def _blame(problem: Problem, row: int, used: Ints, readings: Readings) -> list[Flag]:
    flags = [kinds.INCONSISTENT(hint=readings.sigma_hint)]
    if not 2 < len(used) <= _MOST_TO_BLAME:
        return flags
    fits = [_best_fit(*problem.whitened_row(row, np.delete(used, out))) for out in range(len(used))]
    least = min(chi2 for _, chi2, _ in fits)
    close = [out for out, (_, chi2, _) in enumerate(fits) if chi2 < least + _CLEAR_LEAD]
    if not any(fits[out][2] >= ALARM_LEVEL for out in close):
        return flags
    names = [readings.detectors[used[out]] for out in close]
    if len(names) == 1:
        return [*flags, kinds.OUTLIER(names[0])]
    return [*flags, kinds.SUSPECTS("|".join(names), names=", ".join(names))]


def _rescued(
    problem: Problem, solution: Solution, row: int, matrix: Floats, data: Floats, best: Floats
) -> tuple[Solution, float]:
    """Move one spectrum toward the best fit until little is left to gain, and widen its intervals."""
    start = solution.spectrum[row].copy()
    path = start + np.linspace(0, 1, 101)[:, None] * (best - start)
    chi2 = ((path @ matrix.T - data) ** 2).sum(axis=1)
    stop = int(np.argmax(chi2 <= max(chi2[-1] + 1, solution.dof[row])))
    solution.spectrum[row] = path[stop]
    sums = problem.sums.evaluate(np, path[[0, stop]])
    for offsets, move in (
        (solution.spectrum_offsets, path[stop] - start),
        (solution.quantity_offsets, sums[1] - sums[0]),
    ):
        offsets[row] += abs(move)[:, None] * [-1, -0.5, 0.5, 1]
    dof = solution.dof.copy()
    dof[row] = max(dof[row], len(data) - np.count_nonzero(best))
    return replace(solution, dof=dof), float(chi2[stop])
