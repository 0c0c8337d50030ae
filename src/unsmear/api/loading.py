"""From a name or a path to a response, spectra, readings or a curve."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from unsmear.core.curve import Curve
from unsmear.core.errors import InputError, require_range
from unsmear.core.grid import EnergyGrid
from unsmear.core.readings import Readings
from unsmear.core.response import Response
from unsmear.core.spectra import Spectra
from unsmear.formats import umg
from unsmear.formats.energy_axis import Layout
from unsmear.formats.energy_table import read_energy_table
from unsmear.formats.instrument import read_instrument
from unsmear.formats.net_readings import kept_detectors, read_readings_table
from unsmear.formats.readings import ReadingsOptions
from unsmear.formats.response import read_curves, read_response_table
from unsmear.formats.spectra import read_spectra_table
from unsmear.formats.table import is_workbook, read_text
from unsmear.formats.tally import read_tally
from unsmear.neutron import tables

Source: TypeAlias = str | PathLike[str]
AS_STATED = Layout()
PLAIN_FILE = ReadingsOptions()


def read_response(source: Source | Response, layout: Layout = AS_STATED) -> Response:
    """A built-in sphere set, a table, a UMG .fmt file or an instrument file (.toml)."""
    if isinstance(source, Response):
        return source
    if isinstance(source, str) and source.casefold() in tables.RESPONSE_SOURCES:
        return tables.built_in_response(source.casefold())
    path = _existing(source, f"a built-in response ({', '.join(tables.RESPONSE_SOURCES)})")
    if path.suffix.lower() == ".toml":
        instrument = read_instrument(path)
        built_in = instrument.response.casefold() in tables.RESPONSE_SOURCES
        if instrument.response.lower().endswith(".toml"):
            raise InputError(f"{path}: its response is another instrument file. Name the table itself.")
        named = instrument.response if built_in else path.parent / instrument.response
        return instrument.applied_to(read_response(named, instrument.layout))
    return umg.read_fmt(path) if path.suffix.lower() == ".fmt" else read_response_table(path, layout)


def read_spectra(source: Source | Spectra, layout: Layout = AS_STATED) -> Spectra:
    """A table, a UMG .flu file, an MCNP or PHITS tally; or library spectra by a name of `unsmear list`."""
    if isinstance(source, Spectra):
        return source
    if isinstance(source, str) and (named := _from_library(source.casefold())):
        return named
    path = _existing(source, "a name from `unsmear list spectra`")
    if path.suffix.lower() == ".flu":
        return umg.read_flu(path)
    tally = None if is_workbook(path) else read_tally(path, read_text(path), layout)
    return tally or read_spectra_table(path, layout)


def read_grid(source: Source | EnergyGrid, layout: Layout = AS_STATED) -> EnergyGrid:
    """The groups of 'iaea', of a response, or of any table over energy."""
    if isinstance(source, EnergyGrid):
        return source
    if str(source).casefold() == "iaea":
        return tables.library().grid
    path = Path(source)
    if path.suffix.lower() in (".toml", ".fmt") or not path.is_file():
        return read_response(source, layout).grid
    if path.suffix.lower() == ".flu":
        return umg.read_flu(path).grid
    return read_energy_table(path, layout, values_needed=False).grid


def read_quantities(source: Source, layout: Layout = AS_STATED) -> tuple[Curve, ...]:
    """Curves to fold with the spectrum: a meter's response, or other dose coefficients."""
    return read_curves(Path(source), layout)


def read_readings(
    source: Source, response: Source | Response, options: ReadingsOptions = PLAIN_FILE
) -> Readings:
    """A table or a UMG .ibu file. An instrument file behind `response` fills in what `options` leave open."""
    path, response = Path(source), read_response(response)
    if path.suffix.lower() == ".ibu":
        return _ibu(path, options)
    if response.sources and response.sources[0].suffix.lower() == ".toml":
        usual = read_instrument(response.sources[0]).readings
        given = {name: value for name, value in vars(options).items() if value != getattr(PLAIN_FILE, name)}
        lists: dict[str, Any] = {
            "rename": {**usual.rename, **options.rename},
            "ignore": (*usual.ignore, *options.ignore),
        }
        options = replace(usual, **(given | lists))
    if options.time_s is not None:
        require_range("the counting time in seconds", options.time_s, 1e-9, 1e9)
    if options.unit not in (None, "counts", "cps", "cpm"):
        raise InputError(f"the unit is '{options.unit}'; choose from counts, cps and cpm, or leave it out.")
    return read_readings_table(path, options, response.detectors)


def _ibu(path: Path, options: ReadingsOptions) -> Readings:
    if options.background or options.time_s or options.dead_time_s or options.select or options.unit == "cpm":
        raise InputError(
            f"{path} holds net readings of one measurement. Only --map, --exclude and --unit cps apply."
        )
    readings = umg.read_ibu(path)
    names = tuple(options.rename.get(name, name) for name in readings.detectors)
    readings = replace(readings, detectors=names, per="s" if options.unit == "cps" else "")
    return readings.keep(kept_detectors(names, [*options.exclude, *options.ignore]))


def _existing(source: Source, alternative: str) -> Path:
    if not Path(source).is_file():
        raise InputError(f"'{source}' is neither a file nor {alternative}. Check the spelling.")
    return Path(source)


def _from_library(name: str) -> Spectra | None:
    name = tables.SOURCE_SPECTRA.get(name.replace("cf-", "cf").replace("am-", "am"), name)
    kind = name.replace("-", " ")
    names = [
        entry.name
        for entry in tables.index()
        if name in ("iaea", f"iaea-{entry.side}", entry.name) or kind == entry.kind
    ]
    return tables.library().select(names) if names else None
