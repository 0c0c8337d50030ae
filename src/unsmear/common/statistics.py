"""Statistical tests that both products use."""

import math

import numpy as np

from unsmear.common.arrays import Floats


def holm(p_values: Floats) -> Floats:
    """Holm's (1979) adjusted p-values: one under α is significant at α for the whole family."""
    order = np.argsort(p_values)
    adjusted = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)[np.argsort(order)]


def p_worse(scores: Floats, best: Floats, test_over_train: float) -> float:
    """One-sided t-test of paired scores, corrected for overlapping folds (Nadeau and Bengio 2003)."""
    from scipy.special import stdtr

    gaps = best - scores
    error = np.sqrt(gaps.var(ddof=1) * (1 / len(gaps) + test_over_train))
    return float(stdtr(len(gaps) - 1, -gaps.mean() / error)) if error else float(gaps.mean() <= 0)


def normal_cdf(values: Floats) -> Floats:
    """SciPy's takes 0.15 s to import, which a small run would not win back."""
    below, near = (values > 0).astype(float), (values > -9) & (values < 6)
    if near.sum() < 50_000:
        below[near] = np.frompyfunc(math.erfc, 1, 1)(values[near] / -math.sqrt(2)) / 2
        return below
    from scipy.special import ndtr

    return ndtr(values)


def p_value(chi2: Floats | float, dof: Floats | float) -> Floats:
    """The χ² distribution's upper tail."""
    from scipy.special import chdtrc

    return chdtrc(np.maximum(dof, 1), chi2)


def is_unlikely(chi2: float, dof: float, level: float) -> bool:
    """Whether `p_value` is under `level`. Where Chernoff's bound on the tail tells, SciPy is not imported."""
    dof = max(dof, 1)
    ratio = max(chi2 / dof, 1)
    return math.exp(-dof / 2 * (ratio - 1 - math.log(ratio))) < level or bool(p_value(chi2, dof) < level)
