"""Running a method on a batch, whose measurements may each have a source of their own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from unsmear.common.errors import InputError
from unsmear.neutron.covariance import Covariance
from unsmear.neutron.diagnostics import excuse_chance
from unsmear.neutron.grid import EnergyGrid
from unsmear.neutron.methods.problem import Method
from unsmear.neutron.options import Scope
from unsmear.neutron.preparation import prepare
from unsmear.neutron.reading_errors import ReadingErrors
from unsmear.neutron.readings import Readings
from unsmear.neutron.response import Response
from unsmear.neutron.solving import Run, run_method
from unsmear.neutron.sources import Source, read_source


def sources_of(readings: Readings, told: Source | None) -> Sequence[Source | None]:
    """Each measurement's source: that of its row, or else the one `told` for all."""
    by_text = {"": told}
    for row, text in enumerate(readings.sources):
        if text in by_text:
            continue
        try:
            by_text[text] = read_source(text)
        except InputError as error:
            raise InputError(f"{readings.place(row)}, column 'source': {error.args[0]}") from error
        if told not in (None, by_text[text]):
            raise InputError(
                f"{readings.place(row)} has the source '{text}', but --source is {told}. Leave one out."
            )
    return [by_text[text] for text in readings.sources] or [told] * len(readings.names)


@dataclass(frozen=True, eq=False)
class Batch:
    """All that a method is run on. With `own_grid`, results are spread over the response's groups."""

    response: Response
    readings: Readings
    errors: ReadingErrors
    scope: Scope
    sources: Sequence[Source | None]
    own_grid: bool

    def run(self, method: Method, *, covariance: bool = False) -> tuple[EnergyGrid, Run]:
        """The results' groups, and the results in the readings' order with all their flags."""
        readings, errors = self.readings, self.errors
        rows_of: dict[Source | None, list[int]] = {}
        for row, source in enumerate(self.sources):
            rows_of.setdefault(source, []).append(row)
        runs = []
        for source, rows in rows_of.items():
            scope = replace(self.scope, source=source)
            prepared = prepare(self.response, method, readings.detectors, scope, self.own_grid)
            part = (readings, errors) if len(rows_of) == 1 else (readings.take(rows), errors.of(rows))
            runs.append(run_method(method, prepared, *part, covariance))
        run = (
            _joined(runs, np.argsort(np.concatenate(list(rows_of.values()))).tolist())
            if runs[1:]
            else runs[0]
        )
        flags = excuse_chance(run.flags, run.outcome.p_value, run.outcome.p_any)
        for row, of_reading in readings.flags.items():
            flags[row] = (*of_reading, *flags[row])
        return prepared.grid, replace(run, flags=flags)

    def allowing_for(self, of_response: Mapping[str, Covariance], method: Method) -> "Batch":
        """With each response's covariance, folded with a first result, as a further error of its reading."""
        grid, first = self.run(method)
        response, used = self.response, self.response.rows_of(self.readings.detectors)
        spectra, variance = (
            grid.rebin(first.outcome.spectrum, response.grid),
            np.zeros(self.errors.sigma.shape),
        )
        for row, given in zip(response.rows_of(list(of_response)), of_response.values(), strict=True):
            if given.kind == "correlation":
                raise given.error(
                    "a correlation does not say how large the errors are. Give a relative covariance."
                )
            if row in used:
                rates = spectra * response.matrix_cm2[row] * (self.scope.calibration or 1)
                relative = given.relative_on(response.grid, response.matrix_cm2[row])
                variance[:, used.index(row)] = np.vecdot(rates @ relative, rates)
        return replace(self, errors=self.errors.with_covariance(variance[..., None] * np.eye(len(used))))


def _joined(runs: list[Run], order: list[int]) -> Run:
    names = runs[0].outcome.array_names
    numbers = {name: np.concatenate([getattr(run.outcome, name) for run in runs])[order] for name in names}
    flags = [each for run in runs for each in run.flags]
    labels = [label for run in runs for label in run.range_labels]
    return replace(
        runs[0],
        outcome=replace(runs[0].outcome, **numbers),
        flags=[flags[row] for row in order],
        range_labels=[labels[row] for row in order],
    )
