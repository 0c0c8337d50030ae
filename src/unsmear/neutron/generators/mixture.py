"""The `mixture` generator: variations on a library, and spectra from physics that the library may lack."""

from dataclasses import asdict, dataclass

import numpy as np
from numpy.random import Generator

from unsmear.core.arrays import Floats
from unsmear.core.errors import InputError, require_range
from unsmear.core.grid import EnergyGrid
from unsmear.core.spectra import Spectra
from unsmear.neutron.generators import shapes, transport
from unsmear.neutron.generators.shapes import GRID, log_uniform, normal, normalised, process, uniform

_MIN_SHARE_ON_GRID = 1e-4  # below it a spectrum's part on the grid is a tail, not a spectrum


@dataclass(frozen=True)
class MixtureParameters:
    """The relative share of each family."""

    near_library: float = 0.2
    recombined: float = 0.2
    far_from_library: float = 0.15
    components: float = 0.1
    lines: float = 0.05
    rough: float = 0.08
    shielded: float = 0.22

    def __post_init__(self) -> None:
        for name, share in asdict(self).items():
            require_range(name, share, 0, 1)
        if not any(asdict(self).values()):
            raise InputError("every share of the mixture is zero. Make at least one positive.")


DEFAULT_SHARES = MixtureParameters()


def mixture(
    rng: Generator,
    count: int,
    grid: EnergyGrid,
    library: Spectra,
    parameters: MixtureParameters = DEFAULT_SHARES,
) -> Floats:
    """`count` spectra on `grid`, each summing to 1. No real spectrum but those of `library` goes in."""
    library.normalised_on(grid)  # refuses a grid that misses the library
    known = library.normalised_on(GRID).fluence.astype(np.float32)
    shares = asdict(parameters)
    kept = np.empty((0, len(grid)))
    for attempt in range(8):
        wanted = (count - len(kept)) * 2**attempt + 16
        counts = rng.multinomial(wanted, normalised(np.array(list(shares.values()), float)))
        families = [_FAMILIES[name](rng, n, known) for name, n in zip(shares, counts, strict=True) if n]
        spectra = GRID.rebin(normalised(np.concatenate(families)[rng.permutation(wanted)]), grid)
        kept = np.concatenate([kept, spectra[spectra.sum(axis=1) > _MIN_SHARE_ON_GRID]])
        if len(kept) >= count:
            return normalised(kept[:count])
    raise InputError(f"hardly any spectrum of the mixture has fluence on {grid}. Give a wider grid.")


def variations(rng: Generator, count: int, library: Spectra) -> Floats:
    """Fields of the same kind as those of `library`, on the compendium's groups."""
    return normalised(_recombined(rng, count, library.normalised_on(GRID).fluence.astype(np.float32)))


def _drawn(rng: Generator, count: int, library: Floats, warp: float, tilt: float = 0.04) -> Floats:
    spectra = shapes.warped(rng, library[rng.integers(len(library), size=count)], warp)
    return normalised(spectra * np.exp(normal(rng, count, tilt) * shapes.LN_CENTRES))


def _paired(rng: Generator, spectra: Floats, chance: float) -> Floats:
    weight = uniform(rng, len(spectra)) * (uniform(rng, len(spectra)) < chance)
    return (1 - weight) * spectra + weight * np.roll(spectra, 1, axis=0)


def _near_library(rng: Generator, count: int, library: Floats) -> Floats:
    return shapes.rippled(rng, _paired(rng, _drawn(rng, count, library, 0.08), 0.3), 0.18)


def _recombined(rng: Generator, count: int, library: Floats) -> Floats:
    """The thermal, slowing-down and fast parts of library spectra, swapped and reweighted."""
    base = _drawn(rng, count, library, 0.15)
    above_thermal = shapes.step_up(uniform(rng, count, np.log(2e-7), np.log(3e-6)), 0.7)
    fast = shapes.step_up(uniform(rng, count, np.log(1e-3), np.log(0.1)), 1.5)
    spectra = np.zeros_like(base)
    for offset, window in enumerate((1 - above_thermal, above_thermal * (1 - fast), fast), 1):
        own, other = base * window, np.roll(base, offset, axis=0) * window
        # The other's shape at our size, unless the other has next to nothing there.
        size, other_size = own.sum(axis=1, keepdims=True), other.sum(axis=1, keepdims=True)
        swap = (uniform(rng, count) < 0.35) & (other_size > 0.03)
        part = np.where(swap, other * size / np.maximum(other_size, 0.03), own)
        spectra += part * np.exp(normal(rng, count, 0.7))
    return shapes.rippled(rng, spectra, 0.2)


