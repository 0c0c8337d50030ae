"""`unsmear events unfold` and `test`."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from unsmear.cli.common import NoReport, Overwrite, printable
from unsmear.cli.events.inputs import DetectorArguments, SystematicArguments
from unsmear.cli.events.options import MethodArguments, text
from unsmear.cli.groups import grouped
from unsmear.common.io.digests import digests_aside
from unsmear.common.report.drawing import drawing_aside
from unsmear.events.report.exports.registry import EXPORTS, export_named

ExportName = StrEnum("ExportName", {name: name for name in EXPORTS})  # type: ignore[misc]


@contextmanager
def _work_aside(detector: DetectorArguments, no_report: bool) -> Iterator[None]:
    """Enter it first of all: the plotting library and the inputs' digests are then ready with the result."""
    drawing = nullcontext() if no_report else drawing_aside("unsmear.events.report.plots")
    with drawing, digests_aside([*detector.data, *filter(None, [detector.model])]):
        yield


def announce(result: object, table: Path, no_report: bool) -> None:
    for line in repr(result).splitlines():
        typer.echo(printable(line))
    typer.echo(f"Wrote {table}" + f" and {table.with_name('report.html')}" * (not no_report))


@grouped
def unfold(
    detector: DetectorArguments,
    systematics: SystematicArguments,
    how: MethodArguments,
    out: Annotated[Path | None, text("DIR", "[default: the data's name, with -unfolded]")] = None,
    export: Annotated[
        list[ExportName] | None,
        typer.Option(metavar="|".join(EXPORTS), case_sensitive=False, help="Write this too. Repeat it."),
    ] = None,
    root: Annotated[bool, typer.Option("--root", help="Short for --export root.")] = False,
    no_report: NoReport = False,
    overwrite: Overwrite = False,
) -> None:
    """Unfold measured events, or a histogram, to the true spectrum."""
    with _work_aside(detector, no_report):
        from unsmear import events
        from unsmear.common.io.output import check_result_folder

        out, exports = out or detector.folder("unfolded"), [*map(str, export or ()), *["root"] * root]
        check_result_folder(out, overwrite=overwrite)
        for name in exports:
            export_named(name)  # an extra that is missing is named before the work
        function = events.unfold if detector.model else events.unfold_histogram
        result = function(**detector.keywords(), **systematics.keywords(), **how.keywords())
        result.save(out, overwrite=overwrite, report=not no_report, exports=exports)
    announce(result, out / "spectrum.csv", no_report)
    if result.fits_no_spectrum:
        raise typer.Exit(3)


@grouped
def test(
    detector: DetectorArguments,
    theory: Annotated[Path, text("FILE", "A histogram of the generated particles that it predicts.")],
    systematics: SystematicArguments,
    shape_only: Annotated[bool, typer.Option("--shape-only", help="Fit the theory's normalisation.")] = False,
    out: Annotated[Path | None, text("DIR", "[default: the data's name, with -test]")] = None,
    no_report: NoReport = False,
    overwrite: Overwrite = False,
) -> None:
    """Fold a theory forward, and give its p-value with the systematics."""
    with _work_aside(detector, no_report):
        from unsmear import events
        from unsmear.common.io.output import check_result_folder

        out = out or detector.folder("test")
        check_result_folder(out, overwrite=overwrite)
        result = events.test(
            theory=theory, shape_only=shape_only, **detector.keywords(), **systematics.keywords()
        )
        result.save(out, overwrite=overwrite, report=not no_report)
    announce(result, out / "test.csv", no_report)
