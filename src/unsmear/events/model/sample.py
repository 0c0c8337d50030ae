"""Events as the methods need them, out of a table's rows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from unsmear.common.arrays import Bools, Floats
from unsmear.common.errors import InputError
from unsmear.common.units import conversion, split_heading
from unsmear.events.axis import Variable
from unsmear.events.io.cut import Cut
from unsmear.events.io.table import EventTable
from unsmear.events.model.generated import Generated

MAX_SIMULATED = 100_000_000
MIN_ACCEPTED = 200
MAX_AXES = 3
MAX_CATEGORIES = 50
_FEW_VALUES = 12  # a true column with no more whole numbers than this is a category
_LARGEST = 1e30  # events are kept in single precision
REAL_LOSSES = 0.005  # of the particles; fewer lost ones are taken for stray cells


@dataclass(frozen=True)
class EventColumns:
    """Which columns hold what, and the cut that applies to simulation and data alike."""

    truth: tuple[str, ...]
    measured: tuple[str, ...]
    weight: str | None = None
    cut: str = ""
    labels: Mapping[str, Sequence[str]] = field(default_factory=dict)  # of the columns that hold text
    units: Mapping[str, str] = field(default_factory=dict)  # that the simulation's headings name

    def __post_init__(self) -> None:
        keys = [name.casefold() for name in (*self.truth, *self.measured, *filter(None, [self.weight]))]
        if not self.measured or len(set(keys)) < len(keys) or not all(keys):
            raise InputError("--truth, --measured and --weight must name different columns, each once.")
        if not 1 <= len(self.truth) <= MAX_AXES:
            raise InputError(f"--truth names {len(self.truth)} columns; give 1 to {MAX_AXES}.")
        for name in set(map(str.casefold, self.truth)) & set(map(str.casefold, Cut(self.cut).columns)):
            raise InputError(f"--cut uses '{name}', which the data lack. Cut on measured columns only.")


@dataclass(frozen=True, eq=False)
class Rows:
    """A chunk of a table. `truth` is NaN for a fake, a number for a category, and absent in data."""

    truth: Floats  # (rows, true columns)
    measured: Floats  # (rows, measured columns)
    weights: Floats
    selected: Bools  # measured in full, and through the cut

    @property
    def real(self) -> Bools:
        return np.asarray(np.isfinite(self.truth).all(axis=1))

    def __getitem__(self, rows: np.ndarray | slice) -> "Rows":
        return Rows(self.truth[rows], self.measured[rows], self.weights[rows], self.selected[rows])


def read_rows(table: EventTable, columns: EventColumns, variables: Sequence[Variable] = ()) -> Iterator[Rows]:
    """With the true columns, if their `variables` are given."""
    cut, done, true = Cut(columns.cut), 0, columns.truth[: len(variables)]
    names = [*columns.measured, *cut.columns, *true, *filter(None, [columns.weight])]
    labels = {name: tuple(known) for name, known in columns.labels.items() if name in names}
    factors = {name: _conversion(table, name, columns.units[name]) for name in names if name in columns.units}
    for chunk in table.chunks(names, categories=labels):
        chunk |= {name: factor * chunk[name] for name, factor in factors.items() if factor != 1}
        measured = np.array([chunk[name] for name in columns.measured]).T
        count, complete = len(measured), np.isfinite(measured).all(axis=1)
        truth = np.empty((count, len(true)))
        for column, name, variable in zip(truth.T, true, variables, strict=True):
            column[:] = chunk[name] if name in labels else _held(chunk[name], variable, table, name)
        truth[np.isnan(truth).any(axis=1)] = np.nan
        weights = chunk[columns.weight] if columns.weight else np.ones(count)
        counts = complete | np.isfinite(truth).any(axis=1)
        for row in np.flatnonzero(~(abs(weights) < _LARGEST) & counts)[:1] if columns.weight else ():
            found = "NaN or empty" if np.isnan(weights[row]) else f"{weights[row]:g}"
            raise InputError(
                f"{table}, event {done + row + 1}: the weight in '{columns.weight}' is {found}. Give every "
                f"event a weight under {_LARGEST:g}, or remove the row."
            )
        done += count
        yield Rows(
            truth, measured.clip(-_LARGEST, _LARGEST, out=measured), weights, complete & cut.passes(chunk)
        )


def _conversion(table: EventTable, name: str, unit: str) -> float:
    """To the simulation's unit. A heading that names none is taken to be in it."""
    own = split_heading(table.heading(name))
    if (factor := conversion(own.unit, unit) if own.unit else 1.0) is None:
        raise InputError(
            f"{table}: '{name}' is in {own.unit_text}, but the simulation's is in {unit}. Check it."
        )
    return factor


