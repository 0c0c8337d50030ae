"""Which few spheres give the smallest dose error in a kind of field."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from unsmear.core.arrays import Floats
from unsmear.core.grid import EnergyGrid
from unsmear.core.problem import Method, Problem
from unsmear.core.progress import Progress
from unsmear.core.response import Response
from unsmear.core.spectra import Spectra
from unsmear.neutron import tables
from unsmear.neutron.generators.mixture import variations
from unsmear.neutron.quantities import H10, reported_quantities

_SEARCH_FIELDS, _CHECK_FIELDS = 200, 1500
_BEAM = 3  # sets kept at each size: the best pair seldom holds the best single sphere


@dataclass(frozen=True)
class Choice:
    """A set of detectors, and the relative errors of H*(10) to expect with it."""

    detectors: tuple[str, ...]
    mean_error: float
    error_95: float  # 95% of errors are smaller


def best_sets(
    method: Method,
    response: Response,
    grid: EnergyGrid,
    fields: Spectra,
    max_energy_mev: float | None,
    uncertainty: float,
    most: int,
    seed: int,
    progress: Progress,
) -> tuple[Choice, ...]:
    """The best set of each size up to `most`, then the whole instrument. Errors come from fresh draws."""
    rng, every = np.random.default_rng(seed), tuple(range(len(response.detectors)))
    # The fields are varied, since the network knows the library's own.
    present = tables.library().grid.share_between(1e-30, max_energy_mev or 1e30)
    search, check = (
        _trial(rng, method, response, grid, (variations(rng, count, fields) + 1e-12) * present, uncertainty)
        for count in (_SEARCH_FIELDS, _CHECK_FIELDS)
    )
    beam: list[tuple[int, ...]] = [()]
    chosen = []
    for size in range(1, min(most, len(every)) + 1):
        candidates = sorted(
            {tuple(sorted((*rows, row))) for rows in beam for row in every if row not in rows}
        )
        beam = sorted(candidates, key=lambda rows: search(rows).mean())[:_BEAM]
        chosen.append(beam[0])
        progress("Trying sets", size, min(most, len(every)))
    errors = {rows: check(rows) for rows in (*chosen, every)}
    return tuple(
        Choice(tuple(response.detectors[row] for row in rows), float(e.mean()), float(np.quantile(e, 0.95)))
        for rows, e in errors.items()
    )


def _trial(
    rng: np.random.Generator,
    method: Method,
    response: Response,
    grid: EnergyGrid,
    truth: Floats,
    uncertainty: float,
) -> Callable[[tuple[int, ...]], Floats]:
    """The dose errors of a set, on simulated measurements that are the same for every set.

    `truth` is on the library's groups. Its dose beyond `grid` counts as missed.
    """
    wide = tables.library().grid
    matrix = response.grid.average(response.matrix_cm2, grid)
    clean = wide.rebin(truth, grid) @ matrix.T
    clean = np.maximum(clean, 1e-9 * clean.max())
    values = abs(clean * (1 + uncertainty * rng.standard_normal(clean.shape)))
    quantities, doses = reported_quantities(grid, tables.dose_curves()[:1]), truth @ tables.h10_psv_cm2(wide)

    def errors(rows: tuple[int, ...]) -> Floats:
        read = values[:, list(rows)]
        names = tuple(response.detectors[row] for row in rows)
        problem = Problem(grid, matrix[list(rows)], read, 1 / (uncertainty * read), names, quantities)
        return abs(method.solve(problem).spectrum @ quantities.curves[H10] / doses - 1)

    return errors
