"""How much more or less sensitive a laboratory's counter is than its response says."""

from dataclasses import dataclass

import numpy as np

from unsmear.core.arrays import Floats
from unsmear.core.errors import InputError
from unsmear.neutron.diagnostics import ALARM_LEVEL, p_value

_STRAY_SHARE = 0.005  # of the highest reading: scattered neutrons swamp what a bare counter should read


@dataclass(frozen=True, eq=False)
class Calibration:
    """`factor` and `uncertainty` are what `unfold` takes as calibration and calibration_uncertainty."""

    factor: float
    uncertainty: float  # relative
    detectors: tuple[str, ...]
    ratios: Floats  # measured over expected
    ratio_sigma: Floats
    chi2: float
    p_value: float

    @property
    def consistent(self) -> bool:
        """Whether one factor serves all detectors."""
        return self.p_value >= ALARM_LEVEL


def fit_factor(
    detectors: tuple[str, ...], values: Floats, sigma: Floats, expected: Floats, fluence_uncertainty: float
) -> Calibration:
    """The weighted mean of the ratios; its error grows by the Birge ratio where they scatter."""
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = values / expected
        ratio_sigma = np.hypot(sigma, _STRAY_SHARE * values.max()) / expected
    used = expected > 0
    weights = ratio_sigma[used] ** -2
    factor = float(weights @ ratios[used] / weights.sum()) if used.any() else 0.0
    if not factor > 0:
        raise InputError("these readings show no signal from the source. Check them and the background.")
    chi2, dof = float(weights @ (ratios[used] - factor) ** 2), max(int(used.sum()) - 1, 1)
    spread = np.sqrt(max(chi2 / dof, 1) / weights.sum()) / factor
    uncertainty = float(np.hypot(spread, fluence_uncertainty))
    return Calibration(factor, uncertainty, detectors, ratios, ratio_sigma, chi2, float(p_value(chi2, dof)))
