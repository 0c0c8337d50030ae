"""The uncertainties that readings are unfolded with."""

from dataclasses import dataclass, replace

import numpy as np

from unsmear.common.arrays import Bools, Floats
from unsmear.common.errors import InputError, require_range
from unsmear.neutron.covariance import Covariance
from unsmear.neutron.readings import Readings
from unsmear.neutron.response import Response

LEAST_RELATIVE_SIGMA = 1e-3  # no response is known better, and the network is not trained for less
_CALIBRATED = 0.03  # the common uncertainty, unless it is stated
_UNCALIBRATED = 0.15  # an assumption: how far counters of one type differ
_LEAST_SIGMA = 1e-7  # of the fluence that the readings imply: double precision can weigh no finer
_FLUENCE_RANGE = (1e-60, 1e60)  # its square must not overflow
_LEAST_EIGENVALUE = 1e-6  # of a correlation matrix, so that it can be inverted


@dataclass(frozen=True, eq=False)
class ReadingErrors:
    """`common` is relative and shared by all readings: it widens the intervals, and stays out of χ²."""

    sigma: Floats  # (measurements, detectors); NaN where nothing was measured
    common: float
    correlation: Floats | None = None  # (measurements, detectors, detectors)
    notes: tuple[str, ...] = ()

    def told(self, given: Covariance, readings: Readings) -> "ReadingErrors":
        """With the user's covariance added, or the user's correlation."""
        matrix = given.of_detectors(readings.detectors)
        if given.kind == "relative covariance":
            return self.with_covariance(matrix * readings.values[:, None] * readings.values[..., None])
        if given.kind == "covariance" and readings.per:
            raise given.error(
                f"the readings are turned into 1/{readings.per}, so the unit of an absolute covariance is "
                "unclear. Give a relative covariance or a correlation."
            )
        each = np.broadcast_to(matrix, (len(self.sigma), *matrix.shape))
        if given.kind == "covariance":
            return self.with_covariance(each)
        if self.correlation is not None:
            raise given.error("the calibration correlates the readings already. Give a relative covariance.")
        return replace(self, correlation=each)

    def with_covariance(self, added: Floats) -> "ReadingErrors":
        """With a further error, whose covariance is shaped like `correlation`."""
        sigma = np.nan_to_num(self.sigma, nan=1.0)
        own = np.eye(sigma.shape[1]) if self.correlation is None else self.correlation
        total = own * sigma[:, None] * sigma[..., None] + np.nan_to_num(added)
        sigma = np.sqrt(total.diagonal(axis1=1, axis2=2))
        correlation = total / sigma[:, None] / sigma[..., None]
        return replace(self, sigma=np.where(np.isnan(self.sigma), np.nan, sigma), correlation=correlation)

    def of(self, rows: slice | list[int]) -> "ReadingErrors":
        """Of some measurements."""
        correlation = None if self.correlation is None else self.correlation[rows]
        return ReadingErrors(self.sigma[rows], self.common, correlation, self.notes)

    def unmixing(self) -> Floats | None:
        """For each measurement, the matrix that makes residuals in σ independent; None if they are."""
        return None if self.correlation is None else unmixing_of(self.correlation, ~np.isnan(self.sigma))


def unmixing_of(correlation: Floats, measured: Bools) -> Floats:
    """The symmetric inverse root, which keeps each residual nearest to its own reading."""
    both = measured[:, None] & measured[..., None]
    variances, vectors = np.linalg.eigh(np.where(both, correlation, np.eye(measured.shape[1])))
    return np.where(
        both, vectors / np.sqrt(np.maximum(variances, _LEAST_EIGENVALUE))[:, None] @ vectors.mT, 0
    )


