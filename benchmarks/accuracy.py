"""How close the network's spectrum and dose come to the truth, beside the classical methods at their best."""

import json
import tempfile

import numpy as np
from best_classical import best_of, classical_errors
from cases import (
    LIBRARY,
    Case,
    flagged,
    geant4_fields,
    instruments,
    nested_spectrometer,
    pair,
    published_fields,
    spheres,
)
from matplotlib.figure import Figure
from measure import run_peer, table
from networks import TABLE_FOLDS, network, side
from sections import plot, section, sized

from unsmear.common.report.figure import COLOURS

CHOSEN_ON = """For readings, the network's training fields and loss were chosen in sight of the paper's split,
the published fields, TIARA, made-up lines, and the Geant4 fields `validation` and `held_out`, so those
figures flatter it. The 32 Geant4 fields `set_aside` were drawn by lot, and the weights never saw them.
Their coverage without a source is not quite held out: the intervals' width was set on the other two sets,
with this one in sight."""
USES = ("neutron",)
NOISES = (0, 0.02, 0.05)
_ERRORS = "Errors are MSE ×10⁻⁴ of spectra that sum to 1 / mean error of H\\*(10)."
_PEERS = (
    "The peer is the best of MLEM, GRAVEL and MAXED, each stopped with hindsight at its best for each error; "
    "MAXED by its χ² or by the entropy's weight. "
    "They start from the library's mean or, where we are told the source, from its spectrum if that is "
    "better."
)


def _compared(sets, fields):
    """Rows of an instrument's name, whether we are told, our errors, the peers', and our coverage."""
    rows = []
    for told in (False, True):
        for name, response in sets.items():
            case = Case.draw(response, fields, repeats=sized(10, 1))
            result = case.unfold(told=told)
            peers = classical_errors(case, LIBRARY, told=told)
            rows.append((name, told, case.errors(result.spectrum.value), peers, case.covered(result).mean()))
    return rows


def _table(rows):
    def ratios(values):
        return " / ".join(f"{value:.2f}" if value >= 0.1 else f"{value:.3f}" for value in values)

    lines = []
    for told in (False, True):
        source, quotients = "told" if told else "not told", []
        for name, _, ours, peers, share in (row for row in rows if row[1] == told):
            best, methods = best_of(peers)
            quotients.append([ours / best, ours / peers["MLEM"]])
            cells = (pair(ours), f"{pair(best)} ({methods})", *map(ratios, quotients[-1]), f"{share:.0%}")
            lines.append([name, source, *cells])
        if len(quotients) > 1:
            means = (f"**{ratios(each)}**" for each in np.exp(np.log(quotients).mean(axis=0)))
            lines.append(["**geometric mean**", source, "", "", *means, ""])
    header = ["Instrument", "Source", "Network", "Best peer", "Ratio", "Ratio to MLEM", "95% interval covers"]
    return table(header, lines)


def _bars(rows):
    figure = Figure(figsize=(9, 3.9), layout="constrained")
    names = list(dict.fromkeys(row[0] for row in rows))
    both = figure.subplots(1, 2, sharey=True)
    for which, (axes, scale) in enumerate(zip(both, (1e4, 100), strict=True)):
        for told in (False, True):
            chosen = [row for row in rows if row[1] == told]
            errors = {
                "best peer": [best_of(row[3])[0] for row in chosen],
                "network": [row[2] for row in chosen],
            }
            for place, (method, values) in enumerate(errors.items()):
                bars = axes.barh(
                    np.arange(len(names)) + 0.21 * (2 * told + place - 1.5),
                    scale * np.array(values)[:, which],
                    0.2,
                    color=COLOURS[1 - place],
                    alpha=1 if told else 0.45,
                    label=method + ", told the source" * told,
                )
                axes.bar_label(bars, fmt="%.1f", padding=2, fontsize=7)
        axes.set_xlabel(("Spectrum: mean squared error ×10⁻⁴", "H*(10): mean error, %")[which])
        axes.spines[["top", "right"]].set_visible(False)
    both[0].set_yticks(range(len(names)), names)
    both[0].invert_yaxis()
    figure.legend(*both[0].get_legend_handles_labels(), loc="outside upper center", ncols=4, frameon=False)
    return figure


@section(uses=USES, quick=True)
def new_fields():
    rows = _compared(instruments(), geant4_fields("set_aside"))
    return (
        "### Fields that nothing was chosen on\n\n32 sources behind shields, simulated by Geant4 and read "
        "with 3% noise by the shipped network. Training never draws from the IHEP spheres. The PTB's "
        "table ends at 25 MeV, so there the fields are cut at that energy and `--max-energy` says so. "
        f"{_ERRORS} {_PEERS}\n\n"
        + plot(_bars(rows), "errors", "Errors of the network and of the best classical method")
        + "\n\n"
        + _table(rows)
    )


