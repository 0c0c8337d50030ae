"""MAXED and non-negative Tikhonov: the spectrum nearest to a prior that fits the readings to a given χ².

Both minimise χ²/2 + a·distance(spectrum, prior), and differ in the distance alone. The dual problem has
one unknown λ per reading. Newton's method solves it, and moves the strength a until χ² is on target.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from unsmear.common.arrays import Bools, Floats
from unsmear.neutron.methods.classical.iteration import Stop
from unsmear.neutron.methods.gaussian import apply, whitened
from unsmear.neutron.methods.problem import Problem

Linked: TypeAlias = tuple[Floats, Floats, Floats]
Link: TypeAlias = Callable[[Floats, Floats], Linked]
"""(prior, u = Aᵀλ) to the spectrum, minus its slope in u, and the dual of the distance in each group."""

_MOST_STEPS = 300
_WEAKEST = 1e-11  # of the first strength
_TOLERANCE = 0.005  # of χ²
_SETTLED = 0.01  # the strength moves only once the gradient, squared, is this share of the misfit
_STALLED = 0.7  # χ² has ceased to fall where it loses less than this for each factor e in the strength
_EXHAUSTED = 1e-3  # of χ²: where it loses less than this, a target below it is out of reach


def solve_penalised(link: Link, problem: Problem, start: Floats, stop: Stop) -> tuple[Floats, Bools]:
    """Returns spectra, and which converged. One that did not is the nearest to the target that was met."""
    target, acceptable = stop.targets(problem)
    chi2 = problem.chi2(start)
    converged = chi2 <= target
    if converged.all():
        return start.copy(), converged
    unit = start.sum(axis=1, keepdims=True)
    result, rows = start / unit, np.flatnonzero(~converged)
    matrix, data = whitened(problem.matrix, problem.values / unit, problem.weights * unit, problem.unmixing)
    matrix, data, prior, chi2, goal, acceptable = (
        part[rows] for part in (matrix, data, result, chi2, target, acceptable)
    )
    beyond_reach = chi2 - ((apply(matrix, prior) - data) ** 2).sum(axis=1)  # what a QR step took out
    strength = apply(matrix**2, prior).sum(axis=1)
    weakest, nearest = _WEAKEST * strength, abs(chi2 - goal)
    strength *= np.clip(acceptable / chi2, 1e-6, 1)  # the worse the prior fits, the less it is held to
    duals, identity = np.zeros_like(data), np.eye(data.shape[1])
    pull, (spectrum, slope, distance) = 0 * prior, link(prior, 0 * prior)
    for _ in range(min(stop.max_iterations, _MOST_STEPS)):
        residual = apply(matrix, spectrum) - data
        misfit = np.vecdot(residual, residual) + 1e-30
        chi2, gradient = np.maximum(misfit + beyond_reach, 1e-30), strength[:, None] * duals - residual
        settled, gap = np.vecdot(gradient, gradient) / misfit, abs(chi2 - goal)
        hessian = (matrix * slope[:, None]) @ matrix.mT + strength[:, None, None] * identity
        solved = np.linalg.solve(hessian, np.concatenate([gradient[..., None], duals[..., None]], axis=2))
        newton, along = solved[..., 0], solved[..., 1]
        # d χ² / d ln a, from residual = aλ at the optimum.
        fall = 2 * misfit * (1 - strength * np.vecdot(duals, along) / (np.vecdot(duals, duals) + 1e-300))
        above = (goal < chi2) & (settled < _SETTLED)
        done = (gap <= _TOLERANCE * goal) & (settled < _SETTLED**2) | above & (fall < _STALLED) & (
            chi2 <= acceptable
        )
        better = done | (gap < nearest)
        result[rows[better]], nearest = spectrum[better], np.minimum(gap, nearest)
        exhausted = above & (fall < _EXHAUSTED * chi2) & (strength < 1e5 * weakest) | (strength < weakest)

        change = np.log(np.maximum(goal, 1e-9) / chi2) * chi2 / np.maximum(fall, 1e-9)
        factor = np.exp(np.minimum(np.maximum(change, -1.5), 0.7) * (settled < _SETTLED))
        # The step for the new strength, to first order.
        newton, strength = newton + (strength * (factor - 1))[:, None] * along, strength * factor
        if (over := done | exhausted).any():
            converged[rows] = done
            if over.all():
                break
            rows, matrix, data, prior, duals, pull, distance, newton, strength = (
                part[~over] for part in (rows, matrix, data, prior, duals, pull, distance, newton, strength)
            )
            goal, acceptable, beyond_reach, weakest, nearest = (
                part[~over] for part in (goal, acceptable, beyond_reach, weakest, nearest)
            )
        duals, pull, (spectrum, slope, distance) = _descend(
            partial(link, prior), matrix, data, strength[:, None], _Point(duals, pull, distance), newton
        )
    return result * unit, converged


class _Point(NamedTuple):
    duals: Floats
    pull: Floats
    distance: Floats


def _descend(
    link: Callable[[Floats], Linked], matrix: Floats, data: Floats, strength: Floats, at: _Point, step: Floats
) -> tuple[Floats, Floats, Linked]:
    """Go down `step`, halving it for each measurement until the dual objective falls."""

    def objective(duals: Floats, distance: Floats) -> Floats:
        return distance.sum(axis=1) + np.vecdot(duals, data + 0.5 * strength * duals)

    before, pull_step = objective(at.duals, at.distance), apply(matrix.mT, step)
    before += 1e-13 * abs(before)
    for _ in range(30):
        duals, pull = at.duals - step, at.pull - pull_step
        linked = link(pull)
        worse = objective(duals, linked[2]) > before
        if not worse.any():
            break
        step[worse] /= 2
        pull_step[worse] /= 2
    return duals, pull, linked