def errors_of(
    readings: Readings, response: Response, relative: Floats, calibration: float | None, common: float | None
) -> ReadingErrors:
    """From what the file states, each reading's `relative` error, and what is known of the calibration."""
    for extreme in (relative.min(), relative.max()):
        require_range("--uncertainty", extreme, 0, 1)
    rows = response.rows_of(readings.detectors)
    sigma = _within_precision(readings, total_sigma(readings, relative), response.peaks_cm2[rows])
    stated, of_factors = response.calibration_uncertainty, None
    if response.calibration_covariance is not None:
        stated, of_factors = _split_common(response.calibration_covariance[np.ix_(rows, rows)])
    common, notes = stated if common is None else common, []
    if common is None and response.built_in and calibration is None:
        common = _UNCALIBRATED
        notes.append(f"Without a calibration, the counter is assumed to be within {common:.0%} (1σ).")
    errors = ReadingErrors(sigma, _CALIBRATED if common is None else common, notes=tuple(notes))
    require_range("--calibration-uncertainty", errors.common, 0, 1)
    if of_factors is None:
        return errors
    return errors.with_covariance(of_factors * readings.values[:, None] * readings.values[..., None])


def _split_common(relative_covariance: Floats) -> tuple[float, Floats]:
    """The largest relative error that all detectors share, and the covariance that is left."""
    ridge = 1e-9 * np.trace(relative_covariance) + 1e-30
    size = len(relative_covariance)
    variance = 1 / np.linalg.solve(relative_covariance + ridge * np.eye(size), np.ones(size)).sum()
    return float(np.sqrt(variance)), relative_covariance - variance


def total_sigma(readings: Readings, uncertainty: Floats | float) -> Floats:
    """The stated σ and the relative `uncertainty` in quadrature; NaN where nothing was measured."""
    values, size = readings.values, abs(readings.values)
    sigma = np.hypot(readings.sigma, uncertainty * size)
    if np.minimum(values, sigma).min() > 0:
        return np.maximum(sigma, LEAST_RELATIVE_SIGMA * size)
    for row in np.flatnonzero(np.isnan(values).all(axis=1))[:1]:
        raise InputError(f"{readings.place(row)}: nothing was measured, so there is no spectrum. Remove it.")
    if not (sigma > 0).any() and not (size > 0).any():
        raise InputError(
            f"{readings.place(0)}: all readings are zero, and nothing says how small a one could show. "
            "For an upper limit, give them as counts or with their sigma."
        )
    for row, column in np.argwhere((values < 0) & (readings.sigma == 0))[:1]:
        raise InputError(
            f"{readings.place(row, column)}: the reading is {values[row, column]:g}. One below background "
            "needs its own uncertainty: give sigma, or the counts and the background."
        )
    # A relative error says nothing about a zero: take it as no better known than the smallest other reading.
    smallest = np.where(size > 0, sigma, np.inf).min(axis=1, keepdims=True)
    # Beside nothing but zeros, it is at most the least that the instrument showed in any measurement.
    least_shown = np.where(size > 0, size, np.where(sigma > 0, sigma, np.inf)).min()
    sigma = np.where((size == 0) & (sigma == 0), np.where(np.isinf(smallest), least_shown, smallest), sigma)
    for row, column in np.argwhere(sigma == 0)[:1]:
        raise InputError(
            f"{readings.place(row, column)} has no uncertainty. Give sigma, or an --uncertainty above 0."
        )
    return np.maximum(sigma, LEAST_RELATIVE_SIGMA * size)


def _within_precision(readings: Readings, sigma: Floats, peaks_cm2: Floats) -> Floats:
    """No σ so far below the other readings that the arithmetic fails. `peaks_cm2` is each detector's best."""
    size = np.fmax(abs(readings.values), sigma)
    with np.errstate(over="ignore"):
        fluence = np.fmax.reduce(size / np.where(peaks_cm2 > 0, peaks_cm2, np.nan), axis=1, keepdims=True)
    if fluence.min() < _FLUENCE_RANGE[0] or fluence.max() > _FLUENCE_RANGE[1]:
        row = int(abs(np.log(fluence + 1e-300)).argmax())
        raise InputError(
            f"{readings.place(row)}: the readings imply a fluence of {fluence[row, 0]:.0e} per cm², which no "
            "field has. Check them, and the response's unit."
        )
    return np.maximum(sigma, _LEAST_SIGMA * np.fmax(fluence, 0) * peaks_cm2)
