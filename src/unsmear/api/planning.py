"""`unsmear.plan`."""

from collections.abc import Sequence
from dataclasses import replace

from unsmear.api.loading import Source, read_response, read_spectra
from unsmear.api.methods import shipped_network
from unsmear.api.unfolding import DEFAULT_UNCERTAINTY
from unsmear.core.errors import InputError, require_range
from unsmear.core.progress import Progress, silent
from unsmear.core.response import Response
from unsmear.core.spectra import Spectra
from unsmear.formats.net_readings import kept_detectors
from unsmear.neutron.planning import Choice, best_sets
from unsmear.neutron.response_checks import MANY_CHANNELS
from unsmear.neutron.setup import prepare
from unsmear.neutron.unfolding import LEAST_RELATIVE_SIGMA


def plan(
    response: Source | Response,
    field: Source | Spectra = "iaea",
    *,
    uncertainty: float = DEFAULT_UNCERTAINTY,
    max_energy_mev: float | None = None,
    exclude: Sequence[str] = (),
    most: int = 8,
    seed: int = 0,
    progress: Progress = silent,
) -> tuple[Choice, ...]:
    """For 1 to `most` spheres, the set with the smallest H*(10) error; last, the whole instrument.

    `field` is a kind from `unsmear list spectra`, a library spectrum, or a file of expected spectra.
    """
    require_range("the relative uncertainty", uncertainty, LEAST_RELATIVE_SIGMA, 0.3)
    require_range("the number of spheres", most, 1, MANY_CHANNELS)
    response, fields = read_response(response), read_spectra(field)
    kept = kept_detectors(response.detectors, exclude)
    if not 0 < len(kept) <= MANY_CHANNELS:
        raise InputError(
            f"{len(kept)} detectors are left; a plan chooses among 1 to {MANY_CHANNELS}. Change --exclude."
        )
    names = tuple(response.detectors[row] for row in kept)
    response = replace(response, detectors=names, matrix_cm2=response.matrix_cm2[kept])
    method, _ = shipped_network()
    grid = prepare(response, method, names, None, (None, max_energy_mev), (), False).solved_grid
    fields.normalised_on(grid)  # refuses fields that the spheres cannot see at all
    return best_sets(method, response, grid, fields, max_energy_mev, uncertainty, most, seed, progress)
