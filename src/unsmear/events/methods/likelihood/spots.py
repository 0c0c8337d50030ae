"""Gaussian spots on a stiff continuum: what lines are to a single axis."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from unsmear.common.arrays import Floats
from unsmear.events.histogram import blurred, centres
from unsmear.events.methods.likelihood.features import criterion
from unsmear.events.methods.likelihood.penalty import EVERYWHERE, Prior
from unsmear.events.methods.likelihood.shape import Evaluated, Feature, Shape, Spline
from unsmear.events.methods.likelihood.smoothing import Fit, FitProblem, fit_smooth

_MOST_SPOTS = 5
_KNOTS = 4  # of the continuum, along each axis
_TURNS = 25
_SIGNIFICANT = 5  # σ of the events under a peak, by which it must stand above its surroundings


@dataclass(frozen=True, eq=False)
class Spotted(Shape):
    """A spot's parameters are ln of its height, its middle, and the upper triangle of the matrix that turns
    a step from there into σ. Each axis runs from 0 to 1."""

    @cached_property
    def places(self) -> Floats:
        """Of the cells, shaped (cells, axes)."""
        along = [(centres(each.edges) - each.edges[0]) / np.ptp(each.edges) for each in self.splines]
        return np.stack(np.meshgrid(*along, indexing="ij"), -1).reshape(-1, len(along))

    @cached_property
    def is_line(self) -> np.ndarray:
        return np.zeros(0, bool)

    def feature_sigmas(self, start: Floats) -> Floats:
        axes = len(self.splines)
        return np.tile([5, *[0.3] * axes, *[30] * (axes * (axes + 1) // 2)], len(self.features))

    def at(self, parameters: Floats) -> Evaluated:
        continuum = self.continuum(parameters)
        axes, spectrum, slopes = len(self.splines), continuum, []
        rows, columns = np.triu_indices(axes)
        for height, *rest in parameters[self.size :].reshape(len(self.features), -1).tolist():
            matrix = np.zeros((axes, axes))
            matrix[rows, columns] = rest[axes:]
            steps = self.places - rest[:axes]
            sigmas = steps @ matrix.T
            spot = self.base * np.exp(np.clip(height - 0.5 * (sigmas**2).sum(axis=1), -100, 50))
            by_log = [np.ones(len(spot)), sigmas @ matrix, -sigmas[:, rows] * steps[:, columns]]
            spectrum = spectrum + spot
            slopes.append(spot[:, None] * np.column_stack(by_log))
        return Evaluated(spectrum, continuum, slopes)


def fit_spots(problem: FitProblem, free: Fit, strength: float) -> list[Fit]:
    """With a spot at the free fit's highest peak, then also at the next, while that does better."""
    plain, prior = free.shape, Prior(3, EVERYWHERE, least_weight=3, strength=strength)
    splines = tuple(
        Spline.of(each.edges, np.linspace(each.edges[0], each.edges[-1], _KNOTS)) for each in plain.splines
    )
    shape, fits = Spotted(splines, plain.base, plain.regions), []
    density = free.spectrum / plain.base
    peaks = _peaks(free, shape, float(np.median(problem.dispersion)))
    for count in dict.fromkeys([len(peaks), len(peaks) - 1]):
        if count > 0:
            start = np.append(
                shape.level(np.log(np.quantile(density, 0.3) + 1e-3 * density.max())), peaks[:count]
            )
            fits.append(fit_smooth(problem, shape.having([Feature.GAUSSIAN] * count), prior, start, _TURNS))
            if criterion(fits[-1]) < criterion(free):
                break
    return fits


def _peaks(free: Fit, shape: Spotted, unit: float) -> list[list[float]]:
    """Starting values for the maxima that do not lie on the border, the most telling first."""
    grid = tuple(len(each.edges) - 1 for each in shape.splines)
    density = blurred((free.spectrum / shape.base).reshape(grid), 0.7)
    is_peak = np.pad(np.ones(np.maximum(np.subtract(grid, 2), 0), bool), 1)
    if is_peak.shape != grid:
        return []
    for step in product((-1, 0, 1), repeat=len(grid)):
        is_peak &= density >= np.roll(density, step, range(len(grid)))
    found = []
    for peak in np.argwhere(is_peak):
        widths, floors = [], []
        for axis, at in enumerate(peak):
            line = density[(*peak[:axis], slice(None), *peak[axis + 1 :])]
            sides = [
                side[: np.argmax(np.append(np.diff(side) > 0, True)) + 1]
                for side in (line[at::-1], line[at:])
            ]
            floors.append(max(side[-1] for side in sides))
            widths.append((sum((side > (line[at] + floors[-1]) / 2).sum() for side in sides) - 1) / 2.355)
        height, cell = density[tuple(peak)] - max(floors), np.ravel_multi_index(peak, grid)
        size = shape.base[cell] * np.prod(2.5 * np.array(widths))
        telling = height * size / np.sqrt(unit * density[tuple(peak)] * size + 1e-300) if height > 0 else 0
        if telling > _SIGNIFICANT:
            matrix = np.diag(np.divide(grid, widths))[np.triu_indices(len(grid))]
            found.append((telling, [np.log(height), *shape.places[cell], *matrix]))
    return [start for _, start in sorted(found, reverse=True)[:_MOST_SPOTS]]
