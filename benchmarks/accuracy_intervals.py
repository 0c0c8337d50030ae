"""How often the dose's interval holds the truth, and how often flags are right."""

from dataclasses import replace
from functools import partial

import numpy as np
from cases import (
    GRID,
    Case,
    covered,
    flagged,
    geant4_fields,
    instruments,
    kev_beams,
    lines,
    many_detectors,
    nested_spectrometer,
    published_fields,
    spheres,
)
from measure import table
from networks import network, side
from sections import REFERENCE, section, sized

import unsmear
from unsmear.neutron import tables

PEERS = ("mlem", "gravel", "maxed")
USES = ("neutron",)
_CUT_MEV = 25.1


def _by_family(families, sets):
    """Coverage for each family on each instrument; and the width of all the intervals together."""
    rows, widths, errors = [], {}, {}
    for family, fields in families.items():
        for told in (False, True) if any(fields.sources) else (False,):
            cells = []
            for name, response in sets.items():
                case = Case.draw(response, fields, repeats=sized(20, 2))
                result = case.unfold(told=told)
                cells.append(f"{case.covered(result).mean():.0%}")
                widths.setdefault((told, name), []).append(case.widths(result))
                errors.setdefault((told, name), []).append(abs(result.dose().value / case.doses - 1))
            rows.append([family, "told" if told else "not told", *cells])
    for told in (False, True):
        ratios = (
            np.concatenate(widths[told, n]).mean() / np.concatenate(errors[told, n]).mean() for n in sets
        )
        rows.append(
            ["half-width / mean error", "told" if told else "not told", *(f"{r:.1f}" for r in ratios)]
        )
    return table(["Fields", "Source", *sets], rows)


@section(uses=USES, quick=True)
def families():
    new = geant4_fields("set_aside")
    sets = instruments() | {
        "3 and 8 in": spheres("ptb", "3in", "8in"),
        "0, 5 and 10 in": spheres("ptb", "0in", "5in", "10in"),
        "33 spheres": many_detectors(),
    }
    kinds = {
        "Fission and evaporation": new.where(lambda _, source: source in ("cf252", "photoneutron")),
        "D-D and D-T": new.where(lambda _, source: source in ("dd", "dt")),
        "50 and 200 MeV": new.where(lambda _, source: source == "high-energy"),
        "Lines behind shields": new.where(lambda _, source: source.endswith("MeV")),
        "Lines over scatter": lines(),
        "keV Maxwellians": kev_beams(),
    }
    return (
        "### How often the 95% dose interval holds, family by family\n\nThe shipped network at 3% noise, "
        "with no calibration uncertainty, given the table's range. The first four families are the 32 "
        "fields that nothing was chosen on. The lines lie from 2 keV to 19 MeV, alone and over 1/E "
        "scatter.\n\n" + _by_family(kinds, sets)
    )


@section(uses=USES, needs=("fields/published.csv", "measured/nns"))
def published_families():
    fields = published_fields()
    kinds = {
        "Reactors": fields.where(lambda _, source: source == "fission"),
        "Fusion devices": fields.where(lambda name, source: source == "dt" and "Oktavian" not in name),
        "Measured 14 MeV leakage": fields.where(lambda name, _: "Oktavian" in name),
        "keV Maxwellians": fields.where(lambda _, source: not source),
        "Lines over scatter": lines(),
    }
    sets = dict(list(instruments().items())[1:]) | {"NNS": nested_spectrometer()}
    return "### The same in the published fields\n\n" + _by_family(kinds, sets)


