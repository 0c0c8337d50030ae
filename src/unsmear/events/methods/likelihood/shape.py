"""The family of spectra that is fitted: the exponential of a spline, with any number of lines and steps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from unsmear.common.arrays import Bools, Floats
from unsmear.common.statistics import normal_cdf
from unsmear.events.algebra import Matrix, rows_times, tensor_product, with_columns
from unsmear.events.histogram import centres

_NARROWEST = 0.3  # of a cell: the least σ of a line or a step
_MAX_LOG = 50


class Feature(Enum):
    """A line is added to the continuum, and its size is ln area. A step multiplies the continuum by an error
    function, and its size is the logarithm of the ratio above to below."""

    GAUSSIAN = auto()
    RESONANCE = auto()  # Breit and Wigner's line
    STEP = auto()


@dataclass(frozen=True, eq=False)
class Spline:
    """Along one axis, on the scale that is smoothed along."""

    edges: Floats  # of the cells
    places: Floats  # of the coefficients
    basis: Floats  # (cells, coefficients)
    is_smoothed: bool = True

    @classmethod
    def of(cls, edges: Floats, knots: Floats) -> "Spline":
        """Quadratic B-splines; or a coefficient for each cell, if the knots are as close as the edges."""
        if len(knots) >= len(edges):
            return cls.free(edges)
        knots = np.pad(knots, 2, "reflect", reflect_type="odd")
        at = np.clip(centres(edges), knots[2], np.nextafter(knots[-3], -np.inf))[:, None]
        basis = 1.0 * ((at >= knots[:-1]) & (at < knots[1:]))
        for degree in (1, 2):  # the recursion of Cox and de Boor
            rising = (at - knots[:-degree]) / (knots[degree:] - knots[:-degree])
            basis = (rising * basis)[:, :-1] + ((1 - rising) * basis)[:, 1:]
        return cls(edges, centres(knots)[1:-1], basis)

    @classmethod
    def free(cls, edges: Floats, *, is_smoothed: bool = True) -> "Spline":
        return cls(edges, centres(edges), np.eye(len(edges) - 1), is_smoothed)


@dataclass(frozen=True, eq=False)
class Region:
    """Cells with a level of their own."""

    cells: Bools
    jump: float  # σ of its logarithm
    may_be_held: bool = True


class Evaluated(NamedTuple):
    """A shape at some parameters."""

    spectrum: Floats
    continuum: Floats
    by_feature: list[Floats]  # the derivatives by each feature's parameters


@dataclass(frozen=True, eq=False)
class Shape:
    """Its parameters are the splines' coefficients, a level for each region, and then size, place and ln σ
    of each feature."""

    splines: tuple[Spline, ...]
    base: Floats  # the spectrum where all parameters are 0
    regions: tuple[Region, ...] = ()
    features: tuple[Feature, ...] = ()

    @classmethod
    def along(cls, spline: Spline) -> "Shape":
        return cls((spline,), np.diff(spline.edges))

    @cached_property
    def basis(self) -> Matrix:
        smooth = tensor_product([spline.basis for spline in self.splines])
        return with_columns(smooth, [region.cells for region in self.regions])

    @cached_property
    def grid(self) -> tuple[int, ...]:
        """The number of coefficients along each axis."""
        return tuple(len(spline.places) for spline in self.splines)

    @cached_property
    def size(self) -> int:
        """The number of parameters before the features'."""
        return int(np.prod(self.grid)) + len(self.regions)

    @cached_property
    def is_line(self) -> Bools:
        return np.array([feature is not Feature.STEP for feature in self.features], bool)

    def level(self, logarithm: Floats | float) -> Floats:
        """The parameters that give this ratio to `base` at the coefficients' places."""
        return np.append(logarithm * np.ones(self.size - len(self.regions)), np.zeros(len(self.regions)))

    def having(self, features: Sequence[Feature]) -> Self:
        return replace(self, features=tuple(features))

    def of_features(self, parameters: Floats) -> Floats:
        """Size, place and ln σ, each with a value for every feature."""
        return parameters[self.size :].reshape(-1, 3).T

    def feature_sigmas(self, start: Floats) -> Floats:
        """How far the features' parameters may stray from where they start, if the data do not say."""
        narrowest = np.diff(self.splines[0].edges).min()
        return np.ravel([(5, 3 * width + narrowest, 1.5) for width in np.exp(self.of_features(start)[2])])

    def slopes(self, at: Evaluated) -> Matrix:
        """The spectrum's derivatives, shaped (cells, parameters)."""
        return with_columns(rows_times(self.basis, at.continuum), at.by_feature)

    def continuum(self, parameters: Floats) -> Floats:
        """The spectrum without its features."""
        return self.base * _exp(self.basis @ parameters[: self.size])

    def at(self, parameters: Floats) -> Evaluated:
        continuum = self.continuum(parameters)
        if not self.features:
            return Evaluated(continuum, continuum, [])
        edges = self.splines[0].edges
        widths, lines, derivatives = edges[1:] - edges[:-1], np.zeros(len(continuum)), []
        for feature, size, place, log_sigma in zip(self.features, *self.of_features(parameters), strict=True):
            free, least = _exp(log_sigma), _NARROWEST * np.interp(place, edges[1:], widths)
            sigma = np.hypot(free, least)
            z = ((centres(edges) if feature is Feature.STEP else edges) - place) / sigma
            if feature is Feature.RESONANCE:
                below, density = np.arctan(z) / np.pi, 1 / (np.pi * (1 + z**2))
            else:
                below, density = normal_cdf(z), np.exp(-0.5 * np.minimum(z**2, 400)) / np.sqrt(2 * np.pi)
            rise = np.array([below, -density / sigma, -z * density * (free / sigma) ** 2])
            if feature is Feature.STEP:
                after, before = _exp(size / 2), _exp(-size / 2)
                factor = after * rise[0] + before * normal_cdf(-z)
                derivatives.append(
                    np.array([after * rise[0] - factor / 2, *(after - before) * rise[1:]]) / factor
                )
                continuum = continuum * factor
            else:
                derivatives.append(_exp(size) * (rise[:, 1:] - rise[:, :-1]) * (self.base / widths))
                lines += derivatives[-1][0]
        by_feature = [
            (part if is_line else part * continuum).T
            for is_line, part in zip(self.is_line, derivatives, strict=True)
        ]
        return Evaluated(continuum + lines, continuum, by_feature)


def _exp(values: Floats) -> Floats:
    return np.exp(np.minimum(np.maximum(values, -_MAX_LOG), _MAX_LOG))
