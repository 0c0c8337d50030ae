"""The penalised Poisson fit of a spectrum."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from unsmear.common.arrays import Floats
from unsmear.events.algebra import Matrix, dense, inverse, rows_times
from unsmear.events.histogram import blurred, ratio
from unsmear.events.methods.likelihood.penalty import Penalty, Prior
from unsmear.events.methods.likelihood.shape import Evaluated, Shape

_MAX_TURNS = 50
_SETTLED = 0.02  # the χ² of a step that no longer matters


@dataclass(frozen=True, eq=False)
class FitProblem:
    """`counts + shift` is `dispersion` times a Poisson number, with mean `matrix @ spectrum + shift`."""

    matrix: Matrix  # (measured bins, cells)
    counts: Floats
    shift: Floats
    dispersion: Floats

    @cached_property
    def seen(self) -> Floats:
        return np.maximum(self.counts + self.shift, 1e-100)

    def mean(self, spectrum: Floats) -> Floats:
        return self.matrix @ spectrum + self.shift

    def deviance(self, mean: Floats) -> float:
        return float(2 * ((mean - self.seen + self.seen * np.log(self.seen / mean)) / self.dispersion).sum())

    def level(self, shape: Shape) -> float:
        """The logarithm of the multiple of the shape's base that gives as many events."""
        return float(np.log(max(self.counts.sum(), self.shift.sum()) / (self.matrix @ shape.base).sum()))

    def first_guess(self, shape: Shape) -> Floats:
        """Coefficients after a few of D'Agostini's steps."""
        counts, efficiency = np.maximum(self.counts, 0) + 1e-3 * self.shift, self.matrix.sum(axis=0) + 1e-12
        spectrum = flat = shape.base * np.exp(self.level(shape))
        for _ in range(10):
            spectrum = spectrum * (ratio(counts, self.matrix @ spectrum) @ self.matrix + 1e-12) / efficiency
        widths = [float(spline.is_smoothed) for spline in shape.splines]
        found, usual = (
            blurred(((part * efficiency) @ shape.basis)[: np.prod(shape.grid)].reshape(shape.grid), widths)
            for part in (spectrum + 1e-4 * flat, shape.base)
        )
        return shape.level(np.log(found / usual).ravel())


@dataclass(frozen=True, eq=False)
class Fit:
    shape: Shape
    parameters: Floats
    evaluated: Evaluated  # the shape at those
    penalty: Penalty  # with the weights that were found
    covariance: Floats  # of the parameters
    degrees_of_freedom: float
    deviance: float

    @property
    def spectrum(self) -> Floats:
        return self.evaluated.spectrum

    def slopes(self) -> Matrix:
        """The spectrum's derivatives, shaped (cells, parameters)."""
        return self.shape.slopes(self.evaluated)


def fit_smooth(
    problem: FitProblem,
    shape: Shape,
    prior: Prior,
    start: Floats | None = None,
    turns: int = _MAX_TURNS,
    like: Fit | None = None,
) -> Fit:
    """Fisher scoring, in turns with the penalty's weights. Those may start `like` another fit's."""
    parameters = problem.first_guess(shape) if start is None else start
    penalty = Penalty(shape, prior, parameters, problem.level(shape), like.penalty if like else None)
    here = shape.at(parameters)
    mean = problem.mean(here.spectrum)
    deviance = problem.deviance(mean)
    for turn in range(turns + 1):
        sigma = np.sqrt(mean * problem.dispersion)
        slopes = rows_times(problem.matrix @ shape.slopes(here), 1 / sigma)
        information = dense(slopes.T @ slopes)
        covariance = inverse(information + penalty.hessian)
        step = covariance @ (((problem.seen - mean) / sigma) @ slopes - penalty.gradient(parameters))
        # It ends before the step, so that the covariance belongs to the parameters.
        if turn == turns or (turn > (1 if like else 6) and step @ information @ step < _SETTLED):
            break
        before = deviance + penalty.value(parameters)
        for _ in range(20):
            there = shape.at(parameters + step)
            moved = problem.mean(there.spectrum)
            if (after := problem.deviance(moved)) + penalty.value(parameters + step) <= before:
                parameters, here, mean, deviance = parameters + step, there, moved, after
                break
            step = step / 2
        if (like or turn >= 2) and turn < turns - 1:
            penalty.adapt(parameters, covariance)
    return Fit(
        shape, parameters, here, penalty, covariance, float(np.vdot(covariance, information)), deviance
    )