def _held(values: Floats, variable: Variable, table: EventTable, name: str) -> Floats:
    if not variable.categories:
        return np.clip(values * variable.factor, -_LARGEST, _LARGEST)
    levels = np.array(variable.categories, float)
    if (strange := values[~np.isin(values, levels) & np.isfinite(values)]).size:
        raise InputError(f"{table}: '{name}' holds {strange[0]:g}, which the model's simulation did not.")
    return np.where(np.isnan(values), np.nan, np.searchsorted(levels, values))


@dataclass(frozen=True, eq=False)
class Simulation:
    """The selected rows, fakes included, in the file's order; and what was generated."""

    selected: Rows
    generated: Generated
    has_lost: bool
    variables: tuple[Variable, ...]


def read_simulation(table: EventTable, columns: EventColumns, known: Sequence[Variable] = ()) -> Simulation:
    """`known` are the true variables of a model that this simulation is to match."""
    variables = tuple(known) or tuple(_variable(table, columns, name) for name in columns.truth)
    selected, truths, weights, count, lost = [], [], [], 0, 0
    for rows in read_rows(table, columns, variables):
        if (count := count + len(rows.weights)) > MAX_SIMULATED:
            raise InputError(f"{table} has more rows than the limit of {MAX_SIMULATED:,}. Use a part of it.")
        real = rows.real
        # Besides empty cells, jobs mark a miss by a deposit of 0, or by -1 or -999, which a cut takes out.
        failed = rows.measured[real & ~rows.selected]
        marked = (failed < 0).all(axis=1) & (failed == failed.min(initial=0)).any(axis=1)
        lost += int(((np.isnan(failed) | (failed == 0)).any(axis=1) | marked).sum())
        truths.append(rows.truth[real].astype(np.float32))
        weights.append(rows.weights[real].astype(np.float32))
        kept = rows[rows.selected & (rows.weights != 0)]
        selected.append([part.astype(np.float32) for part in (kept.truth, kept.measured, kept.weights)])
    accepted = sum(int(np.isfinite(part[0][:, 0]).sum()) for part in selected)
    if accepted < MIN_ACCEPTED:
        raise InputError(
            f"{table} has {accepted} accepted events with a true "
            f"value{' after the cut' * bool(columns.cut)}; at least {MIN_ACCEPTED} are needed, and 100,000 "
            "serve well. Check the columns, or simulate more."
        )
    truth, measured, kept_weights = map(np.concatenate, zip(*selected, strict=True))
    for name, column in zip(columns.truth, truth.T, strict=True):
        if np.nanmin(column) == np.nanmax(column):
            raise InputError(f"{table}: '{name}' is the same in every accepted row. Simulate a range of it.")
    if kept_weights.sum(dtype=float) <= 0:
        raise InputError(f"{table}: the weights in '{columns.weight}' sum to zero or less. Check the column.")
    everything = np.concatenate(truths)
    events = Rows(truth, measured, kept_weights, np.ones(len(measured), bool))
    has_lost = lost > max(REAL_LOSSES * len(everything), 3)
    return Simulation(events, Generated.from_rows(everything, np.concatenate(weights)), has_lost, variables)


def _variable(table: EventTable, columns: EventColumns, name: str) -> Variable:
    variable = Variable.of_heading(table.heading(name))
    if name in columns.labels:
        if len(columns.labels[name]) > MAX_CATEGORIES:
            raise InputError(
                f"{table}: '{name}' has over {MAX_CATEGORIES} different texts. Check the column."
            )
        return Variable(variable.name, "", tuple(columns.labels[name]))
    levels: Floats = np.empty(0)
    for chunk in table.chunks([name]) if not variable.unit else ():
        levels = np.union1d(levels, chunk[name][np.isfinite(chunk[name])])
        if len(levels) > _FEW_VALUES or (levels % 1).any():
            return variable
    return replace(variable, categories=tuple(str(int(level)) for level in levels))
