"""An analysis of histograms, with a response matrix."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from unsmear.common.arrays import Floats
from unsmear.common.errors import InputError
from unsmear.common.io.output import files_among
from unsmear.events.algebra import dense, outer, rows_times, tensor_product
from unsmear.events.axis import Axis, same_edges, shape_of
from unsmear.events.bins import Bins, used_bins
from unsmear.events.cells import membership, subdivided
from unsmear.events.given import GivenHistogram, GivenResponse, inner
from unsmear.events.inputs.analysis import BORROWED, Analysis, refuse_other_size
from unsmear.events.inputs.matching import axes_of_matrix, merged_bins
from unsmear.events.inputs.matrix import ResponseMatrix, agreed, flow_axes, trimmed, values_on, with_fakes
from unsmear.events.inputs.measurement import Measurement, measure_histogram
from unsmear.events.inputs.priors import prior_in_cells
from unsmear.events.inputs.splitting import finer_axis, parts_of, split
from unsmear.events.io.binned import HistogramSource, histogram_of, response_of
from unsmear.events.methods.registry import method_named
from unsmear.events.methods.solver import Task
from unsmear.events.migration import Migration, SimulatedSums
from unsmear.events.options import Background, Options, Variation
from unsmear.events.systematics import BinnedVariation
from unsmear.events.unfolder import NO_EFFICIENCY, Unfolder

EXACT = "The response holds probabilities, so the bands leave out the finite size of its simulation."
UNLABELLED = "The response is a square grid without edges: its {} were taken as the measured bins."


@dataclass(frozen=True, eq=False)
class HistogramInput:
    data: HistogramSource
    response: HistogramSource
    generated: HistogramSource | None
    no_efficiency: bool
    fakes: HistogramSource | None
    simulated_measured: HistogramSource | None
    transpose: bool
    decimal: str | None

    def analysis(
        self,
        bins: Bins | None,
        options: Options,
        backgrounds: Sequence[Background],
        variations: Sequence[Variation],
    ) -> Analysis:
        method = method_named(options.method)
        if method.by_network:
            raise InputError(
                f"{options.method} needs events and a --model. For a histogram choose another --method."
            )
        measured, true = axes_of_matrix(self._response, self._data, self._generated, bins)
        matrix = ResponseMatrix.of(self._response, measured, true)
        axes, flowing = merged_bins(true, bins), flow_axes(matrix)
        if method.is_diagonal and not (
            len(measured) == len(true)
            and all(same_edges(a.edges, b.edges) for a, b in zip(measured, true, strict=True))
        ):
            raise InputError(
                f"{options.method} needs the same measured and true bins. Choose another --method."
            )
        counted, is_known = self._counted(matrix, self._generated)
        counted = trimmed(self._with_fakes(counted, matrix, is_known), flowing)
        parts = parts_of(flowing, len(counted.cells)) if is_known and method.is_fit else 1
        cells = tuple(finer_axis(axis, parts) for axis in flowing)
        masks = [each.masked for each in (self._data, *self._samples(backgrounds)) if each.masked is not None]
        used = used_bins(measured, options.measured_range, options.mask) & ~np.any(
            [mask.ravel() for mask in masks], axis=0
        )

        def migration_of(own: SimulatedSums) -> Migration:
            return Migration.of(measured, cells, split(own, flowing, cells)).only(used)

        migration, unsplit = migration_of(counted), None
        if parts > 1:
            owners = tensor_product(list(map(membership, flowing, cells)))
            unsplit = rows_times(dense(Migration.of(measured, flowing, counted).probability) @ owners, used)
        per_bin = (
            max(parts // 2, 1) if len(true) == 1 or np.prod(shape_of(flowing)) * 2 ** len(true) <= 300 else 1
        )
        knots = tuple(
            np.union1d(subdivided(axis.edges, per_bin), own.edges[np.isfinite(own.edges)][[0, -1]])
            for axis, own in zip(true, cells, strict=True)
        )
        task = Task(
            axes,
            migration,
            options,
            prior_in_cells(options, migration, axes, self.decimal),
            knots,
            unsplit=unsplit,
        )

        notes = [NO_EFFICIENCY] * self.no_efficiency + [EXACT] * bool(np.isinf(migration.trials).all())
        if (
            isinstance(self.response, str | Path)
            and self._response.true_axes is None
            and len(set(self._response.cells.shape)) == 1
        ):
            notes.append(UNLABELLED.format("columns" if self.transpose else "rows"))
        notes += self._weight_notes(counted)
        varied = []
        for number, variation in enumerate(variations, 1):
            name = variation.name or f"variation_{number}"
            sides = (self._varied(name, side, matrix, counted, flowing, notes) for side in variation.sides)
            varied.append(BinnedVariation(name, tuple(map(migration_of, sides))))

        def measurement(name: str, given: GivenHistogram) -> Measurement:
            values, variances = values_on(name, given, measured, "measured")
            outside = abs(values).sum() - abs(inner(values)).sum()
            return measure_histogram(
                inner(values), inner(variances), outside, measured, options.energy_scale_uncertainty
            )

        samples = [measurement("--background", each) for each in self._samples(backgrounds)]
        if not all(sample.histograms[0].gross.any() for sample in samples):
            raise InputError("a --background is empty within the data's range. Check it, or leave it out.")
        sources = [
            self.data,
            self.response,
            self.generated,
            self.fakes,
            self.simulated_measured,
            options.prior,
        ]
        sources += [each.sample for each in backgrounds] + [
            part for each in variations for side in each.sides for part in side
        ]
        return Analysis(
            Unfolder(task, used),
            measurement("the data", self._data),
            list(zip(backgrounds, samples, strict=True)),
            tuple(varied),
            tuple(dict.fromkeys(notes)),
            files_among(*sources),
        )

    @cached_property
    def _data(self) -> GivenHistogram:
        data = histogram_of(self.data, self.decimal, counted=True)
        values = inner(data.values).ravel()
        widths = outer([np.diff(axis.own_edges) for axis in data.axes]) if data.axes else np.ones(len(values))
        is_normalised = np.isclose([values.sum(), values @ widths], 1, 1e-4).any() and (values % 1).any()
        if is_normalised and np.array_equal(data.variances, abs(data.values)):
            raise InputError("the data are normalised to 1, so their errors are unknown. Give the counts.")
        return data

    @cached_property
    def _response(self) -> GivenResponse:
        return self._read_response(self.response)

    @cached_property
    def _generated(self) -> GivenHistogram | None:
        return None if self.generated is None else histogram_of(self.generated, self.decimal)

    def _samples(self, backgrounds: Sequence[Background]) -> list[GivenHistogram]:
        return [histogram_of(each.sample, self.decimal, counted=True) for each in backgrounds]

    def _read_response(self, source: HistogramSource) -> GivenResponse:
        return response_of(
            source, measured_dimensions=self._data.values.ndim, transpose=self.transpose, decimal=self.decimal
        )

    def _counted(
        self, matrix: ResponseMatrix, generated: GivenHistogram | None
    ) -> tuple[SimulatedSums, bool]:
        totals = (
            None if generated is None else values_on("--generated", generated, matrix.true, "true")[0].ravel()
        )
        return matrix.counted(totals, self.no_efficiency)

    def _weight_notes(self, counted: SimulatedSums) -> list[str]:
        """The response and the generated particles of one simulation have events of about one weight."""
        given, own = self._generated, counted.weight @ counted.cells.sum(axis=0) / counted.cells.sum()
        if (
            given is None
            or not own
            or ((given.values % 1).any() and np.array_equal(given.variances, given.values))
        ):
            return []
        theirs, efficiency = (
            given.variances.sum() / given.values.sum(),
            counted.cells.sum() / counted.generated.sum(),
        )
        if not own < theirs / 30 or efficiency > 0.03:
            return []
        return [
            f"An event weighs {own:.3g} in the response, but {theirs:.3g} in the generated particles, and "
            f"the efficiency comes out as {efficiency:.2g}. If only one of them was scaled, the result is "
            "wrong by that factor."
        ]

    def _with_fakes(self, counted: SimulatedSums, matrix: ResponseMatrix, is_known: bool) -> SimulatedSums:
        def read(name: str, source: HistogramSource) -> Floats:
            if not is_known:
                raise InputError(
                    f"with a response of probabilities, {name} needs --generated to tell the fakes' share."
                )
            return inner(
                values_on(name, histogram_of(source, self.decimal), matrix.measured, "measured")[0]
            ).ravel()

        fakes = np.zeros(len(counted.cells)) if matrix.fakes is None else matrix.fakes
        if self.simulated_measured is None and self.fakes is not None:
            more, real = read("--fakes", self.fakes), counted.cells.sum(axis=1)
            if (more >= real * (1 - 1e-6)).all() and more.sum() < 2 * real.sum():
                raise InputError(
                    "--fakes holds more events than the response in every bin, so it seems to be all of the "
                    "simulation's measured events. Give those as --simulated-measured."
                )
            fakes = fakes + more
        if self.simulated_measured is None:
            return with_fakes(counted, fakes)
        if self.fakes is not None:
            raise InputError("--fakes and --simulated-measured both give the fakes. Leave one out.")
        everything = read("--simulated-measured", self.simulated_measured)
        fakes = everything - counted.cells.sum(axis=1)
        if fakes.sum() < -1e-3 * everything.sum():
            raise InputError(
                "--simulated-measured holds fewer events than the response. It must hold every measured "
                "event of the same simulation; for the fakes alone, use --fakes."
            )
        return with_fakes(counted, np.where(abs(fakes) > 1e-6 * abs(everything), fakes, 0))

    def _varied(
        self,
        name: str,
        side: tuple[Any, Any],
        nominal: ResponseMatrix,
        counted: SimulatedSums,
        flowing: tuple[Axis, ...],
        notes: list[str],
    ) -> SimulatedSums:
        given = self._read_response(side[0])
        if given.cells.ndim > 2 or len(nominal.true) == len(nominal.measured) == 1:
            agreed(name, given.measured_axes, nominal.measured, "measured")
            agreed(name, given.true_axes, nominal.true, "true")
        matrix = ResponseMatrix.of(given, nominal.measured, nominal.true)
        borrows = side[1] is None and self._generated is not None and matrix.own_totals is None
        generated = (
            self._generated if borrows else None if side[1] is None else histogram_of(side[1], self.decimal)
        )
        varied = self._counted(matrix, generated)[0]
        if matrix.fakes is None or not matrix.fakes.any():
            varied = replace(
                varied,
                fakes=counted.fakes
                * (varied.generated.sum() / self._counted(nominal, self._generated)[0].generated.sum()),
            )
        else:
            varied = with_fakes(varied, matrix.fakes)
        varied = trimmed(varied, flowing)
        if borrows:
            refuse_other_size(counted, varied, name)
            notes.append(BORROWED)
        return varied
