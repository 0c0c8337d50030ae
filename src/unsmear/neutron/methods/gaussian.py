"""The linear-Gaussian update of a spectrum by readings, for NumPy and for JAX."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from unsmear.common.arrays import Array, Namespace


class Backend(NamedTuple):
    """What differs between unfolding and training."""

    xp: Namespace
    constant: Callable[[Any], Any]  # stops gradients
    invert: Callable[[Array], Array]
    solve: Callable[[Array, Array, Callable[[Array], Array]], Array]  # (S⁻¹, r, v ↦ Sv) to S⁻¹r


def apply(matrices: Array, vectors: Array) -> Array:
    """Each matrix of a batch times its vector."""
    return (matrices @ vectors[..., None])[..., 0]


NUMPY = Backend(np, lambda arrays: arrays, np.linalg.inv, lambda inverse, vector, _: apply(inverse, vector))

_identity = cache(np.eye)


class Update(NamedTuple):
    """A batch of spectra after the update."""

    mean: Array
    step: Array  # the change of the mean, over `scale`
    variance_left: Array  # as a share of the prior's
    gain: Array  # (detectors, groups), over `scale`: how the mean follows each whitened reading
    surprise: Array  # rᵀS⁻¹r: the χ² of the readings, given the prior
    inverse: Array  # S⁻¹; its trace is the χ² that the updated mean is expected to leave


def update(backend: Backend, matrix: Array, data: Array, mean: Array, scale: Array, kernel: Array) -> Update:
    """Condition N(mean, C), C = diag(scale)·kernel·diag(scale), on data = matrix·spectrum + N(0, I).

    With S = ACAᵀ + I and r = data − A·mean, the mean moves by CAᵀS⁻¹r. It needs float64.
    """
    fixed_scale, fixed_kernel = backend.constant((scale, kernel))
    scaled = matrix * fixed_scale[:, None]
    spread = (scaled.reshape(-1, len(kernel)) @ fixed_kernel).reshape(scaled.shape)
    inverse = backend.invert(spread @ scaled.mT + _identity(matrix.shape[1]))
    gain = inverse @ spread

    def step_for(pull: Array) -> Array:
        return (apply(matrix.mT, pull) * scale) @ kernel

    residual = data - apply(matrix, mean)
    pull = backend.solve(inverse, residual, lambda vector: vector + apply(matrix, scale * step_for(vector)))
    step = step_for(pull)
    explained = backend.xp.einsum("mdg,mdg->mg", gain, spread) / fixed_kernel.diagonal()
    surprise = backend.xp.maximum(backend.xp.vecdot(residual, pull), 0)
    return Update(mean + scale * step, step, backend.xp.maximum(1 - explained, 1e-8), gain, surprise, inverse)


def rough_fluence(xp: Namespace, matrix: Array, values: Array, weights: Array, shape: Array) -> Array:
    """The fluence at which a spectrum of this shape roughly fits."""
    peaks = matrix.max(axis=-1)
    share = ((weights > 0) & (peaks > 0)) / xp.maximum(peaks, 1e-300)
    seen = xp.maximum(values, 0.5 / xp.where(weights > 0, weights, 1))  # positive even below background
    expected = apply(matrix, shape) / shape.sum(axis=-1, keepdims=True)
    return (xp.vecdot(share, seen) / xp.vecdot(share, expected))[:, None]


def whitened(
    matrix: Array, values: Array, weights: Array, unmixing: Array | None = None
) -> tuple[Array, Array]:
    """The matrix and the readings in units of σ; by QR, with no more rows than groups."""
    matrices, data = weights[..., None] * matrix, weights * values
    if unmixing is not None:
        matrices, data = unmixing @ matrices, apply(unmixing, data)
    groups = matrix.shape[-1]
    if matrix.shape[-2] <= groups:
        return matrices, data
    triangle: Array = np.linalg.qr(np.concatenate([matrices, data[..., None]], axis=2), mode="r")
    return triangle[:, :groups, :groups], triangle[:, :groups, groups]


def smooth_kernel(ln_energy: Array, length: float) -> Array:
    return np.exp(-0.5 * ((ln_energy[:, None] - ln_energy) / length) ** 2)
