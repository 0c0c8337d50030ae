"""How a result was made and where it ends, in plain words, for whoever signs it."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from unsmear.common.flags import Flag
from unsmear.common.io.digests import file_digest
from unsmear.neutron.flags import SOURCE_CONFLICT
from unsmear.neutron.grid import energy_label
from unsmear.neutron.io.instrument import read_instrument
from unsmear.neutron.methods.registry import METHODS
from unsmear.neutron.response import Response
from unsmear.neutron.result import Unfolded
from unsmear.neutron.sources import KINDS, Source
from unsmear.neutron.tables import RESPONSE_SOURCES
from unsmear.neutron.totals import series_in

_MOST_NAMED = 32


def calibration(result: Unfolded) -> dict[str, str]:
    response, factor = result.response, result.scope.calibration
    common = f"Its standard uncertainty, {result.errors.common:.1%}, is common to all readings."
    if factor is None:
        return {"Factor": f"None was given, so the counters are taken to be as the response says. {common}"}
    if factor != response.calibration:
        earlier = " It replaces the one factor in the instrument file, if any." * bool(
            response.calibration_record
        )
        return {"Factor": f"{factor:.4g}, as given for this run.{earlier} {common}"}
    if "factors" not in response.calibration_record:
        text = f"{factor:.4g} times the response. {common}"
    else:
        text = f"Each detector has its own. Of their uncertainty, all share {result.errors.common:.1%}."
    record = {key.replace("_", " ").capitalize(): value for key, value in response.calibration_record.items()}
    return {"Factor": text} | (record or {"Record": "The instrument file holds none."})


def method(result: Unfolded) -> dict[str, str]:
    options, response, detectors = result.options, result.response, result.readings.detectors
    used = ", ".join(detectors) if len(detectors) <= _MOST_NAMED else f"{len(detectors):,} channels"
    own = options.get("uncertainty")
    added = f"{own:.1%}" if isinstance(own, float) else "a share of its own"
    entries = {
        "Detectors": f"{used}. Their response is {_origin(response)}.",
        "Notes": " ".join(result.notes),
        "Unfolding": "A few readings do not fix a spectrum, so every method adds an assumption. "
        f"{METHODS.get(result.method, METHODS['network']).assumption} "
        f"The result has {result.grid}.",
        "Prior": options.get("prior")
        and f"The shape of “{options['prior']}” was given as the expected spectrum.",
        "Source": _sources(result),
        "Top energy": _top_energy(result),
        "Doses": "The spectrum is folded with the coefficients of ICRP Publication 74: H*(10) is the ambient "
        "dose equivalent, Hp(10) the personal dose equivalent at an angle, and E74 the effective dose. E116 "
        "is that of Publication 116. “Held” is the share of a dose from beyond its table, where the last "
        "coefficient is kept."
        + " Fluence and dose refer to the same time or charge as the readings."
        * (not result.readings.per),
        "Bands": "Thermal is below 0.4 eV, epithermal up to 0.1 MeV, fast up to 20 MeV, high-energy above "
        "that." * (options.get("bands_mev") is None),
        "Uncertainty": f"Each reading has its stated or counting error, and {added} more. An interval holds "
        "three parts, each given as one standard deviation σ: the readings' errors; the calibration; and "
        "what these detectors leave unresolved, which longer counts do not shrink.",
        "Total dose": bool(series_in(result.readings))
        and "Each rate is multiplied by its counting time; gaps are not filled. Only the counting errors "
        "average out. The detectors' own errors, a background that was counted once, the calibration and the "
        "unresolved part are taken to be the same at every point.",
        "Meters": _meters(result),
    }
    return {heading: text for heading, text in entries.items() if text}


def _origin(response: Response) -> str:
    name, described = response.name, ""
    if response.files and response.files[0].suffix.lower() == ".toml":
        name, described = (
            read_instrument(response.files[0]).response,
            f", as the instrument “{name}” describes it",
        )
    source = RESPONSE_SOURCES.get(name.casefold()) if response.built_in else None
    return f"“{name}”" + f" ({source})" * bool(source) + described


def _described(source: Source) -> str:
    if source.energy_mev is not None:
        return f"a line of {energy_label(source.energy_mev)}"
    return f"{source} ({KINDS[source.kind].description})"


def _sources_used(result: Unfolded) -> list[Source | None]:
    """None stands for the measurements without one, or whose readings contradict theirs."""
    pairs = zip(result.sources, result.flags_by_measurement, strict=True)
    return list(dict.fromkeys(None if SOURCE_CONFLICT.code in flags else source for source, flags in pairs))


def _sources(result: Unfolded) -> str:
    used = _sources_used(result)
    if not (told := [source for source in used if source]):
        return "Nothing was assumed about where the neutrons come from."
    which = "; ".join(map(_described, told[:_MOST_NAMED]))
    where = ", where a measurement says so and its readings agree" * (len(used) > 1)
    return f"The neutrons are stated to be born as: {which}{where}. The readings say what became of them."


def _top_energy(result: Unfolded) -> str:
    stated, table_mev = result.scope.max_energy_mev, result.response.grid.edges_mev[-1]
    end_mev = float(result.grid.edges_mev[-1])
    if stated is not None and stated <= end_mev * 1.01:
        text, top_mev = f"It is stated that there are no neutrons above {energy_label(stated)}.", stated
    elif (
        top_mev := max(source.top_mev if source else np.inf for source in _sources_used(result))
    ) <= end_mev * 1.01:
        text = f"The source has no neutrons above {energy_label(top_mev)}, so none are counted."
    else:
        text, top_mev = (
            f"Neutrons up to {energy_label(end_mev)} are counted; any above that are left out.",
            end_mev,
        )
    beyond = f" The response's table ends at {energy_label(table_mev)}; above that it is extrapolated."
    return text + beyond * bool(top_mev > 1.01 * table_mev)


def _meters(result: Unfolded) -> str:
    each = [
        f"“{meter.name}” is set against {meter.dose.name}"
        + f", by its response curve scaled to read right for {meter.source}" * (meter.expected is not None)
        + f", with {meter.uncertainty:.1%} for its own error."
        for meter in result.meters
    ]
    return " ".join(["A correction factor is the dose over what the meter reads.", *each] * bool(each))


def limits(result: Unfolded) -> list[str]:
    """Those that hold whatever the flags."""
    return [
        "The results hold for the places, times and operating conditions at which the readings were taken. "
        "Detectors that were counted one after another are taken to have seen the same field.",
        "They are for neutrons alone. Photons add to the dose.",
        "The detectors do not measure direction, so Hp(10) and the effective doses each assume the direction "
        "in their name.",
        "The dose is better known than the spectrum: detail finer than the detectors resolve comes from the "
        "method.",
        *["Only the first method's results count; the others are for comparison."] * bool(result.others),
    ]


def flag_counts(result: Unfolded) -> list[tuple[Flag, int]]:
    """Each code with the number of its measurements, failures first. The advice is that of the first."""
    counts: dict[Flag, int] = {}
    for flags in result.flags_by_measurement:
        for flag in flags:
            counts[flag] = counts.get(flag, 0) + 1
    return sorted(counts.items(), key=lambda item: (-item[0].severity, -item[1]))


def provenance(result: Unfolded, files: Sequence[Path]) -> dict[str, str]:
    options = {name.replace("_", " "): value for name, value in result.options.items() if value is not None}
    settings = "; ".join(
        f"{name} = {f'{v:.6g}' if isinstance(v, float) else v}" for name, v in options.items()
    )
    names = [file.name for file in files]
    digests = {str(f) if names.count(f.name) > 1 else f.name: f"SHA-256 {file_digest(f)}" for f in files}
    return {"Settings": f"method = {result.method}; {settings}"} | digests
