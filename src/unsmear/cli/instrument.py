"""The commands about an instrument: `fold`, `calibrate` and `plan`."""

from pathlib import Path
from typing import Annotated

import typer

from unsmear.cli import input_options as how
from unsmear.cli.common import Overwrite, Seed, parse_energy_mev, parse_fraction, print_table, progress_bar

Uncertainty = Annotated[str, typer.Option(help="Each reading's own relative error.")]
_MOST_PRINTED = 10


def fold(
    spectra: Annotated[str, typer.Argument(help="A file of spectra, or a name from `unsmear list spectra`.")],
    response: how.ResponseName,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The readings, as `unfold` takes them.")],
    doses: Annotated[Path | None, typer.Option(metavar="FILE", help="Write every dose quantity too.")] = None,
    overwrite: Overwrite = False,
    energies: how.Energies = None,
    energy_unit: how.EnergyUnit = None,
    per: how.Per = None,
    decimal: how.Decimal = None,
) -> None:
    """Work out the readings and doses that spectra give."""
    from unsmear.api import folding, loading

    layout = how.layout_from(energies, energy_unit, per, decimal)
    folded = folding.fold(loading.read_spectra(spectra, layout), loading.read_response(response, layout))
    folded.save(out, doses, overwrite=overwrite)
    for note in (*folded.spectra.notes, *folded.response.notes):
        typer.echo(f"Note: {note}")
    columns = (folded.spectra.names[:_MOST_PRINTED], folded.spectra.fluence.sum(axis=1), folded.dose_psv())
    rows = [(name, f"{fluence:.4g}", f"{dose:.4g}") for name, fluence, dose in zip(*columns, strict=False)]
    print_table(("Spectrum", "Fluence, 1/cm²", "H*(10), pSv"), rows)
    if (beyond := folded.share_beyond_response).max() > 1e-3:
        typer.secho(
            f"! {(beyond > 1e-3).sum()} spectra have fluence (up to {beyond.max():.1%}) beyond the "
            f"response's {folded.response.grid.group_label(0, -1)}. The doses count it; the readings cannot.",
            fg="yellow",
        )
    typer.echo(f"The readings are in {out}, a row for each spectrum.")


def calibrate(
    readings: Annotated[Path, typer.Argument(help="Readings in the source's field, without room scatter.")],
    response: how.ResponseName,
    source: Annotated[str, typer.Option(metavar="cf252|ambe|FILE", help="The source's spectrum.")],
    fluence: Annotated[
        float, typer.Option(help="At the spheres, in 1/cm²; in 1/(cm²·s) if the readings are rates.")
    ],
    uncertainty: Uncertainty = "3%",
    fluence_uncertainty: Annotated[
        str, typer.Option(help="From the source's certificate and distance.")
    ] = "2%",
    exclude: how.Exclude = None,
    ignore: how.Ignore = None,
    select: how.Select = None,
    rename: how.Rename = None,
    unit: how.Unit = None,
    time: how.Time = None,
    dead_time: how.DeadTime = None,
    background: how.Background = None,
    energies: how.Energies = None,
    energy_unit: how.EnergyUnit = None,
    per: how.Per = None,
    decimal: how.Decimal = None,
) -> None:
    """Find the calibration factor from readings in a known field."""
    from unsmear.api import calibrating, loading

    layout = how.layout_from(energies, energy_unit, per, decimal)
    options = how.readings_options_from(
        rename, ignore, select, exclude, unit, time, dead_time, background, decimal
    )
    instrument = loading.read_response(response, layout)
    measured = loading.read_readings(readings, instrument, options)
    result = calibrating.calibrate(
        measured,
        instrument,
        source=loading.read_spectra(source, layout),
        fluence=fluence,
        uncertainty=parse_fraction("--uncertainty", uncertainty),
        fluence_uncertainty=parse_fraction("--fluence-uncertainty", fluence_uncertainty),
    )
    meaning = (
        "a rate, in 1/(cm²·s), as the readings are rates"
        if measured.per == "s"
        else "that of the whole count, in 1/cm²"
    )
    for note in (*measured.notes, f"The fluence {fluence:g} is taken as {meaning}."):
        typer.echo(f"Note: {note}")
    ratios = zip(result.detectors, result.ratios, result.ratio_sigma, strict=True)
    print_table(("Detector", "Measured / expected"), [(name, f"{r:.4g} ± {s:.2g}") for name, r, s in ratios])
    typer.echo(
        f"Factor {result.factor:.4g} ± {result.uncertainty:.1%}; χ² {result.chi2:.3g}, p = "
        f"{result.p_value:.2g}"
    )
    if not result.consistent:
        typer.secho(
            "DO NOT USE: no one factor fits all detectors. Look for room scatter, the wrong --source, a "
            "wrong reading, or spheres that differ from the response's.",
            fg="red", bold=True, err=True,
        )  # fmt: skip
        raise typer.Exit(3)
    typer.echo(
        f"Unfold with: --calibration {result.factor:.4g} --calibration-uncertainty {result.uncertainty:.1%}"
    )


def plan(
    response: how.ResponseName,
    field: Annotated[
        str, typer.Option(metavar="KIND|FILE", help="A kind from `unsmear list`, or expected spectra.")
    ] = "iaea",
    uncertainty: Uncertainty = "3%",
    max_energy: how.MaxEnergy = None,
    most: Annotated[int, typer.Option(metavar="N", help="The largest set to look for.")] = 8,
    exclude: how.Exclude = None,
    seed: Seed = 0,
    energies: how.Energies = None,
    energy_unit: how.EnergyUnit = None,
    per: how.Per = None,
    decimal: how.Decimal = None,
) -> None:
    """Find the few spheres that give the smallest dose error."""
    from unsmear.api import loading, planning

    layout = how.layout_from(energies, energy_unit, per, decimal)
    instrument, fields = loading.read_response(response, layout), loading.read_spectra(field, layout)
    with progress_bar() as progress:
        choices = planning.plan(
            instrument,
            fields,
            uncertainty=parse_fraction("--uncertainty", uncertainty),
            max_energy_mev=None if max_energy is None else parse_energy_mev("--max-energy", max_energy),
            exclude=exclude or (),
            most=most,
            seed=seed,
            progress=progress,
        )
    rows = [
        (str(len(c.detectors)), f"{c.mean_error:.1%}", f"{c.error_95:.0%}", " ".join(c.detectors))
        for c in choices
    ]
    print_table(("Spheres", "Mean H*(10) error", "95% within", "Best set"), rows)
    typer.echo(
        "The errors are simulated, and leave out the calibration. Dose beyond the response's range counts "
        "as missed."
    )
