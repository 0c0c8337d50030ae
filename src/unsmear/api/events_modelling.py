"""Simulating events, and training a model on them."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from unsmear.core.arrays import Floats
from unsmear.core.errors import InputError, require_extra
from unsmear.core.progress import Progress, silent
from unsmear.events.energy_network import Design
from unsmear.events.model import EventModel
from unsmear.events.sample import Columns, Generated, read_simulation
from unsmear.events.simulate import TRUTH, Experiment
from unsmear.events.source import Peak, Source
from unsmear.events.telescope import Telescope
from unsmear.events.train import train_model, with_generated
from unsmear.formats.event_table import EventTable, TableSource, write_events
from unsmear.formats.histogram import read_histogram
from unsmear.formats.output import files_among, result_file
from unsmear.formats.settings import read_settings


def source(
    energy_mev: tuple[float, float] | None = None,
    *,
    peaks: Sequence[Peak] = (),
    constant: float = 0.0,
    table: str | Path | None = None,
) -> Source:
    """A true spectrum: flat over `energy_mev`, `peaks` on a `constant`, or the histogram in `table`."""
    if table is not None:
        if peaks or constant:
            raise InputError("--spectrum cannot go with --peak or --constant. Give one or the other.")
        histogram = read_histogram(Path(table))
        tabled = Source.from_histogram(histogram.edges, histogram.counts)
        return tabled if energy_mev is None else tabled.within(*energy_mev)
    if energy_mev is None:
        raise InputError("say which energies to generate, with --energy LOW:HIGH or --spectrum FILE.")
    return Source.peaks(*energy_mev, peaks, constant) if peaks else Source.flat(*energy_mev)


def experiment(
    particle: str, spectrum: Source | tuple[float, float], setup: str | Path | Telescope | None = None
) -> Experiment:
    """Particles in the telescope. A pair of energies in MeV is a flat spectrum; `setup` is a TOML file."""
    telescope = read_settings(Path(setup), Telescope()) if isinstance(setup, str | Path) else setup
    spectrum = spectrum if isinstance(spectrum, Source) else Source.flat(*spectrum)
    return Experiment(particle.lower(), spectrum, telescope or Telescope())


def simulate(experiment: Experiment, count: int, *, seed: int = 0) -> dict[str, Floats]:
    """The columns e_true_mev, e1_mev and e2_mev; the last two are NaN where the particle was lost."""
    chunks = list(experiment.stream(count, seed))
    return {name: np.concatenate([chunk[name] for chunk in chunks]) for name in chunks[0]}


def simulate_to(
    out: str | Path,
    experiment: Experiment,
    count: int,
    *,
    seed: int = 0,
    overwrite: bool = False,
    inputs: Sequence[Path] = (),
    progress: Progress = silent,
) -> int:
    """Write what `simulate` gives, without holding it all. Returns the number of accepted particles."""
    accepted = done = 0

    def counted(chunk: dict[str, Floats]) -> dict[str, Floats]:
        nonlocal accepted, done
        accepted, done = accepted + int(np.isfinite(chunk["e1_mev"]).sum()), done + len(chunk[TRUTH])
        progress("Simulating", done, count)
        return chunk

    with result_file(Path(out), overwrite=overwrite, inputs=files_among(*inputs)) as scratch:
        write_events(scratch, map(counted, experiment.stream(count, seed)))
    return accepted


def train(
    simulation: TableSource,
    truth: str,
    measured: str | Sequence[str],
    *,
    weight: str | None = None,
    cut: str = "",
    generated: str | Path | None = None,
    no_efficiency: bool = False,
    design: Design | None = None,
    initialisations: int = 5,
    seed: int = 0,
    decimal: str | None = None,
    progress: Progress = silent,
) -> EventModel:
    """Learn the paper's network and the response from a table with a row for each generated particle.

    Where the table holds accepted particles only, `generated` says what was generated: a histogram's file,
    or 'COUNT:LOW:HIGH' for a flat spectrum.
    """
    require_extra("train")
    table, columns = open_simulation(simulation, truth, measured, weight, cut, decimal)
    known = None if generated is None else _generated(generated, decimal)
    sample = with_generated(read_simulation(table, columns), known, no_efficiency, str(table))
    return train_model(
        sample,
        columns,
        design or Design(),
        initialisations=initialisations,
        seed=seed,
        has_efficiency=not no_efficiency,
        progress=progress,
    )


def open_simulation(
    simulation: TableSource,
    truth: str,
    measured: str | Sequence[str],
    weight: str | None,
    cut: str,
    decimal: str | None,
) -> tuple[EventTable, Columns]:
    names = measured.split(",") if isinstance(measured, str) else measured
    columns = Columns(truth, tuple(name.strip() for name in names), weight, cut)
    return EventTable.open(simulation, (truth, *columns.measured), decimal), columns


def _generated(given: str | Path, decimal: str | None) -> Generated:
    number = r"(\d+\.?\d*(?:[eE][+-]?\d+)?)"
    if flat := re.fullmatch(":".join([number] * 3), str(given)):
        count, low_mev, high_mev = map(float, flat.groups())
        return Generated.from_source(Source.flat(low_mev, high_mev), count)
    if not files_among(given):
        raise InputError(
            f"--generated is '{given}'; give a histogram's file, or COUNT:LOW:HIGH for a flat spectrum."
        )
    histogram = read_histogram(Path(given), decimal)
    return Generated.from_source(
        Source.from_histogram(histogram.edges, histogram.counts), histogram.counts.sum()
    )
