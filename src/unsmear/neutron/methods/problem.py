"""What a method is given and what it gives back, for a chunk of measurements."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from unsmear.common.arrays import Array, Bools, Floats, Ints, Namespace
from unsmear.common.flags import Flag
from unsmear.neutron.grid import EnergyGrid
from unsmear.neutron.methods.gaussian import apply
from unsmear.neutron.reading_errors import unmixing_of
from unsmear.neutron.response import Response
from unsmear.neutron.sources import Source

QUANTILES = (0.025, 0.16, 0.84, 0.975)
NORMAL_QUANTILES = (-1.96, -0.9945, 0.9945, 1.96)


@dataclass(frozen=True, eq=False)
class Sums:
    """Sums over a spectrum: `curves @ spectrum`, some divided by another of them."""

    curves: Floats  # (quantities, groups)
    denominators: Ints  # (quantities,): a row of `curves`, or -1 for none
    names: tuple[str, ...] = ()

    def row(self, name: str) -> int:
        return self.names.index(name)

    def with_curves(self, curves: Floats) -> "Sums":
        return Sums(curves, self.denominators, self.names)

    def evaluate(self, xp: Namespace, spectrum: Array) -> Array:
        """Shaped (measurements, quantities)."""
        sums = spectrum @ self.curves.T
        return sums / self.divisors(xp, sums)

    def gradients(self, xp: Namespace, spectrum: Array) -> Array:
        """How each quantity moves with each group, shaped (measurements, quantities, groups)."""
        sums = spectrum @ self.curves.T
        divisors = self.divisors(xp, sums)
        ratios = (sums / divisors * self.are_ratios)[..., None]
        return (self.curves - ratios * self.curves.take(self.denominators, axis=0)) / divisors[..., None]

    def divisors(self, xp: Namespace, sums: Array) -> Array:
        """What each curve's sum is divided by: another of them, or 1."""
        divisors = sums.take(self.denominators, axis=1) * self.are_ratios
        return xp.where(divisors > 0, divisors, 1.0)

    @cached_property
    def are_ratios(self) -> Floats:
        """1 for each quantity that has a denominator, else 0."""
        return 1.0 * (self.denominators >= 0)


@dataclass(frozen=True, eq=False)
class Problem:
    """Readings to unfold. A detector that was not measured has value and weight zero."""

    grid: EnergyGrid
    matrix: Floats  # (detectors, groups), calibrated
    values: Floats  # (measurements, detectors)
    weights: Floats  # (measurements, detectors): 1/σ
    detectors: tuple[str, ...]  # as the response spells them
    sums: Sums
    wants_covariance: bool = False
    unmixing: Floats | None = None  # (measurements, detectors, detectors), where errors are correlated
    source: Source | None = None
    table_top_mev: float = np.inf  # above it, `matrix` is a guess

    @cached_property
    def detectors_read(self) -> Ints:
        """How many each measurement has."""
        return (self.weights > 0).sum(axis=1)

    @cached_property
    def correlation(self) -> Floats | None:
        """Of the readings' errors, shaped like `unmixing`."""
        return (
            None if self.unmixing is None else np.linalg.pinv(self.unmixing @ self.unmixing, hermitian=True)
        )

    def chi2(self, spectrum: Floats) -> Floats:
        """Of each measurement, with the correlation of its errors."""
        residuals = (self.values - spectrum @ self.matrix.T) * self.weights
        independent = residuals if self.unmixing is None else apply(self.unmixing, residuals)
        return np.vecdot(independent, independent)

    def whitened_row(self, row: int, used: Ints) -> tuple[Floats, Floats]:
        """The matrix and the readings of one measurement's `used` detectors, with independent errors of 1."""
        weights = self.weights[row, used]
        matrix, data = self.matrix[used] * weights[:, None], self.values[row, used] * weights
        if self.correlation is None:
            return matrix, data
        correlation = self.correlation[row]
        unmixing = unmixing_of(correlation[np.ix_(used, used)][None], np.ones((1, len(used)), bool))[0]
        return unmixing @ matrix, unmixing @ data


@dataclass(frozen=True, eq=False)
class Solution:
    """Offsets lead from a value to its `QUANTILES`, without the calibration's share; NaN where unknown."""

    spectrum: Floats  # (measurements, groups), not negative
    spectrum_offsets: Floats  # (measurements, groups, 4)
    quantity_offsets: Floats  # (measurements, quantities, 4)
    noise_share: Floats  # (measurements, quantities): of the variance, what the readings' errors cause
    dof: Floats  # (measurements,): the degrees of freedom left to χ²
    raised: Mapping[Flag, Bools] = field(default_factory=dict)  # by the method, for these measurements
    covariance: Floats | None = None  # (measurements, groups, groups), where wanted
    closer: Floats | None = None  # spectra that may fit better, where the method has them at no cost


class Method(Hashable, Protocol):
    """A way to unfold readings."""

    @property
    def name(self) -> str: ...

    @property
    def settings(self) -> Mapping[str, Any]:
        """What a run's record shows of it."""

    @property
    def rescued(self) -> bool:
        """Whether it is the any-instrument network, or builds on it.

        Such a result allows for neutrons that the detectors do not see, and is moved until it fits rather
        than failed.
        """

    def grid_for(self, response: Response) -> EnergyGrid:
        """The groups of its results, before any cut. It may refuse the response with an `InputError`."""

    def solve(self, problem: Problem) -> Solution: ...
