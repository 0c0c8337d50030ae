"""Repeating the step of MLEM or GRAVEL, and when a classical method stops."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from unsmear.common.arrays import Bools, Floats, Ints
from unsmear.common.mlem import Factors
from unsmear.neutron.methods.problem import Problem
from unsmear.neutron.options import MethodOptions

_STALLED = 0.9  # χ² has ceased to fall where it loses less than this for each factor e in the iterations
# Nesterov's momentum has a damping of 3; with that, χ² swings and seems to stall. Chosen on the library.
_DAMPING = 5
_MOST_MOMENTUM = 1.5  # beside readings of zero, a group could swing ever higher
_WORTH = 2 * (_DAMPING + 1)  # k steps with momentum go as far as k²/_WORTH without


@dataclass(frozen=True)
class Stop:
    """Stop where χ² per reading falls to `chi2_target`.

    Noise alone puts 1 out of reach in some measurements, and chasing it only fits that noise. So without
    a target, a run also stops where χ² has ceased to fall at a value that noise explains.
    """

    chi2_target: float | None = None
    max_iterations: int = 5000
    step_by_step: bool = False

    @classmethod
    def of(cls, options: MethodOptions) -> "Stop":
        """A lowered limit chooses the iteration to stop at, and so does a deck: then none is skipped."""
        limit = options.max_iterations
        chosen = limit is not None and (limit <= cls.max_iterations or options.prior_scale is not None)
        return cls(options.chi2_target, limit or cls.max_iterations, chosen)

    def targets(self, problem: Problem) -> tuple[Floats, Floats]:
        """The χ² to reach, and the χ² that will do once progress has ceased."""
        count = problem.detectors_read.astype(float)
        if self.chi2_target is not None:
            return self.chi2_target * count, self.chi2_target * count
        return count, count + 3 * np.sqrt(2 * count)


def iterate(
    rule: Callable[[Floats, Floats, Floats], Factors], problem: Problem, start: Floats, stop: Stop
) -> tuple[Floats, Bools]:
    """Repeat a rule's step on each measurement until it stops. Returns spectra, and which converged.

    Unless it must go step by step, each step keeps part of the one before, as in Nesterov's method.
    """
    target, acceptable = stop.targets(problem)
    last = stop.max_iterations if stop.step_by_step else math.isqrt(_WORTH * stop.max_iterations)
    result, converged = np.empty(start.shape), np.zeros(len(start), bool)
    rows, spectrum, momentum = np.arange(len(start)), start.copy(), np.ones(start.shape)
    factors, floor = rule(problem.matrix, problem.values, problem.weights), 1e-60 * start
    previous: Floats = np.full(len(start), np.inf)
    done, least_fall = 0, 0.0
    while True:
        chi2 = problem.chi2(spectrum)
        finished = chi2 <= (
            np.where(previous - chi2 < least_fall, acceptable, target) if done > 10 else target
        )
        if (count := np.count_nonzero(finished)) or done == last:
            result[rows], converged[rows] = spectrum, finished
            if count == len(rows) or done == last:
                return result, converged
            going = np.flatnonzero(~finished)
            rows, chi2, target, acceptable = rows[going], chi2[going], target[going], acceptable[going]
            spectrum, momentum, floor = spectrum[going], momentum[going], floor[going]
            problem = _some(problem, going)
            factors = rule(problem.matrix, problem.values, problem.weights)
        stride = min(_stride(stop, done), last - done)
        for step in range(done, done + stride):
            if stop.step_by_step:
                spectrum *= factors(spectrum)
                continue
            momentum *= factors(spectrum * momentum)
            spectrum *= momentum
            kept = step / (step + _DAMPING)
            momentum *= kept
            momentum += 1 - kept
            np.minimum(momentum, _MOST_MOMENTUM, out=momentum)
        spectrum += floor  # subnormal numbers are very slow
        least_fall = _STALLED * math.log1p(stride / max(done, 1)) * (1 if stop.step_by_step else 2)
        previous, done = chi2, done + stride


def _stride(stop: Stop, done: int) -> int:
    """χ² changes with the logarithm of the count, so it is looked at ever less often; by UMG, every time."""
    if stop.step_by_step:
        return 1 if stop.chi2_target else 1 + done // 4
    return max(4, done // 3)


def _some(problem: Problem, rows: Ints) -> Problem:
    unmixing = None if problem.unmixing is None else problem.unmixing[rows]
    return replace(problem, values=problem.values[rows], weights=problem.weights[rows], unmixing=unmixing)
