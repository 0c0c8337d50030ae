"""The sums over a spectrum that every result reports."""

from collections.abc import Sequence

import numpy as np

from unsmear.core.curve import Curve
from unsmear.core.grid import EnergyGrid
from unsmear.core.problem import Quantities

BANDS_MEV = {
    "thermal": (1e-30, 4e-7),
    "epithermal": (4e-7, 0.1),
    "fast": (0.1, 20),
    "high_energy": (20, 1e30),
}
FLUENCE, FIRST_SHARE, MEAN_ENERGY, H10 = 0, 1, 5, 6  # rows of `reported_quantities`


def reported_quantities(grid: EnergyGrid, doses: Sequence[Curve], own: Sequence[Curve] = ()) -> Quantities:
    """Fluence, its shares, mean energy, `doses` (H*(10) first), `own` curves, and their ratios to H*(10)."""
    rows = [(np.ones(len(grid)), -1)]
    rows += [(grid.share_between(*limits), FLUENCE) for limits in BANDS_MEV.values()]
    rows += [(np.diff(grid.edges_mev) / grid.lethargy, FLUENCE)]
    rows += [(curve.on(grid), -1) for curve in (*doses, *own)]
    rows += [(curve.on(grid), H10) for curve in own]
    curves, denominators = zip(*rows, strict=True)
    return Quantities(np.array(curves), np.array(denominators))
