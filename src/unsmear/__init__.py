"""Undo what a detector does to a spectrum.

>>> import unsmear
>>> result = unsmear.unfold({"bare": 0.083, "3in": 1.39, "5in": 2.1, "8in": 1.21, "12in": 0.414}, "ptb")
>>> result.dose("H*(10)").unit
'pSv'
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from unsmear.core.errors import InputError
from unsmear.core.version import __version__

if TYPE_CHECKING:
    from unsmear.api.calibrating import calibrate
    from unsmear.api.decks import unfold_deck
    from unsmear.api.folding import fold
    from unsmear.api.generating import generate
    from unsmear.api.loading import read_readings, read_response, read_spectra
    from unsmear.api.planning import plan
    from unsmear.api.training import train
    from unsmear.api.tuning import tune
    from unsmear.api.unfolding import unfold
    from unsmear.core.curve import Curve
    from unsmear.core.grid import EnergyGrid
    from unsmear.core.parallel import cluster
    from unsmear.core.response import Response
    from unsmear.core.spectra import Spectra
    from unsmear.core.unfolded import Unfolded
    from unsmear.formats.energy_axis import Layout
    from unsmear.formats.readings import ReadingsOptions
    from unsmear.studies.augmentation import study

# Loaded on first use, so that the command starts quickly.
_HOMES = {
    "calibrate": "api.calibrating",
    "cluster": "core.parallel",
    "fold": "api.folding",
    "generate": "api.generating",
    "plan": "api.planning",
    "read_readings": "api.loading",
    "read_response": "api.loading",
    "read_spectra": "api.loading",
    "study": "studies.augmentation",
    "train": "api.training",
    "tune": "api.tuning",
    "unfold": "api.unfolding",
    "unfold_deck": "api.decks",
    "Curve": "core.curve",
    "EnergyGrid": "core.grid",
    "Layout": "formats.energy_axis",
    "ReadingsOptions": "formats.readings",
    "Response": "core.response",
    "Spectra": "core.spectra",
    "Unfolded": "core.unfolded",
}
__all__ = [
    "Curve", "EnergyGrid", "InputError", "Layout", "ReadingsOptions", "Response", "Spectra", "Unfolded",
    "__version__", "calibrate", "cluster", "fold", "generate", "plan", "read_readings", "read_response",
    "read_spectra", "study", "train", "tune", "unfold", "unfold_deck",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'unsmear' has no attribute '{name}'")
    globals()[name] = getattr(import_module(f"unsmear.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
