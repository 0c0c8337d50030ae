"""`unsmear.calibrate`."""

from dataclasses import replace

import numpy as np

from unsmear.api.loading import Source, read_response, read_spectra
from unsmear.api.unfolding import DEFAULT_UNCERTAINTY, PerReading, as_readings
from unsmear.core.errors import InputError, require_range
from unsmear.core.readings import Readings
from unsmear.core.response import Response
from unsmear.core.spectra import Spectra
from unsmear.neutron.calibration import Calibration, fit_factor
from unsmear.neutron.unfolding import total_sigma


def calibrate(
    readings: PerReading | Readings | Source,
    response: Source | Response,
    *,
    source: Source | Spectra,
    fluence: float,
    uncertainty: float = DEFAULT_UNCERTAINTY,
    fluence_uncertainty: float = 0.02,
) -> Calibration:
    """The calibration factor, from readings in a known field such as 'cf252' or 'ambe'.

    `fluence` is in 1/cm², or in 1/(cm²·s) where the readings are rates. Subtract room scatter first.
    """
    require_range("the fluence", fluence, 1e-30, 1e30)
    require_range("the relative uncertainty", uncertainty, 0, 1)
    require_range("the fluence's uncertainty", fluence_uncertainty, 0, 1)
    response, field = replace(read_response(response), calibration=None), read_spectra(source)
    readings, _ = as_readings(readings, response, None)
    if len(readings.names) > 1 or len(field) > 1:
        raise InputError("a calibration takes one measurement and one source spectrum. Choose with --select.")
    readings = readings.keep(np.flatnonzero(~np.isnan(readings.values[0])).tolist())
    expected = (
        fluence * response.fold(field.normalised_on(field.grid))[0, response.rows_of(readings.detectors)]
    )
    sigma = total_sigma(readings, uncertainty)[0]
    return fit_factor(readings.detectors, readings.values[0], sigma, expected, fluence_uncertainty)
