"""From the name of a method and its options to the method."""

from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from unsmear.api.loading import Source
from unsmear.classical.stopping import Stop
from unsmear.core.errors import InputError
from unsmear.core.problem import Method
from unsmear.core.spectra import Spectra
from unsmear.learning.model_file import read_model_file
from unsmear.neutron import network, tables
from unsmear.neutron.classical_method import SOLVERS, ClassicalMethod
from unsmear.neutron.network_method import AnyInstrumentNetwork
from unsmear.neutron.network_prior import WithPrior
from unsmear.neutron.response_checks import MANY_CHANNELS

SHIPPED_MODEL = tables.DATA / "network.safetensors"
METHODS = ("network", *SOLVERS)
_FOR_SPHERES = ("network", "parametric")
Described = tuple[Method, dict[str, Any]]  # with the settings that a run's record shows


def choose_methods(
    name: str | None,
    detectors: int,
    model: Source | None,
    prior: Spectra | None,
    prior_uncertainty: float,
    prior_scale: float | None,
    stop: Stop,
) -> list[Described]:
    """The first is the one whose results count; 'all' adds the others."""
    spectrometer = detectors > MANY_CHANNELS and model is None
    default = "mlem" if spectrometer else "network"
    name = (name or default).casefold()
    if name not in (*METHODS, "all"):
        raise InputError(f"there is no method '{name}'. Choose from: {', '.join(METHODS)}, all.")
    if model is not None and name not in ("network", "all"):
        raise InputError(f"--model is for the network, not for {name}. Drop one of the two.")
    if name in _FOR_SPHERES and (stop != Stop() or prior_scale is not None):
        raise InputError(
            f"the {name} method does not iterate from a prior. Choose another --method, or drop that option."
        )
    if name == "parametric" and prior is not None:
        raise InputError("the parametric method uses no prior. Drop --prior, or choose another --method.")
    others = [other for other in METHODS if other != default and not (spectrometer and other in _FOR_SPHERES)]
    iterating = {
        "chi2_target": stop.chi2_target,
        "max_iterations": stop.max_iterations,
        "prior_scale": prior_scale,
    }
    return [
        _network(model, prior, prior_uncertainty)
        if chosen == "network"
        else (ClassicalMethod(chosen, prior, stop, prior_scale), iterating)
        for chosen in ([default, *others] if name == "all" else [name])
    ]


def _network(model: Source | None, prior: Spectra | None, prior_uncertainty: float) -> Described:
    if model is None:
        method, settings = shipped_network()
    else:
        path = Path(model)
        method, settings = (
            _loaded(path.resolve(), path.stat().st_mtime_ns) if path.is_file() else _loaded(path, 0)
        )
    if prior is None:
        return method, settings
    if not isinstance(method, AnyInstrumentNetwork):
        raise InputError("a dense network takes no prior. Drop --prior or --model.")
    return WithPrior(method, prior, prior_uncertainty), settings | {"prior_uncertainty": prior_uncertainty}


@cache
def shipped_network() -> Described:
    return _loaded(SHIPPED_MODEL, 0)


@lru_cache(maxsize=4)
def _loaded(path: Path, modified_ns: int) -> Described:
    model = read_model_file(path, network.KIND, "dense")
    settings = {"model": "shipped" if path == SHIPPED_MODEL else path.name, "model_sha256": model.digest()}
    if model.kind == network.KIND:
        return AnyInstrumentNetwork(model), settings
    from unsmear.neutron.dense import DenseNetwork

    return DenseNetwork(model), settings