@section(uses=USES)
def whole_dose():
    rows, h10 = [], tables.h10_psv_cm2(GRID)
    sets = {"IHEP": spheres("ihep"), "Fermilab, to 12 in": spheres("fermilab").keep(list(range(7)))}
    kinds = {
        "The paper's 189": (side("paper", trained_on=False), {"model": network("paper")}),
        "Geant4": (geant4_fields("set_aside"), {}),
    }
    for title, (fields, model) in kinds.items():
        for name, response in sets.items():
            case, runs = Case.draw(response, fields, repeats=5), {}
            is_high = case.truth @ (h10 * GRID.share_between(_CUT_MEV, 1e30)) / case.doses > 0.1
            for method in ("network", *PEERS):
                options = model if method == "network" else {"method": method}
                result = case.unfold(table_top_mev=_CUT_MEV, max_energy_mev=None, **options)
                error = abs(result.dose().value / case.doses - 1)
                runs[method] = (
                    error,
                    case.covered(result),
                    case.widths(result),
                    flagged(result, "limited-range"),
                )
            for method in ("network", min(PEERS, key=lambda peer: runs[peer][0].mean())):
                cells = [f"{each[kept].mean():.0%}" for kept in (is_high, ~is_high) for each in runs[method]]
                rows.append([title, name, method, *cells])
    columns = ["error", "covered", "half-width", "`limited-range`"]
    return (
        "### Dose beyond the response's table\n\nThe tables are cut at 25 MeV, while the readings come from "
        "the whole field. Nothing is said of the source or the range. High-energy fields have over a "
        "tenth of their dose above 25 MeV. The 189 are unfolded by a network trained on the other "
        "62. The peer is whichever of MLEM, GRAVEL and MAXED has the least error, at its defaults.\n\n"
        + table(
            [
                "Fields",
                "Spheres",
                "Method",
                f"High-energy: {columns[0]}",
                *columns[1:],
                f"Others: {columns[0]}",
                *columns[1:],
            ],
            rows,
        )
    )


@section(uses=USES, needs=("measured/tiara",))
def tiara():
    folder = REFERENCE / "measured/tiara"
    response = unsmear.read_response(folder / "response_as_published.csv", unsmear.Layout("upper"))
    matrix = response.matrix_cm2.copy()
    matrix[response.rows_of(["15mm_Cd"]), 0] /= 1000
    response = replace(response, matrix_cm2=matrix)
    readings, truth = (
        {row[0]: row for row in np.genfromtxt(folder / name, delimiter=",", names=True, dtype=None)}
        for name in ("readings.csv", "above_10mev.csv")
    )
    rows, by_peer = [], {}
    for name, (_, _, dose_psv) in truth.items():
        _, *counts, cadmium = readings[name]
        counts[2] /= 10 if name == "cc-43-25-40" else 1
        named = dict(
            zip(("bare", "15mm_Cd" if cadmium else "15mm_noCd", "30mm", "50mm", "90mm"), counts, strict=True)
        )
        cells = []
        for told in ({}, {"max_energy_mev": 43}, {"source": "41MeV"}):
            unfold = partial(
                unsmear.unfold, named, response, uncertainty=0.1, calibration_uncertainty=0, **told
            )
            for peer in PEERS:
                by_peer.setdefault((peer, *told), []).append(unfold(method=peer).dose().value / dose_psv)
            dose = unfold().dose()
            cells.append(
                "{:.2f} ({:.2f} to {:.2f})".format(*np.array([dose.value, *dose.interval()]) / dose_psv)
            )
        rows.append([name, *cells])
    (peer, *told), ratios = min(by_peer.items(), key=lambda item: abs(np.array(item[1]) - 1).mean())
    rows = [[*row, f"{ratio:.2f}"] for row, ratio in zip(rows, ratios, strict=True)]
    best = f"Best peer: {peer}" + {"source": ", told the source", "max_energy_mev": ", told the range"}.get(
        "".join(told), ""
    )
    return (
        "### Measured: a 43 MeV p-Li beam behind concrete and iron\n\nTIARA's five small spheres, with a 10% "
        "uncertainty and two typing errors mended. Cells give H\\*(10) and its 95% interval over the "
        "reference, whose part above 10 MeV a scintillator measured; the rest of it comes from the same "
        "spheres. The peer is the best of MLEM, GRAVEL and MAXED at their defaults, in those three ways.\n\n"
        + table(["Field", "Nothing told", "`--max-energy 43MeV`", "`--source 41MeV`", best], rows)
    )


