"""Maximum-likelihood expectation maximisation; in particle physics, D'Agostini's iteration."""

import numpy as np

from unsmear.core.arrays import Floats

TINY = 1e-300


def mlem_step(spectrum: Floats, matrix: Floats, values: Floats) -> Floats:
    """One update (Shepp and Vardi 1982, eq. 2.13). `matrix` is (measured, true); the rest may be batches.

    A group that nothing sees keeps its value.
    """
    folded = spectrum @ matrix.T
    ratios = np.divide(values, folded, out=np.zeros_like(folded), where=folded > 0)
    efficiency = matrix.sum(axis=0)
    return spectrum * np.where(efficiency > 0, ratios @ matrix / np.maximum(efficiency, TINY), 1)
