"""Layers, written against an array namespace so that NumPy runs what JAX trained."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from unsmear.common.arrays import Array, Namespace

Weights: TypeAlias = dict[str, Array]


def init_linear(rng: "np.random.Generator", name: str, inputs: int, outputs: int, gain: float = 1) -> Weights:
    """Uniform weights after Glorot and Bengio (2010), and zero biases."""
    bound = gain * np.sqrt(6 / (inputs + outputs))
    return {
        f"{name}.w": rng.uniform(-bound, bound, (inputs, outputs)).astype(np.float32),
        f"{name}.b": np.zeros(outputs, np.float32),
    }


def linear(weights: Weights, name: str, inputs: Array) -> Array:
    return inputs @ weights[f"{name}.w"] + weights[f"{name}.b"]


def init_mlp(rng: "np.random.Generator", name: str, widths: Sequence[int]) -> Weights:
    """Layers `name.0`, `name.1`, … through `widths`, input and output included."""
    weights: Weights = {}
    for layer, (inputs, outputs) in enumerate(pairwise(widths)):
        weights |= init_linear(rng, f"{name}.{layer}", inputs, outputs)
    return weights


def mlp(weights: Weights, name: str, inputs: Array, activation: Callable[[Array], Array]) -> Array:
    """The layers of `init_mlp`, with `activation` between them and none after the last."""
    values, layer = linear(weights, f"{name}.0", inputs), 1
    while f"{name}.{layer}.w" in weights:
        values = linear(weights, f"{name}.{layer}", activation(values))
        layer += 1
    return values


def leaky_relu(xp: Namespace, values: Array, slope: float = 0) -> Array:
    return xp.maximum(values, slope * values)


def silu(xp: Namespace, values: Array) -> Array:
    half = 0.5 * values
    return half + half * xp.tanh(half)  # x·sigmoid(x), which cannot overflow in this form


def softplus(xp: Namespace, values: Array) -> Array:
    return xp.maximum(values, 0) + xp.log1p(xp.exp(-abs(values)))


def rms_norm(xp: Namespace, values: Array) -> Array:
    return values / xp.sqrt(xp.vecdot(values, values)[..., None] / values.shape[-1] + 1e-6)
