"""The result of unfolding readings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from unsmear.common.arrays import Floats
from unsmear.common.errors import InputError
from unsmear.common.estimate import Estimate, sigmas_of
from unsmear.common.flags import Flag
from unsmear.common.io import FilePath
from unsmear.common.viewable import Viewable
from unsmear.neutron.bounds import Bounds, bounds_of
from unsmear.neutron.curve import Curve
from unsmear.neutron.flags import INCONSISTENT, NO_SIGNAL
from unsmear.neutron.grid import EnergyGrid
from unsmear.neutron.options import Scope
from unsmear.neutron.quantities import FLUENCE, H10, MEAN_ENERGY, Quantity
from unsmear.neutron.reading_errors import ReadingErrors
from unsmear.neutron.readings import Readings
from unsmear.neutron.response import Response
from unsmear.neutron.sources import Source

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from unsmear.neutron.meters import MeterComparison
    from unsmear.neutron.report.survey import Survey


BUDGET = ("readings", "calibration", "unresolved")  # the last axis of `Outcome.sum_parts`


def interval_ends(value: Floats, bounds: Floats, highest: float, level: float) -> tuple[Floats, Floats]:
    """`bounds` are the calibrated 95% and 68% ends. Other levels follow them, in proportion to a normal z."""
    sigmas, inner, outer = sigmas_of(level), sigmas_of(0.68), sigmas_of(0.95)
    near, far = bounds[..., [1, 2]], bounds[..., [0, 3]]
    if sigmas <= inner:
        ends = near + (value[..., None] - near) * (1 - sigmas / inner)
    else:
        ends = far + (far - near) * (sigmas - outer) / (outer - inner)
    ends = np.clip(ends, 0, np.maximum(highest, value)[..., None])
    return ends[..., 0][()], ends[..., 1][()]


@dataclass(frozen=True, eq=False)
class Outcome:
    """The numbers of a result. Every first axis runs over measurements."""

    spectrum: Floats
    spectrum_bounds: Floats
    sums: Floats  # (measurements, quantities)
    sum_bounds: Floats
    sum_parts: Floats
    sigma: Floats  # of the readings, as used
    refolded: Floats
    chi2: Floats
    dof: Floats
    p_value: Floats
    p_any: Floats  # of the best fit by any spectrum; 1 where a spectrum that fits is at hand
    covariance: Floats | None

    @property
    def array_names(self) -> list[str]:
        """Of the fields that are there."""
        return [name for name, array in vars(self).items() if array is not None]


@dataclass(frozen=True, eq=False, repr=False)
class Unfolded(Viewable):
    """Spectra, doses and the reasons to trust them or not.

    Results have a first axis over measurements, unless the readings were a single mapping or vector.
    """

    grid: EnergyGrid
    readings: Readings
    response: Response
    method: str
    outcome: Outcome
    flags_by_measurement: Sequence[tuple[Flag, ...]]
    range_labels: Sequence[str]  # such as 'below 25 MeV', where the dose may miss high energies
    errors: ReadingErrors
    scope: Scope
    sources: Sequence[Source | None]  # as told, for each measurement
    single: bool
    options: Mapping[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    files: tuple[Path, ...] = ()
    others: tuple["Unfolded", ...] = ()  # the other methods' results, for method='all'
    meters: tuple["MeterComparison", ...] = ()

    @property
    def names(self) -> tuple[str, ...]:
        return self.readings.names

    @property
    def quantities(self) -> tuple[Quantity, ...]:
        """All that `quantity` can give."""
        return self.scope.quantities

    @property
    def spectrum(self) -> Estimate:
        """Fluence per group of `grid`."""
        value, bounds = self._shaped(self.outcome.spectrum), self._shaped(self.outcome.spectrum_bounds)
        return Estimate(
            value, self.fluence.unit, "fluence per group", partial(interval_ends, value, bounds, np.inf)
        )

    @property
    def fluence(self) -> Estimate:
        return self.quantity(FLUENCE)

    @property
    def mean_energy_mev(self) -> Estimate:
        return self.quantity(MEAN_ENERGY)

    def share(self, band: str) -> Estimate:
        """The 'thermal', 'epithermal', 'fast' or 'high-energy' share of the fluence."""
        return self.quantity(f"{band} share")

    def dose(self, name: str = "H*(10)") -> Estimate:
        """A dose quantity of `unsmear list`, or one of the user's own curves."""
        return self.quantity(name)

    def quantity(self, name: str) -> Estimate:
        """Any reported quantity, by name."""
        row = self.column_of(name)
        labels = "; ".join(sorted(set(self.range_labels) - {""}))
        parts = (self.outcome.sums, self.outcome.sum_bounds, self.outcome.sum_parts)
        value, bounds, budget = (self._shaped(part[:, row]) for part in parts)
        quantity = self.quantities[row]
        return Estimate(
            value,
            quantity.unit_for(self.readings.per),
            f"{quantity.name} {labels}".strip(),
            partial(interval_ends, value, bounds, 1 if quantity.group == "share" else np.inf),
            dict(zip(BUDGET, np.moveaxis(budget, -1, 0), strict=True)),
        )

    def total(self, name: str = "H*(10)", measurements: Sequence[int] | None = None) -> Estimate:
        """The sum over a time series: each rate times its counting time, without unusable results.

        Only the counting errors average out. Its budget has `counting`, `detectors`, `calibration` and
        `unresolved`.

        Args:
            name: The fluence, a dose quantity, or one of your own curves.
            measurements: The indices of those to add up; by default all.
        """
        from unsmear.neutron.totals import total

        return total(self, name, measurements)

    def bounds(self, name: str = "H*(10)", level: float = 0.95, measurements: slice = slice(None)) -> Bounds:
        """The least and the greatest value that any non-negative spectrum allows.

        They hold up to `max_energy_mev`, or else to the end of the response, and include the calibration.

        Args:
            name: The fluence, a dose quantity, or one of your own curves.
            level: With at least this probability they hold the truth.
            measurements: Those to work them out for, at about a millisecond each.
        """
        return bounds_of(self, name, level, measurements)

    @cached_property
    def largest_dose(self) -> float:
        """The largest H*(10) of all measurements."""
        return float(self.outcome.sums[:, self.column_of(H10)].max())

    def coefficients(self, name: str = "H*(10)") -> Floats:
        """A dose quantity per unit fluence, in each group."""
        return self._curve(name).on(self.grid)

    def held_share(self, name: str = "H*(10)", measurements: slice = slice(None)) -> Floats:
        """How much of a dose comes from beyond its table, where the last coefficient was held."""
        doses = self.outcome.spectrum[measurements] * self.coefficients(name)
        held = doses @ self._curve(name).held_share(self.grid)
        return self._shaped(held / np.maximum(doses.sum(axis=1), np.finfo(float).tiny))

    @property
    def flags(self) -> Any:
        """A tuple of `Flag`s, which are strings; a list of such tuples for several measurements."""
        return self._shaped(self.flags_by_measurement)

    @property
    def unusable(self) -> Any:
        """Whether a flag forbids the result's use; an array for several measurements."""
        return self._shaped(np.array([any(f.is_failure for f in row) for row in self.flags_by_measurement]))

    @property
    def inconsistent(self) -> bool:
        """Whether some readings fit no spectrum, beyond what chance explains in this many."""
        return any(INCONSISTENT.code in flags for flags in self.flags_by_measurement)

    @property
    def chi2(self) -> Floats:
        return self._shaped(self.outcome.chi2)

    @property
    def p_value(self) -> Floats:
        return self._shaped(self.outcome.p_value)

    @property
    def residuals(self) -> Floats:
        """Measured less refolded, in σ, in the order of `readings.detectors`."""
        return self._shaped((self.readings.values - self.outcome.refolded) / self.outcome.sigma)

    @property
    def covariance(self) -> Floats:
        """Of the spectrum, calibration included."""
        if self.outcome.covariance is None:
            raise InputError("no covariance was kept. Unfold with covariance=True.")
        return self._shaped(self.outcome.covariance)

    def by_concern(self) -> list[int]:
        """The measurements by how much they need a look: failures, the most flags, the worst fits."""
        flags = self.flags_by_measurement
        failed = [any(flag.is_failure for flag in row) for row in flags]
        keys = np.array([self.outcome.p_value, [-len(row) for row in flags], np.logical_not(failed)])
        return np.lexsort(keys).tolist()

    def plot(self, measurement: int = 0, *, ax: "Axes | None" = None) -> "Figure":
        """The spectrum, the fit to the readings, and where the dose comes from; on `ax`, the first."""
        from unsmear.neutron.report.plots import plot_measurement

        return plot_measurement(self, measurement, ax)

    def to_frame(self) -> "pl.DataFrame":
        """A row for each measurement, with the columns of summary.csv."""
        import polars as pl

        from unsmear.neutron.report.tables import summary_columns

        return pl.DataFrame(summary_columns(self), nan_to_null=True)

    def save(
        self,
        folder: FilePath,
        *,
        overwrite: bool = False,
        exports: Sequence[str] = (),
        report: bool = True,
        survey: "FilePath | Survey | None" = None,
        workbook: bool = False,
        bounds: bool = False,
    ) -> Path:
        """Write the CSV files, run.json and, with `report`, report.html.

        Args:
            folder: It is made if need be.
            overwrite: Replace an earlier result there. No other file is ever replaced.
            exports: Among 'mcnp', 'openmc' and 'flu'.
            report: Draw the page too.
            survey: A survey file or `Survey`: the site, purpose, operator and more, for the report.
            workbook: Write results.xlsx too.
            bounds: Add the least and greatest H*(10) of any spectrum to summary.csv.
        """
        from unsmear.neutron.report.saving import save_result

        return save_result(
            self,
            Path(folder),
            overwrite=overwrite,
            exports=exports,
            report=report,
            survey=survey,
            workbook=workbook,
            bounds=bounds,
        )

    def __repr__(self) -> str:
        codes = sorted({flag.kind for flags in self.flags_by_measurement for flag in flags})
        dose = self.dose()
        what = f"{len(self.names)} measurements"
        if self.single and NO_SIGNAL.code in codes:
            what = f"{dose.label} under {dose.interval()[1]:.3g} {dose.unit}"
        elif self.single:
            what = f"{dose.label} {dose.value:.3g} {dose.unit}"
        what += ", DO NOT USE" * bool(np.any(self.unusable))
        return f"<Unfolded by {self.method}: {what}; flags: {', '.join(codes) or 'none'}>"

    def _shaped(self, rows: Any) -> Any:
        return rows[0] if self.single else rows

    def column_of(self, name: str) -> int:
        """Where a quantity is in `outcome.sums`."""
        names = [quantity.name for quantity in self.quantities]
        if name in names:
            return names.index(name)
        keys = ["".join(filter(str.isalnum, text.casefold())) for text in (*names, name)]
        wanted = "hp100" if keys[-1] == "hp10" else keys[-1]
        if wanted not in keys[:-1]:
            raise InputError(f"there is no quantity '{name}'. Choose from: {', '.join(names)}.")
        return keys.index(wanted)

    def _curve(self, name: str) -> Curve:
        curve = self.quantities[self.column_of(name)].curve
        if curve is None:
            raise InputError(f"'{name}' has no coefficients. Name a dose quantity, such as H*(10).")
        return curve
