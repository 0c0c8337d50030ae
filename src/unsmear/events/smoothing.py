"""The Poisson fit of a spectrum, with a penalty on the roughness of its logarithm whose weight follows the data.

Each place has its own weight, re-estimated in turns as local degrees of freedom over local squared
differences: Schall's (1991) update for the marginal likelihood, taken within a window.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from unsmear.classical.mlem import mlem_step
from unsmear.core.arrays import Floats
from unsmear.events.histogram import window
from unsmear.events.shape import Shape

_MAX_TURNS = 50
_FIRST_WEIGHT = 10.0
_SETTLED = 1e-2  # the χ² of a step that no longer matters
_JUMP = 3  # σ of the logarithm's jump into a region with a level of its own
_VAGUE = 30  # the σ that holds a logarithm where nothing else does


@dataclass(frozen=True, eq=False)
class Problem:
    """`counts + shift` is `dispersion` times a Poisson number, with mean `matrix @ spectrum + shift`."""

    matrix: Floats  # (measured bins, cells)
    counts: Floats
    shift: Floats
    dispersion: Floats

    @cached_property
    def seen(self) -> Floats:
        return np.maximum(self.counts + self.shift, 1e-100)

    def mean(self, spectrum: Floats) -> Floats:
        return self.matrix @ spectrum + self.shift

    def deviance(self, spectrum: Floats) -> float:
        mean = self.mean(spectrum)
        return float(2 * ((mean - self.seen + self.seen * np.log(self.seen / mean)) / self.dispersion).sum())

    def first_guess(self, shape: Shape) -> Floats:
        """Coefficients after a few of D'Agostini's steps."""
        counts = np.maximum(self.counts, 0) + 1e-3 * self.shift
        spectrum = flat = shape.widths * counts.sum() / (self.matrix @ shape.widths).sum()
        for _ in range(10):
            spectrum = mlem_step(spectrum, self.matrix, counts)
        pooling = window(len(shape.knots), 1) @ (
            shape.basis.T[: len(shape.knots)] * (self.matrix.sum(axis=0) + 1e-12)
        )
        return shape.level(np.log(pooling @ (spectrum + 1e-4 * flat) / (pooling @ shape.widths)))


@dataclass(frozen=True)
class Prior:
    """Differences of this order are penalised, with weights that vary over `reach` knots."""

    order: int
    reach: float
    least_weight: float = 0.1
    strength: float = 1.0
    tie: float = 0.0  # one over the σ by which the lines' ln σ may differ


@dataclass(frozen=True, eq=False)
class Fit:
    shape: Shape
    parameters: Floats
    covariance: Floats  # of the parameters, at the weights that were found
    degrees_of_freedom: float
    deviance: float

    @cached_property
    def spectrum(self) -> Floats:
        return self.shape.spectrum(self.parameters)


def fit_smooth(
    problem: Problem, shape: Shape, prior: Prior, start: Floats | None = None, turns: int = _MAX_TURNS
) -> Fit:
    """Fisher scoring. A vague Gaussian about the start keeps what the data do not fix from running away."""
    parameters = problem.first_guess(shape) if start is None else start
    knots = len(shape.knots)
    differences = np.pad(_differences(shape.knots, prior.order), ((0, 0), (0, len(parameters) - knots)))
    nearby, weights = (
        window(len(differences), prior.reach),
        np.full(len(differences), max(_FIRST_WEIGHT, prior.least_weight)),
    )
    anchor = parameters.copy()
    total = max(problem.counts.sum(), problem.shift.sum())
    anchor[: shape.size] = shape.level(np.log(total / (problem.matrix @ shape.widths).sum()))
    scales = [
        (5, 3 * np.exp(log_sigma) + shape.widths.min(), 1.5) for log_sigma in shape.features(parameters)[2]
    ]
    hold = np.concatenate([np.full(knots, _VAGUE), np.full(shape.size - knots, _JUMP), *scales]) ** -2.0
    widths = shape.size + 3 * np.flatnonzero(shape.is_line) + 2
    ties = np.zeros((len(widths), len(parameters)))
    ties[:, widths] = prior.tie * (np.eye(len(widths)) - 1 / max(len(widths), 1))

    def cost(values: Floats) -> float:
        roughness = (
            weights @ (differences @ values) ** 2
            + hold @ (values - anchor) ** 2
            + ((ties @ values) ** 2).sum()
        )
        return problem.deviance(shape.spectrum(values)) + roughness

    for turn in range(turns):
        mean = problem.mean(shape.spectrum(parameters))
        slopes, precision = problem.matrix @ shape.slopes(parameters), 1 / (mean * problem.dispersion)
        information, penalty = (
            (slopes.T * precision) @ slopes,
            (differences.T * weights) @ differences + ties.T @ ties,
        )
        covariance = _inverse(information + penalty + np.diag(hold))
        pull = (
            slopes.T @ ((problem.seen - mean) * precision)
            - penalty @ parameters
            - hold * (parameters - anchor)
        )
        step, before = covariance @ pull, cost(parameters)
        for _ in range(20):
            if cost(parameters + step) <= before:
                parameters = parameters + step
                break
            step = step / 2
        if turn > 6 and step @ information @ step < _SETTLED:
            break
        if turn >= 2:
            freedom = np.maximum(1 - weights * ((differences @ covariance) * differences).sum(axis=1), 1e-9)
            wanted = prior.strength * (nearby @ freedom) / (nearby @ (differences @ parameters) ** 2 + 1e-30)
            weights = np.clip(np.clip(wanted, weights / 10, weights * 10), prior.least_weight, 1e9)
    freedom = float((covariance * information).sum())
    return Fit(shape, parameters, covariance, freedom, problem.deviance(shape.spectrum(parameters)))


def _inverse(matrix: Floats) -> Floats:
    """Of a positive matrix whose scales lie far apart."""
    scales = np.outer(*[np.sqrt(np.diag(matrix))] * 2)
    return np.linalg.inv(matrix / scales + 1e-13 * np.eye(len(matrix))) / scales


def _differences(knots: Floats, order: int) -> Floats:
    """Divided differences, scaled to be the plain ones where the knots are even."""
    rows = np.eye(len(knots))
    for level in range(1, order + 1):
        spacing = (knots[level:] - knots[:-level]) / level
        rows = np.diff(rows, axis=0) / spacing[:, None]
    return rows * spacing[:, None] ** order