@section(uses=USES)
def other_quantities():
    rows = []
    for response in (spheres("ptb"), spheres("ptb", "0in", "3in", "5in", "8in", "12in")):
        for noise in (0.02, 0.05):
            case = Case.draw(response, side("paper", trained_on=False), noise)
            result, fast = case.unfold(model=network("paper")), response.grid.share_between(0.1, 20)
            shares = (
                case.covered(result),
                case.covered(result, 0.68),
                covered(result.spectrum, case.truth, 0.95)[case.truth > 0.05],
                covered(result.fluence, 1, 0.95),
                covered(result.dose("E116(AP)"), case.truth @ result.coefficients("E116(AP)"), 0.95),
                covered(result.share("fast"), case.truth @ fast, 0.95),
            )
            doses, stated = result.dose().value.reshape(20, -1), result.dose().budget.readings.reshape(20, -1)
            scatter = doses.std(axis=0, ddof=1) / np.sqrt((stated**2).mean(axis=0))
            spread = "{:.2f} ({:.2f} to {:.2f})".format(*np.quantile(scatter, [0.5, 0.05, 0.95]))
            rows.append(
                [len(response.detectors), f"{noise:.0%}", *(f"{s.mean():.0%}" for s in shares), spread]
            )
    header = [
        "Spheres",
        "Noise",
        "H\\*(10), 95%",
        "H\\*(10), 68%",
        "Groups over 5%",
        "Fluence",
        "E116(AP)",
        "Fast share",
    ]
    return (
        "### Other intervals, and the budget\n\nThe paper's split, with no source told. Intervals "
        "are of 95% unless said. The last column is the scatter of 20 repeats of H\\*(10) over the budget's "
        "`readings`: the median field, and the range of nine in ten. With 20 repeats, chance alone gives "
        "0.73 to 1.26.\n\n" + table([*header, "Scatter / `readings`"], rows)
    )


@section(uses=USES, quick=True)
def flags():
    rows, fields = [], geant4_fields("set_aside")
    alarms = ("inconsistent", "chance-misfit", "unusual", "source-conflict")
    for response in (spheres("ptb"), spheres("ptb", "0in", "3in", "5in", "8in", "12in")):
        for noise in (0.01, 0.03, 0.1):
            case, rng = Case.draw(response, fields, noise, sized(20, 2)), np.random.default_rng(1)
            good = [flagged(case.unfold(told=told), *alarms).mean() for told in (False, True)]
            others = replace(case, sources=tuple(rng.permutation(case.sources)))
            wrong = np.array(others.sources) != np.array(case.sources)
            result = others.unfold(told=True)
            caught = flagged(result, "source-conflict")
            misled = ~caught & ~others.covered(result)

            mistyped = rng.integers(len(response.detectors), size=len(case.readings))
            case.readings[np.arange(len(mistyped)), mistyped] *= rng.choice([0.1, 10], len(mistyped))
            result = case.unfold()
            named = [
                f"outlier:{response.detectors[r]}" in f for r, f in zip(mistyped, result.flags, strict=True)
            ]
            typos = (
                flagged(result, *alarms).mean(),
                np.mean(named),
                flagged(result, "outlier").mean() - np.mean(named),
            )
            shares = (*good, caught[wrong].mean(), misled[wrong].mean(), *typos)
            rows.append([len(response.detectors), f"{noise:.0%}", *(f"{share:.1%}" for share in shares)])
    header = [
        "Spheres",
        "Noise",
        "False alarms",
        "told the source",
        "Wrong source flagged",
        "unflagged, and the interval misses",
        "Typos flagged",
        "named rightly",
        "named wrongly",
    ]
    return (
        "### Flags\n\nThe 32 fields that nothing was chosen on. A wrong source is another field's. A typo "
        "is one reading ten times too large or too small.\n\n" + table(header, rows)
    )
