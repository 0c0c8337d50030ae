"""A user's calculated spectrum as further evidence for the network."""

from dataclasses import dataclass, replace

import numpy as np

from unsmear.core.gaussian import NUMPY, apply, rough_fluence, smooth_kernel, update, whitened
from unsmear.core.grid import EnergyGrid
from unsmear.core.problem import Method, Problem, Solution
from unsmear.core.response import Response
from unsmear.core.spectra import Spectra
from unsmear.neutron.diagnostics import ALARM_LEVEL, p_value

_EMPTY_GROUP = 0.03  # of the mean group: what a calculation may have missed where it gives nothing


@dataclass(frozen=True)
class WithPrior:
    """The prior counts as a second measurement of the shape, good to `uncertainty` in each region."""

    network: Method
    prior: Spectra
    uncertainty: float
    name: str = "network"

    def grid_for(self, response: Response) -> EnergyGrid:
        return self.network.grid_for(response)

    def solve(self, problem: Problem) -> Solution:
        alone = self.network.solve(replace(problem, wants_covariance=True))
        assert alone.covariance is not None
        groups = len(problem.grid)
        shape = self.prior.normalised_on(problem.grid).fluence.mean(axis=0)
        spread = self.uncertainty * (shape + _EMPTY_GROUP / groups)
        correlation = 0.8 * smooth_kernel(np.log(problem.grid.centres_mev), 1.5) + 0.2 * np.eye(groups)
        # The last term leaves the prior's size to the readings.
        doubt = correlation * np.outer(spread, spread) + 25 * np.outer(shape, shape)

        unit = rough_fluence(np, problem.matrix, problem.values, problem.weights, shape + 1e-30)
        matrix, data = whitened(problem.matrix, problem.values / unit, problem.weights * unit)
        ones = np.ones_like(alone.spectrum)
        surprise = update(NUMPY, matrix, data, shape * ones, ones, doubt).surprise
        conflict = p_value(surprise, np.count_nonzero(problem.weights, axis=1) - 1.0) < ALARM_LEVEL

        before = alone.covariance / unit[..., None] ** 2
        gain = np.linalg.solve(before + doubt, before).mT * ~conflict[:, None, None]
        spectrum = np.maximum(alone.spectrum + apply(gain, shape * unit - alone.spectrum), 0)
        after = before - gain @ before

        gradients = problem.quantities.gradients(np, spectrum)
        sums_after, sums_before = (
            ((gradients @ c) * gradients).sum(axis=2) + 1e-300 for c in (after, before)
        )
        groups_after, groups_before = (np.einsum("ngg->ng", c) for c in (after, before))
        return replace(
            alone,
            spectrum=spectrum,
            spectrum_offsets=alone.spectrum_offsets * np.sqrt(abs(groups_after / groups_before))[..., None],
            quantity_offsets=alone.quantity_offsets * np.sqrt(abs(sums_after / sums_before))[..., None],
            dof=np.where(conflict, alone.dof, np.count_nonzero(problem.weights, axis=1)),
            prior_conflict=conflict,
            covariance=after * unit[..., None] ** 2 if problem.wants_covariance else None,
        )
