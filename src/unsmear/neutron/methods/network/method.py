"""Unfolding with a trained any-instrument network, in NumPy."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from unsmear.common.arrays import Floats
from unsmear.common.learning.model_file import ModelFile
from unsmear.neutron.flags import SOURCE_CONFLICT
from unsmear.neutron.grid import EnergyGrid
from unsmear.neutron.methods.gaussian import NUMPY, apply, rough_fluence, update, whitened
from unsmear.neutron.methods.network import intervals, layers
from unsmear.neutron.methods.network.formats import upgraded
from unsmear.neutron.methods.network.intervals import ErrorModel
from unsmear.neutron.methods.network.placement import place
from unsmear.neutron.methods.problem import Problem, Solution
from unsmear.neutron.response import Response
from unsmear.neutron.tails import lengthened

_NEGLIGIBLE_CHI2 = 0.25
_REPAIRS = 6
_CONFLICT_ODDS = 2.0  # from which a source is taken to be wrong; see `examples` for the odds beforehand
_GROUPS_PER_DECADE = 5  # above the network's own


@dataclass(frozen=True, eq=False)
class AnyInstrumentNetwork:
    """The default method."""

    model: ModelFile
    settings: Mapping[str, Any]
    name: str = "network"
    rescued: bool = True

    @cached_property
    def _current(self) -> ModelFile:
        return upgraded(self.model)

    @cached_property
    def _widenings(self) -> list[Floats]:
        outer = (self._current.recipe[f"widening_95{case}"] for case in ("", "_untold", "_two_detectors"))
        return [np.array([each, 1, 1, each]) for each in outer]

    @cached_property
    def grid(self) -> EnergyGrid:
        return EnergyGrid(self.model.arrays["edges_mev"])

    @cached_property
    def _kernels(self) -> list[Floats]:
        return layers.kernels(np, self.model.arrays)

    @cached_property
    def _head_kernel(self) -> Floats:
        return layers.kernel(np, self.model.arrays, "head.kernel").astype(np.float32)

    def grid_for(self, response: Response) -> EnergyGrid:
        """From the table's start to our last group, or to the table's end if that is higher."""
        (low_mev, high_mev), top_mev = response.grid.edges_mev[[0, -1]], self.grid.edges_mev[-1]
        decades = max(np.log10(high_mev / top_mev), 0)
        above = np.geomspace(top_mev, top_mev * 10**decades, 2 + int(decades * _GROUPS_PER_DECADE))
        ours = self.grid.cut(low_mev, top_mev)
        return lengthened(ours, EnergyGrid(above)) if decades else ours

    def solve(self, problem: Problem) -> Solution:
        """`problem.grid` is a cut of ours, and may go on above it."""
        weights = self._current.arrays
        placed = place(self._current, problem.grid, problem.source, problem.table_top_mev, problem.sums)
        spread, sums, size = placed.spread, placed.sums, placed.curve_sizes
        response = problem.matrix @ spread.T
        unit = rough_fluence(
            np, response, problem.values, problem.weights * response.any(axis=1), placed.usual_shape
        )
        matrix, data = whitened(response, problem.values / unit, problem.weights * unit, problem.unmixing)
        result = layers.forward(NUMPY, weights, self._kernels, matrix, data, placed.opening)
        spectrum = self._repaired(matrix, result.spectrum, result.last.mean)

        errors = intervals.error_model(NUMPY, weights, result)
        gradients, values = sums.gradients(np, spectrum), sums.evaluate(np, spectrum)
        of_sums = intervals.sum_errors(NUMPY, weights, self._head_kernel, errors, matrix, gradients, values)
        sum_unit = np.where(sums.denominators < 0, size * unit, size / size[sums.denominators])
        fluence, widening = spectrum @ spread * unit, self._widening(problem)
        group_offsets = spread.T @ errors.group_offsets * (unit[..., None] * widening)
        offsets = of_sums.offsets * (sum_unit[..., None] * widening)
        if placed.doubt is not None:
            doubt = fluence[..., None] * placed.doubt
            moved = problem.sums.gradients(np, fluence) @ doubt
            moved = np.where(moved[..., -1:] < 0, moved[..., ::-1], moved)
            group_offsets = np.copysign(np.hypot(group_offsets, doubt), group_offsets)
            offsets = np.copysign(np.hypot(offsets, moved), offsets)
        standard = np.maximum((offsets[..., 2] - offsets[..., 1]) / 2, np.finfo(float).tiny)
        absent_rows = matrix.shape[1] - problem.detectors_read
        conflict = errors.conflict > np.log(_CONFLICT_ODDS)
        return Solution(
            spectrum=fluence,
            spectrum_offsets=group_offsets,
            quantity_offsets=offsets,
            noise_share=np.minimum(of_sums.scatter * sum_unit / standard, 1) ** 2,
            dof=result.last.inverse.trace(axis1=1, axis2=2) - absent_rows,
            raised={SOURCE_CONFLICT(source=problem.source): conflict} if problem.source else {},
            covariance=spread.T @ self._covariance(matrix, errors) @ spread * unit[..., None] ** 2
            if problem.wants_covariance
            else None,
        )

    def _widening(self, problem: Problem) -> Floats:
        """Of each measurement's offsets."""
        told, untold, two_detectors = self._widenings
        return (
            told
            if problem.source
            else np.where(problem.detectors_read[:, None, None] <= 2, two_detectors, untold)
        )

    def _repaired(self, matrix: Floats, clipped: Floats, mean: Floats) -> Floats:
        """Cutting negative groups off raises the refolded readings; take that back from the other groups."""
        if (apply(matrix, clipped - mean) ** 2).sum() <= _NEGLIGIBLE_CHI2:
            return clipped
        spectrum, target = clipped.copy(), apply(matrix, mean)
        for _ in range(_REPAIRS):
            rows = np.flatnonzero(((apply(matrix, spectrum) - target) ** 2).sum(axis=1) > _NEGLIGIBLE_CHI2)
            if not rows.size:
                break
            moved = update(
                NUMPY, matrix[rows], target[rows], spectrum[rows], spectrum[rows], self._kernels[-1]
            )
            spectrum[rows] = np.maximum(moved.mean, 0)
        return spectrum

    def _covariance(self, matrix: Floats, errors: ErrorModel) -> Floats:
        blind = (np.eye(len(self.grid)) - errors.gain.mT @ matrix) * errors.unresolved_scale[:, None]
        noise = errors.gain * errors.noise_factor[..., None]
        return blind @ self._head_kernel @ blind.mT + noise.mT @ noise
