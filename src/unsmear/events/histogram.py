"""Histograms of weighted events, on any number of axes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from unsmear.common.arrays import Floats, Ints

PIECE_ROWS = 65_536  # whose arrays stay in the cache
_TABLE = 16_384
_ENOUGH = 30  # effective entries, from which a bin's own sums tell what an event in it weighs


@dataclass(frozen=True, eq=False)
class Histogram:
    """`sums` are four arrays shaped like the axes: what was added, its variance, what was taken off (as
    background or by negative weights), and its variance. The properties are flat, the last axis fastest."""

    sums: Floats

    @classmethod
    def empty(cls, shape: Sequence[int]) -> "Histogram":
        return cls(np.zeros((4, *shape)))

    @classmethod
    def of_counts(cls, counts: Floats, variance: Floats) -> "Histogram":
        below = counts < 0
        return cls(np.array([counts * ~below, variance * ~below, -counts * below, variance * below], float))

    @classmethod
    def of(cls, values: Floats, weights: Floats, edges: Sequence[Floats]) -> "Histogram":
        """`values` has a column for each axis."""
        shape = [len(axis) - 1 for axis in edges]
        places, size = cell_of(values, edges), int(np.prod(shape))
        sums = np.zeros((4, size + 1))
        if (weights == 1).all():
            sums[:2] = np.bincount(places, minlength=size + 1)
        else:
            added, removed = np.maximum(weights, 0, dtype=float), np.maximum(-weights, 0, dtype=float)
            sums[:] = [np.bincount(places, w, size + 1) for w in (added, added**2, removed, removed**2)]
        return cls(sums[:, :-1].reshape(4, *shape))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.sums.shape[1:]

    @cached_property
    def counts(self) -> Floats:
        return (self.sums[0] - self.sums[2]).ravel()

    @property
    def variance(self) -> Floats:
        return (self.sums[1] + self.sums[3]).ravel()

    @property
    def gross(self) -> Floats:
        return (self.sums[0] + self.sums[2]).ravel()

    def __add__(self, other: "Histogram") -> "Histogram":
        return Histogram(self.sums + other.sums)

    def __sub__(self, other: "Histogram") -> "Histogram":
        return Histogram(self.sums + np.roll(other.sums, 2, axis=0))

    def __mul__(self, factor: float | np.ndarray) -> "Histogram":
        """By one factor, or one for each bin; none may be negative."""
        factors = np.broadcast_to(factor, self.counts.shape).reshape(self.shape).astype(float)
        return Histogram(self.sums * [factors, factors**2, factors, factors**2])

    @cached_property
    def typical_weight(self) -> Floats:
        """What one added event weighs in each bin."""
        added, variance = self.sums[:2]
        overall = variance.sum() / added.sum() if variance.any() and added.any() else 1.0
        nearby = ratio(blurred(variance, 3), blurred(added, 3))
        own, is_telling = ratio(variance, added), added**2 > _ENOUGH * variance
        weight = np.where(is_telling, own, np.maximum(own, nearby))
        return np.where(weight > 0, weight, overall).ravel()

    @cached_property
    def cancelled(self) -> Floats:
        """What the events taken off add to each bin's variance, in added events, without their own noise."""
        removed, variance = self.sums[2:]
        unit = self.typical_weight.reshape(self.shape)
        raw = removed + variance / unit
        smooth = blurred(raw, 2)
        noise = 3 * np.sqrt(blurred(variance * (1 + ratio(variance, removed) / unit) ** 2, 2))
        return np.clip(smooth, raw - noise, raw + noise).ravel()


def bin_of(values: Floats, edges: Floats) -> Ints:
    """Each value's bin; one past the last if outside. In single precision, as models store events."""
    passed = edges_passed(values.astype(np.float32, copy=False), edges.astype(np.float32))
    return np.append(len(edges) - 1, np.arange(len(edges))).take(passed)


def edges_passed(values: Floats, edges: Floats) -> Ints:
    """How many edges lie at or below each value. A table spares most values the slow binary search."""
    finite = edges[np.isfinite(edges)]
    if len(values) < _TABLE or len(finite) < 2:
        return np.searchsorted(edges, values, side="right")

    step = np.ptp(finite.astype(float)) / _TABLE

    def entry_of(numbers: Floats) -> Ints:
        shares = np.subtract(numbers, finite[0] - step, dtype=float)
        shares *= 1 / step
        return np.maximum(np.fmin(shares, _TABLE + 2, out=shares), 0, out=shares).astype(np.intp)

    within = np.bincount(entry_of(edges), minlength=_TABLE + 3)
    passed = np.where(within, -1, within.cumsum()).take(entry_of(values))
    doubtful = np.flatnonzero(passed < 0)
    passed[doubtful] = np.searchsorted(edges, values[doubtful], side="right")
    return passed


def cell_of(values: Floats, edges: Sequence[Floats]) -> Ints:
    """Each row's cell, the last axis running fastest; one past the last if outside."""
    if len(values) > PIECE_ROWS:
        return np.concatenate([cell_of(values[piece], edges) for piece in pieces_of(len(values))])
    if len(edges) == 1:
        return bin_of(values[:, 0], edges[0])
    cells, outside, size = np.zeros(len(values), np.intp), np.zeros(len(values), bool), 1
    for column, axis in zip(values.T, edges, strict=True):
        places, count = bin_of(column, axis), len(axis) - 1
        cells, outside, size = cells * count + places, outside | (places == count), size * count
    return np.where(outside, size, cells)


def pieces_of(rows: int, least: int = 0) -> list[slice]:
    """Runs of `PIECE_ROWS` rows, or of `least` if that is more."""
    size = max(PIECE_ROWS, least)
    return [slice(start, start + size) for start in range(0, rows, size)]


def centres(edges: Floats) -> Floats:
    return (edges[1:] + edges[:-1]) / 2


def ratio(above: Floats, below: Floats) -> Floats:
    """Zero where `below` is not positive."""
    return np.divide(above, below, out=np.zeros(np.broadcast(above, below).shape), where=below > 1e-200)


def blurred(values: Floats, width: float | Sequence[float]) -> Floats:
    """Averaged over neighbours, with Gaussian weights of σ = `width` places along each axis."""
    for axis, each in enumerate([width] * values.ndim if isinstance(width, int | float) else width):
        if each:
            values = (values.swapaxes(axis, -1) @ _window(values.shape[axis], each).T).swapaxes(axis, -1)
    return values


@lru_cache(maxsize=32)
def _window(size: int, width: float) -> Floats:
    distance = np.arange(size) / width
    kernel = np.where(distance < 8, np.exp(-0.5 * np.minimum(distance, 8) ** 2), 0)
    rows = kernel[abs(np.arange(size)[:, None] - np.arange(size))]
    return rows / rows.sum(axis=1, keepdims=True)
