"""Intervals for a spectrum that no trained head speaks for."""

import numpy as np

from unsmear.common.arrays import Floats
from unsmear.neutron.methods.gaussian import NUMPY, apply, update, whitened
from unsmear.neutron.methods.problem import NORMAL_QUANTILES, Problem, Solution


def with_linear_errors(
    problem: Problem, spectrum: Floats, scale: Floats, kernel: Floats, widening: float = 1
) -> Solution:
    """The truth is taken as `spectrum` plus changes of size `scale` and correlation `kernel`.

    The readings rule some of these changes out, and may call for others that `spectrum` stopped short of.
    """
    matrix, data = whitened(problem.matrix, problem.values, problem.weights, problem.unmixing)
    refit = update(NUMPY, matrix, data, spectrum, scale, kernel)
    shift, gain = refit.mean - spectrum, refit.gain * scale[:, None]
    group_variance = scale**2 * kernel.diagonal() * refit.variance_left + shift**2

    gradients = problem.sums.gradients(np, spectrum)
    follows = gradients @ gain.mT
    blind = (gradients - follows @ matrix) * scale[:, None]
    noise = np.vecdot(follows, follows)
    spread = (blind.reshape(-1, len(kernel)) @ kernel).reshape(blind.shape)
    variance = abs(np.vecdot(spread, blind)) + noise + apply(gradients, shift) ** 2

    covariance = None
    if problem.wants_covariance:
        before = kernel * scale[:, None] * scale[..., None]
        covariance = widening**2 * (before - gain.mT @ matrix @ before + shift[:, None] * shift[..., None])
    quantiles = np.multiply(NORMAL_QUANTILES, widening)
    return Solution(
        spectrum=spectrum,
        spectrum_offsets=np.sqrt(group_variance)[..., None] * quantiles,
        quantity_offsets=np.sqrt(variance)[..., None] * quantiles,
        noise_share=noise / np.maximum(variance, np.finfo(float).tiny),
        dof=problem.detectors_read.astype(float),
        covariance=covariance,
        closer=refit.mean,
    )
