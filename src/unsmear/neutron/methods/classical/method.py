"""The classical methods behind the common interface, with intervals."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np

from unsmear.common.arrays import Bools, Floats
from unsmear.neutron import tables
from unsmear.neutron.curve import Curve
from unsmear.neutron.flags import NOT_CONVERGED
from unsmear.neutron.grid import EnergyGrid
from unsmear.neutron.methods.classical.iteration import Stop
from unsmear.neutron.methods.gaussian import rough_fluence, smooth_kernel
from unsmear.neutron.methods.linear_errors import with_linear_errors
from unsmear.neutron.methods.problem import Problem, Solution
from unsmear.neutron.methods.registry import Maker
from unsmear.neutron.options import MethodOptions
from unsmear.neutron.response import Response
from unsmear.neutron.sources import Source
from unsmear.neutron.spectra import Spectra

# How far another prior could move a result: the 1σ of changes over these lengths in ln E, as a share of the
# result plus _GENERIC_SHARE of the library's mean. Chosen for coverage on the 62 library spectra.
_PRIOR_SPREAD = {1.5: 0.55, 0.3: 0.5}
_GENERIC_SHARE = 0.2
_NOT_CONVERGED = NOT_CONVERGED()

Solver: TypeAlias = Callable[[Problem, Floats, Stop], tuple[Floats, Bools | None]]
"""From a problem and a starting spectrum to the spectra, and which of them converged."""


@lru_cache(maxsize=8)
def _generic_prior(grid: EnergyGrid) -> tuple[Floats, Floats]:
    """The library's mean on `grid`, summing to 1, and the kernel of changes to a prior."""
    library = tables.library()
    values = library.fluence.mean(axis=0) / library.grid.lethargy
    per_lethargy = Curve("mean", library.grid, values)
    if len(grid) > 2 * len(library.grid):  # a fine result would show the library's groups as steps
        per_lethargy = Curve.through("mean", library.grid.centres_mev, values)
    mean, ln_energy = per_lethargy.on(grid) * grid.lethargy, np.log(grid.centres_mev)
    kernel = sum(size**2 * smooth_kernel(ln_energy, length) for length, size in _PRIOR_SPREAD.items())
    return mean / mean.sum(), kernel + 0.3**2 * np.eye(len(grid))


@lru_cache(maxsize=8)
def _start(grid: EnergyGrid, prior: Spectra | None, source: Source | None) -> Floats:
    if prior is not None:
        return prior.normalised_on(grid).fluence.mean(axis=0)
    return _generic_prior(grid)[0] if source is None else source.start(grid)


@dataclass(frozen=True)
class ClassicalMethod:
    """`prior_scale` fixes the prior's size, as a UMG deck may; None fits it to the readings."""

    name: str
    solver: Solver
    prior: Spectra | None = None
    stop: Stop = Stop()  # noqa: RUF009 (it is frozen)
    prior_scale: float | None = None
    widening: float = 1  # of its intervals, for its own bias
    fitted: int = 0  # parameters, which χ² loses as degrees of freedom
    rescued: bool = False

    @property
    def settings(self) -> dict[str, Any]:
        return {**vars(self.stop), "prior_scale": self.prior_scale}

    def grid_for(self, response: Response) -> EnergyGrid:
        return response.grid

    def solve(self, problem: Problem) -> Solution:
        generic, kernel = _generic_prior(problem.grid)
        weights = problem.weights * problem.matrix.any(axis=1)  # a detector may see nothing of a source
        shape = _start(problem.grid, self.prior, problem.source)
        start = rough_fluence(np, problem.matrix, problem.values, weights, shape + 1e-30) * shape
        if self.prior is not None and self.prior_scale is not None:
            fixed = self.prior_scale * self.prior.grid.rebin(self.prior.fluence[0], problem.grid)
            start = np.broadcast_to(fixed, start.shape)
        spectrum, converged = self.solver(problem, start, self.stop)

        # Near background the result is tiny, but any field that the noise could hide is possible.
        hidden = 4 * rough_fluence(np, problem.matrix, 0 * problem.values, weights, generic)
        scale = spectrum + (_GENERIC_SHARE * spectrum.sum(axis=1, keepdims=True) + hidden) * generic
        solution = with_linear_errors(problem, spectrum, scale, kernel, self.widening)
        raised = {} if converged is None else {_NOT_CONVERGED: ~converged}
        return replace(solution, dof=solution.dof - self.fitted, raised=raised)


def from_a_prior(name: str, solver: Solver, widening: float = 1) -> Maker:
    """A method that starts from a prior, and stops at a χ²."""

    def make(options: MethodOptions) -> ClassicalMethod:
        stop = Stop.of(options)
        return ClassicalMethod(name, solver, options.prior, stop, options.prior_scale, widening)

    return Maker(make, ("prior", "prior_scale", "chi2_target", "max_iterations"))