@section(uses=USES, peers=("bssunfold",))
def bssunfold():
    rows, case = [], Case.draw(spheres("ihep"), geant4_fields("set_aside"), repeats=sized(2, 1))
    grid = case.response.grid
    given = {"matrix": case.response.matrix_cm2, "centres_mev": grid.centres_mev, "h10": case.h10}
    given |= {"readings": case.readings, "truth": case.truth, "noise": case.noise}
    with tempfile.TemporaryDirectory() as folder:
        np.savez(f"{folder}/case.npz", start=LIBRARY.normalised_on(grid).fluence.mean(axis=0), **given)
        scores, _ = run_peer("bonner.py", "accuracy", f"{folder}/case.npz")
    for method, tried in scores.items():
        rows.append([f"bssunfold, `{method}`", len(tried), pair(np.nanmin(tried, axis=0))])
    ours = [
        [f"unsmear, `{method}`", 1, pair(case.errors(case.unfold(method=method).spectrum.value))]
        for method in ("network", "mlem", "gravel", "maxed", "tikhonov")
    ]
    return (
        "### The same fields by bssunfold\n\nThe IHEP spheres, with two draws of the noise and no source "
        "told. bssunfold 0.31 starts from the library's mean, and each of its errors is the least over the "
        "settings tried. unsmear runs at its defaults.\n\n"
        + table(["Method", "Settings tried", "Errors"], ours + rows)
    )


@section(uses=USES, needs=("measured/nns",))
def another_kind_of_instrument():
    rows = _compared({"NNS, 8 readings": nested_spectrometer()}, geant4_fields("set_aside"))
    return (
        "### The same fields with nested cylinders\n\nThe Nested Neutron Spectrometer, which training never "
        "draws from either.\n\n" + _table(rows)
    )


@section(uses=USES, needs=("fields/published.csv", "measured/nns"))
def published():
    sets = dict(list(instruments().items())[1:]) | {"NNS, 8 readings": nested_spectrometer()}
    return (
        "### Published fields\n\n32 spectra of reactors, fusion devices, keV beams and measured 14 MeV "
        "leakage, as above. The sources are model-labelled.\n\n" + _table(_compared(sets, published_fields()))
    )


def _held_out(splits):
    """Rows of the network's and the peers' errors at each noise, pooled over the folds."""
    rows = []
    for told in (False, True):
        ours, theirs = [], []
        for noise in NOISES:
            cases = [Case.draw(spheres("ptb"), side(s, trained_on=False), noise, 5) for s in splits]
            weights, own, peers = [len(case.truth) for case in cases], [], []
            for split, case in zip(splits, cases, strict=True):
                own.append(case.errors(case.unfold(told=told, model=network(split)).spectrum.value))
                peers.append(classical_errors(case, side(split, trained_on=True).spectra, told=told))
            ours.append(pair(np.average(own, axis=0, weights=weights)))
            pooled = {m: np.average([each[m] for each in peers], axis=0, weights=weights) for m in peers[0]}
            theirs.append(f"{pair(best_of(pooled)[0])} ({best_of(pooled)[1]})")
        source = "told" if told else "not told"
        rows += [["**network**", source, *ours], ["best peer", source, *theirs]]
    return table(["", "Source", "No noise", "2% noise", "5% noise"], rows)


@section(uses=USES)
def tables_held_out():
    return (
        "### The compendium, with whole tables held out\n\nOne network is trained on every other table of "
        "the 251 spectra and one on the rest, and each is tried on the other half, with the 15 PTB "
        "spheres up to 25 MeV. The sources are model-labelled from the tables' titles.\n\n"
        + _held_out(TABLE_FOLDS)
    )


@section(uses=USES)
def papers_split():
    cost = json.loads(network("paper").with_suffix(".json").read_text())
    return (
        "### The paper's split\n\n62 spectra to train and 189 to test, after McGreivy, Manfredi and Siefman. "
        "Spectra of one table stand on both sides, which flatters the network. "
        f"Training took {cost['seconds'] / 60:.0f} minutes of processor time.\n\n" + _held_out(["paper"])
    )


@section(uses=USES, quick=True)
def classical_defaults():
    case = Case.draw(spheres("ptb"), side("paper", trained_on=False), 0.02, sized(5, 1))
    library, rows = side("paper", trained_on=True).spectra, []
    for method in ("mlem", "gravel", "maxed", "tikhonov", "parametric"):
        result = case.unfold(method=method, prior=None if method == "parametric" else library)
        shares = (case.covered(result).mean(), flagged(result, "not-converged", "poor-fit").mean())
        rows.append([method, pair(case.errors(result.spectrum.value)), *(f"{share:.1%}" for share in shares)])
    best, methods = best_of(classical_errors(case, library))
    rows.append([f"with hindsight ({methods})", pair(best), "", ""])
    return (
        "### Classical methods with their defaults\n\nThe paper's 189 spectra at 2% noise, from the mean of "
        "the other 62.\n\n"
        + table(["Method", "Errors", "95% dose interval covers", "Flagged as not fitting"], rows)
    )
