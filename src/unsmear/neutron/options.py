"""What a user says of an unfolding, beyond the readings and the response."""

from dataclasses import dataclass, fields

import numpy as np

from unsmear.common.errors import InputError, require_range
from unsmear.common.io import FilePath
from unsmear.common.learning.model_file import ModelFile
from unsmear.neutron.covariance import Covariance
from unsmear.neutron.grid import SAME_EDGE, EnergyGrid
from unsmear.neutron.quantities import Quantity
from unsmear.neutron.sources import Source
from unsmear.neutron.spectra import Spectra

DEFAULT_UNCERTAINTY = 0.03


@dataclass(frozen=True)
class Scope:
    """What holds for every method: the counter's factor, the energies, and the quantities to report."""

    quantities: tuple[Quantity, ...]
    calibration: float | None = None
    min_energy_mev: float | None = None
    max_energy_mev: float | None = None
    source: Source | None = None

    def __post_init__(self) -> None:
        _require_within("--calibration", self.calibration, 1e-30, 1e30)
        _require_within("--max-energy", self.max_energy_mev, 1e-30, 1e30)
        _require_within("min_energy_mev", self.min_energy_mev, 0, 1e30)
        if self.source is not None and self.max_energy_mev is not None:
            allowed = EnergyGrid(np.array([1e-31, self.max_energy_mev * np.exp(SAME_EDGE)]))
            if self.source.spectrum(allowed)[0] < 0.01:
                raise InputError(
                    f"the neutrons of the source {self.source} are born above --max-energy. Leave one out."
                )


@dataclass(frozen=True)
class MethodOptions:
    """None where the user has not said. Each method lists those that it takes."""

    model: FilePath | ModelFile | None = None
    prior: Spectra | None = None
    prior_uncertainty: float | None = None
    prior_covariance: Covariance | None = None
    prior_scale: float | None = None
    readings_covariance: Covariance | None = None
    chi2_target: float | None = None
    max_iterations: int | None = None
    refined: bool = False  # not the user's word: the response has structure inside the network's groups

    def __post_init__(self) -> None:
        _require_within("--prior-uncertainty", self.prior_uncertainty, 1e-3, 10)
        _require_within("prior_scale", self.prior_scale, 1e-30, 1e30)
        _require_within("--chi2-target", self.chi2_target, 0, 1e9)
        _require_within("--max-iterations", self.max_iterations, 1, 10_000_000)

    @property
    def given(self) -> list[str]:
        told = (field.name for field in fields(self) if field.default is None)
        return [name for name in told if getattr(self, name) is not None]


def _require_within(option: str, value: float | None, low: float, high: float) -> None:
    if value is not None:
        require_range(option, value, low, high)
