"""Fitting the nuisance parameters together with the spectrum.

For this the spectrum is left all but free. Otherwise its assumed smoothness, and not the data, would fix a
parameter that another spectrum can make up for, such as an energy scale.
"""

from collections.abc import Callable

import numpy as np

from unsmear.common.arrays import Floats
from unsmear.events.algebra import Matrix, dense, inverse, rows_times
from unsmear.events.histogram import Histogram
from unsmear.events.methods.likelihood.penalty import Penalty, Prior
from unsmear.events.methods.likelihood.smoothing import Fit, FitProblem
from unsmear.events.systematics import Profile, Systematics

_LOOSE = Prior(2, 0)  # at its first weights, which let ln of the spectrum bend by 0.3 at each knot
_SUPPLE = Prior(2, 0, least_weight=100)  # follows a parameter's effect, but not the noise that is left in it
_ROUNDS = 8
_MOVED = 16  # the χ² of a step
_SETTLED = 0.05  # the χ² of a step that no longer matters


def profiled(
    measured: Histogram,
    systematics: Systematics,
    members: Matrix,
    pilot: Callable[[Histogram], tuple[FitProblem, Fit]],
) -> Profile:
    """Gauss and Newton's steps. `pilot` fits a spectrum to a signal."""
    values: Floats = np.zeros(systematics.size)
    problem, fit = pilot(systematics.signal(measured, values, []))
    changes = systematics.changes(fit.spectrum)
    for turn in range(_ROUNDS):
        mean = problem.mean(fit.spectrum)
        sigma = np.sqrt(mean * problem.dispersion)
        by_parameter = fit.slopes()
        by_spectrum = rows_times(problem.matrix @ by_parameter, 1 / sigma)
        by_value = systematics.slopes(values, changes, mean - problem.shift) / sigma[:, None]
        hessian = Penalty(fit.shape, _LOOSE, fit.parameters, 0).hessian
        made_up = inverse(dense(by_spectrum.T @ by_spectrum) + hessian) @ (by_spectrum.T @ by_value)
        left = by_value - by_spectrum @ made_up  # what no change of the spectrum does as well
        information = by_value.T @ left + np.eye(len(values))
        covariance = inverse(information)
        moved = systematics.allowed(
            values + covariance @ ((problem.counts + problem.shift - mean) / sigma @ left - values)
        )
        step, values = moved - values, moved
        if step @ information @ step < _SETTLED:
            break
        problem, fit = pilot(systematics.signal(measured, values, changes))
        if turn < 2 and step @ information @ step > _MOVED:  # the first spectrum made up for the misfit
            changes = systematics.changes(fit.spectrum)
    hessian = Penalty(fit.shape, _SUPPLE, fit.parameters, 0).hessian
    made_up = inverse(dense(by_spectrum.T @ by_spectrum) + hessian) @ (by_spectrum.T @ by_value)
    effects = -members @ (by_parameter @ made_up)
    return Profile(values, covariance, covariance @ (left.T / sigma), changes, effects)
