"""A calibration in words, as the instrument file keeps it and reports cite it."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from unsmear.common.io import FilePath
from unsmear.common.io.digests import file_digest
from unsmear.common.version import __version__
from unsmear.neutron.calibration.certificate import (
    DAYS_PER_YEAR,
    Certificate,
    SealedSource,
    day_of,
    remaining,
)
from unsmear.neutron.calibration.free_field import FreeField, direct_fluence_rate
from unsmear.neutron.calibration.irradiation import Exposures, Irradiation
from unsmear.neutron.calibration.result import Calibration
from unsmear.neutron.readings import Readings
from unsmear.neutron.spectra import Spectra

_MOST_READINGS_KEPT = 200


def of_fluence(
    source: FilePath | Spectra, readings: Readings, fluence: float, spread: float
) -> dict[str, str]:
    meaning = (
        "1/(cm²·s), a rate, as the readings are rates"
        if readings.per == "s"
        else "1/cm², that of the whole count"
    )
    dated = {} if readings.times is None else {"date": str(readings.times[0].astype("datetime64[D]"))}
    return dated | {
        "source": source.names[0] if isinstance(source, Spectra) else Path(source).name,
        "fluence": f"{fluence:g} {meaning}; ± {spread:.1%}, as given",
        "scatter": "The readings are taken to be free of it.",
    }


def of_source(
    certificate: Certificate, nuclide: SealedSource, how: Irradiation, exposures: Exposures, field: FreeField
) -> dict[str, str]:
    certified = day_of("--emission-date", certificate.date)
    days = (round(pick(exposures.years) * DAYS_PER_YEAR) for pick in (np.min, np.max))
    first, last = (certified + np.timedelta64(each, "D") for each in days)
    years, distances_cm = float(exposures.years.mean()), np.unique(exposures.distance_cm)
    left = float(remaining(nuclide, years))
    anisotropy = f"{certificate.anisotropy or 1:g} ± {certificate.anisotropy_spread:.1%}"
    listed = ", ".join(f"{each:g}" for each in distances_cm)
    entries = {
        "date": f"{first}" if first == last else f"{first} to {last}",
        "source": nuclide.name,
        "certificate": certificate.number,
        "emission": f"{certificate.emission_per_s:.5g} /s ± {certificate.uncertainty:.1%} on {certified}",
        "decay": f"{left:.4g} is left after {years:.3f} years, with a half-life of {nuclide.half_life_y:g} "
        f"years: {left * certificate.emission_per_s:.4g} /s",
        "anisotropy": anisotropy + ", assumed" * (certificate.anisotropy is None),
        "distance": f"{listed} cm ± {how.distance_uncertainty_cm:g} cm",
        "fluence": f"{direct_fluence_rate(certificate, nuclide, years, distances_cm[0]):.4g} 1/(cm²·s) at "
        f"{distances_cm[0]:g} cm, straight from the source and after the air's attenuation",
        "scatter": field.scatter.value,
        "method": "After ISO 8529-2: decay, anisotropy, the air's attenuation and each sphere's size are "
        "allowed for. Left out: the source's size, its capsule's and holder's effect on the spectrum, "
        "neutrons that pass or scatter off a cone, and the day's air density.",
    }
    return {key: text for key, text in entries.items() if text}


def of_result(found: Calibration, uncertainty: float, files: Sequence[tuple[Path, ...]]) -> dict[str, str]:
    ratios = zip(found.detectors, found.ratios, found.ratio_sigma, strict=True)
    shares = () if found.scattered_share is None else zip(found.detectors, found.scattered_share, strict=True)
    few = len(found.detectors) <= _MOST_READINGS_KEPT
    entries = {
        "scattered_share": "; ".join(
            f"{name} {share:.0%}" for name, share in shares if few and share == share
        ),
        "measured_over_expected": "; ".join(
            f"{name} {r:.4g} ± {s:.2g}" for name, r, s in ratios if few and r == r
        ),
        "fit": f"One factor for all gives χ² {found.chi2:.3g}, p = {found.p_value:.2g}, with "
        f"{uncertainty:.1%} added to each reading's own error.",
        "budget": "; ".join(f"{cause} {part:.2%}" for cause, part in found.budget.items()),
        "not_measured": found.borrowed
        and f"{', '.join(found.borrowed)}: given the mean of the other factors",
        "corrections": " ".join(found.notes),
        "flags": " ".join(f"{flag}: {flag.advice}" for flag in found.flags),
        "readings": "; ".join(f"{file.name}, SHA-256 {file_digest(file)}" for each in files for file in each),
        "program": f"unsmear {__version__}",
    }
    return {key: str(text) for key, text in entries.items() if text}