def _far_from_library(rng: Generator, count: int, library: Floats) -> Floats:
    spectra = _drawn(rng, count, library, 0.6, 0.05)
    upper = shapes.step_up(uniform(rng, count, np.log(1e-6), 0), uniform(rng, count, 0.3, 2))
    upper *= uniform(rng, count) < 0.4
    spliced = (1 - upper) * spectra + upper * np.roll(spectra, 2, axis=0)
    return shapes.rippled(rng, _paired(rng, normalised(spliced), 0.3), 0.3)


def _components(rng: Generator, count: int, library: Floats) -> Floats:
    temperature_mev = log_uniform(rng, count, 0.03, 2.5)
    parts = [
        shapes.thermal(rng, count),
        shapes.slowing_down(
            uniform(rng, count, -0.2, 0.4), temperature_mev * log_uniform(rng, count, 0.1, 2)
        ),
        shapes.hump(temperature_mev, uniform(rng, count, 0.7, 2.2)),
        shapes.hump(log_uniform(rng, count, 0.3, 60)),
        shapes.peak(uniform(rng, count, np.log(1e-3), np.log(20)), log_uniform(rng, count, 0.15, 1.5)),
    ]
    spectra = shapes.blended(rng, parts, [0.8, 1.2, 1.2, 0.7, 0.7], [0.2, 0.1, 0.1, 0.6, 0.7])
    return shapes.rippled(rng, spectra, 0.3)


def _lines(rng: Generator, count: int, library: Floats) -> Floats:
    ln_energy, line = shapes.source_line(rng, count)
    tail = shapes.decay(uniform(rng, count, 0.3, 4) * abs(ln_energy - shapes.LN_CENTRES))
    parts = [
        line,
        normalised(tail * (1 - shapes.step_up(ln_energy, 0.1)) * shapes.LETHARGY),
        shapes.hump(np.minimum(log_uniform(rng, count, 0.2, 2), np.exp(ln_energy) / 5)),
        shapes.slowing_down(uniform(rng, count, -0.1, 0.3), np.minimum(np.exp(ln_energy) / 3, 1)),
        shapes.thermal(rng, count),
    ]
    spectra = shapes.blended(rng, parts, [1.5, 1.5, 1, 0.7, 0.5], [0, 0.3, 0.3, 0.3, 0.3])
    return shapes.rippled(rng, spectra, 0.1)


def _rough(rng: Generator, count: int, library: Floats) -> Floats:
    """Anything smooth, with peaks anywhere: it keeps the network from trusting its library too far."""
    scales = ((0.2, 1.6), (0.06, 1.3), (0.02, 1.0))
    exponent = sum(size * uniform(rng, count) * process(rng, count, length) for length, size in scales)
    below_top = 1 - shapes.step_up(uniform(rng, count, -2, 6), 0.7)
    parts = [normalised(np.exp(exponent) * below_top * np.sqrt(shapes.LETHARGY)), shapes.thermal(rng, count)]
    for _ in range(2):
        group = rng.integers(len(GRID) - 4, size=(count, 1))
        width = shapes.LETHARGY[group] * log_uniform(rng, count, 0.3, 4)
        parts.append(shapes.peak(shapes.LN_CENTRES[group] + normal(rng, count, 0.2), width))
    return shapes.blended(rng, parts, [2, 0.7, 1, 1], [0, 0.5, 0.5, 0.7])


def _shielded(rng: Generator, count: int, library: Floats) -> Floats:
    fission = shapes.hump(uniform(rng, count, 1.25, 1.45), 1.5)
    evaporation = shapes.hump(log_uniform(rng, count, 0.3, 3))
    soft = shapes.hump(log_uniform(rng, count, 0.4, 1), 1.5)
    alpha_n = shapes.peak(uniform(rng, count, 0.9, 1.7), uniform(rng, count, 0.25, 0.5)) + 0.35 * soft
    alpha_n *= 1 - shapes.step_up(np.log(10.5), 0.1)
    kind = uniform(rng, count)
    sources = np.select(
        [kind < 0.25, kind < 0.4, kind < 0.52, kind >= 0.52],
        [fission, evaporation, normalised(alpha_n), shapes.source_line(rng, count)[1]],
    )
    return shapes.rippled(rng, transport.shielded(rng, sources), 0.08)


_FAMILIES = {
    "near_library": _near_library,
    "recombined": _recombined,
    "far_from_library": _far_from_library,
    "components": _components,
    "lines": _lines,
    "rough": _rough,
    "shielded": _shielded,
}
