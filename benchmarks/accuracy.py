"""Accuracy, intervals and flags of unfolding readings, each beside its target and its peers."""

import json

import numpy as np
from cases import LIBRARY, PTB, Case, covered, field_sets, model, nested_spectrometer, side
from measure import WORK, kept, print_sections, run_peer, table

import unsmear

NOISES = (0, 0.02, 0.05)
NOISE_HEADER = ["No noise", "2% noise", "5% noise"]
FIVE_SPHERES = ("0in", "3in", "5in", "8in", "12in")
TABLE_FOLDS, KIND_FOLDS = ("even-tables", "odd-tables"), ("industry-kinds", "other-kinds")


def pair(errors):
    return f"{1e4 * errors[0]:.2f} / {100 * errors[1]:.2f}%"


def held_out(splits, noise):
    """The network's and MLEM's errors, pooled over the folds."""
    cases = [Case.draw(PTB, side(split, False), noise) for split in splits]
    ours = [
        case.errors(case.unfold(model=model(split)).spectrum.value)
        for split, case in zip(splits, cases, strict=True)
    ]
    mlem = [case.mlem_errors(side(split, True)) for split, case in zip(splits, cases, strict=True)]
    return [np.average(each, axis=0, weights=[len(case.truth) for case in cases]) for each in (ours, mlem)]


def bayes_floor(case):
    """The errors of the best possible estimate, which knows the candidate spectra but not the fluence."""
    candidates = np.unique(case.truth, axis=0)
    ln_ratios = np.log(case.readings)[:, None] - np.log(candidates @ PTB.matrix_cm2.T)
    chi2 = ln_ratios.var(axis=2) * ln_ratios.shape[2] / case.stated_noise**2
    chances = np.exp((chi2.min(axis=1, keepdims=True) - chi2) / 2)
    sized = chances / chances.sum(axis=1, keepdims=True) * np.exp(ln_ratios.mean(axis=2))
    # The mean is best for the MSE, the median for the dose error.
    doses = np.exp(ln_ratios.mean(axis=2)) * (candidates @ case.h10)
    order = np.argsort(doses, axis=1)
    middle = (
        np.take_along_axis(chances, order, 1).cumsum(axis=1) > chances.sum(axis=1, keepdims=True) / 2
    ).argmax(axis=1)
    medians = np.take_along_axis(doses, order, 1)[np.arange(len(doses)), middle]
    return [case.errors(sized @ candidates)[0], np.mean(abs(medians / (case.truth @ case.h10) - 1))]


def peer_best(noise):
    case = Case.draw(PTB, side("paper", False), noise, repeats=1)
    scores = kept(
        f"bssunfold-{noise}",
        lambda: run_peer(
            "bonner.py", "accuracy", case.saved(f"case-{round(100 * noise)}", side("paper", True))
        )[0],
    )
    winners = [
        min(scores, key=lambda name: np.nan_to_num(scores[name][which], nan=np.inf)) for which in (0, 1)
    ]
    methods = ", ".join(dict.fromkeys(name.split(",")[0] for name in winners))
    return f"{pair([scores[winners[0]][0], scores[winners[1]][1]])} ({methods})"


def papers_split():
    ours, mlem = zip(*(held_out(["paper"], noise) for noise in NOISES), strict=True)
    cases = [Case.draw(PTB, side("paper", False), noise) for noise in NOISES]
    rows = [
        ["**network**, trained on the 62", *map(pair, ours)],
        ["first target", "0.70 / 0.80%", "1.75 / 4.1%", "2.30 / 6.2%"],
        ["final target", "0.55 / 0.60%", "1.50 / 3.7%", "2.00 / 5.8%"],
        ["MLEM at its best", *map(pair, mlem)],
        ["bssunfold 0.31, best of 7 methods and their settings", *map(peer_best, NOISES)],
        [
            "not a test: the shipped network, which has seen the 189",
            *(pair(c.errors(c.unfold().spectrum.value)) for c in cases),
        ],
        ["floor", *(pair(bayes_floor(case)) for case in cases)],
    ]
    return (
        "### The paper's split\n\n62 spectra to train, 189 to test, the 15 PTB spheres, 53 groups, 20 "
        "noise draws (one for bssunfold). The floor is Bayes' rule given the 189 true shapes as the only "
        "candidates: no method can do better. The shipped network shows how much of the gap comes from not "
        "knowing the fields.\n\n" + table(["", *NOISE_HEADER], rows)
    )


def held_out_groups():
    rows = []
    for name, splits in {
        "Every other table, both folds": TABLE_FOLDS,
        "Kinds, both folds": KIND_FOLDS,
        "Kinds: trained on fission, reference and workplace fields alone": KIND_FOLDS[:1],
        "Kinds: trained on all the others alone": KIND_FOLDS[1:],
    }.items():
        ours, mlem = zip(*(held_out(splits, noise) for noise in NOISES), strict=True)
        rows += [[name, "**network**", *map(pair, ours)], ["", "MLEM at its best", *map(pair, mlem)]]
    text = "### Whole tables and kinds held out\n\nThe target is to be below MLEM on both errors.\n\n"
    return text + table(["Held out", "", *NOISE_HEADER], rows)


def outside_fields():
    rows = []
    for name, fields in field_sets().items():
        ratios = []
        for response in (PTB, unsmear.read_response("lanl"), nested_spectrometer()):
            case, shifted = (Case.draw(response, fields, 0.03, 60, common) for common in (0, 0.03))
            result, mlem = case.unfold(), case.mlem_errors(LIBRARY)
            ours, doses = case.errors(result.spectrum.value), case.truth @ case.h10
            ratios.append(ours[[0, 1, 1]] / mlem)
            default = shifted.unfold(calibration_uncertainty=None)
            shares = (f"{covered(each.dose(), doses, 0.95).mean():.0%}" for each in (result, default))
            rows.append(
                [
                    name,
                    response.name,
                    pair(ours),
                    pair(mlem),
                    " / ".join(f"{r:.2f}" for r in ratios[-1]),
                    *shares,
                ]
            )
        means = " / ".join(f"{r:.2f}" for r in np.exp(np.log(ratios).mean(axis=0)))
        rows.append([name, "**geometric mean**", "", "", f"**{means}**", "", ""])
    header = [
        "Fields",
        "Instrument",
        "network",
        "MLEM at its best",
        "Ratios",
        "95% covers",
        "with a common 3% error",
    ]
    return (
        "### Fields outside the library\n\nGeant4 spectra behind shields, the shipped network, 3% noise. "
        "The reference and validation fields were in sight when the mixture was chosen. The held-out ones "
        "(`benchmarks/fields`) were first unfolded after that; the 95% intervals were then widened by 8% "
        "in sight of them. The ratios are of the MSE, of the dose error, and of the dose error with MLEM "
        "stopped where its MSE is best. First targets: 0.45 (0.7 "
        "held out) / 0.8. Final targets: 0.5 / 0.7. Intervals should cover 88%.\n\n" + table(header, rows)
    )


def lines():
    grid, rows = PTB.grid, []
    for energy_mev in (0.024, 0.144, 0.565, 2.45, 5, 8, 14.8, 19):
        group = np.searchsorted(grid.edges_mev, energy_mev) - 1
        line = np.eye(len(grid))[group]
        scatter = grid.lethargy * (grid.low_mev > 1e-8) * (np.arange(len(grid)) < group)
        cells = []
        for share, top_mev in ((0, None), (0.2, None), (0.2, grid.high_mev[group])):
            field = unsmear.Spectra(grid, ("line",), (line + share * scatter / scatter.sum())[None])
            case = Case.draw(PTB, field, 0.03, repeats=400, common=0.03)
            dose = case.unfold(calibration_uncertainty=0.03, max_energy_mev=top_mev).dose()
            truth = case.truth @ case.h10
            cells.append(f"{np.mean(dose.value / truth - 1):+.0%} / {covered(dose, truth, 0.95).mean():.0%}")
        rows.append([energy_mev, *cells])
    return (
        "### Monoenergetic fields\n\nHard fields for the intervals: a line in one group, alone or over "
        "1/E scatter of a fifth of its fluence. The shipped network and the PTB spheres, with 3% noise and a "
        "common 3% error. Cells give the bias of H*(10) / how often its 95% interval covers.\n\n"
        + table(["Line, MeV", "Alone", "With scatter", "The same, `--max-energy` at the group's top"], rows)
    )


def intervals():
    rows = []
    for detectors in (None, FIVE_SPHERES):
        for noise in NOISES:
            parts = []
            for split in TABLE_FOLDS:
                case = Case.draw(PTB, side(split, False), noise, detectors=detectors)
                result, doses = case.unfold(model=model(split)), case.truth @ case.h10
                low, high = result.dose().interval(0.95)
                fast = case.truth @ PTB.grid.share_between(0.1, 20)
                parts.append((
                    covered(result.dose(), doses, 0.95), covered(result.dose(), doses, 0.68),
                    (high - low) / 2 / doses, abs(result.dose().value / doses - 1),
                    covered(result.spectrum, case.truth, 0.95)[case.truth > 0.05],
                    covered(result.fluence, 1, 0.95),
                    covered(result.dose("E116(AP)"), case.truth @ result.coefficients("E116(AP)"), 0.95),
                    covered(result.share("fast"), fast, 0.95),
                ))  # fmt: skip
            wide, narrow, width, error, *others = (
                np.concatenate(part).mean() for part in zip(*parts, strict=True)
            )
            rows.append(
                [
                    len(detectors or PTB.detectors),
                    f"{noise:.0%}",
                    f"{wide:.0%}",
                    f"{narrow:.0%}",
                    f"{width / error:.1f}",
                    *(f"{share:.0%}" for share in others),
                ]
            )
    rows.append(["target", "", "90–99%", "60–78%", "≤ 3.4", "≥ 90%", "", "", ""])
    header = [
        "Spheres",
        "Noise",
        "H*(10), 95%",
        "H*(10), 68%",
        "Half-width / mean error",
        "Groups over 5%",
        "Fluence",
        "E116(AP)",
        "Fast share",
    ]
    return (
        "### How often the intervals cover the truth\n\nTables held out, both folds. The last four columns "
        "are for 95% intervals. "
        "Without noise the stated 0.1% is more than the readings have.\n\n" + table(header, rows)
    )


def flags():
    rows = []
    for detectors in (None, FIVE_SPHERES):
        for noise in (0.01, 0.03, 0.1):
            good, bad, named = [], [], []
            for split in TABLE_FOLDS:
                options = {"model": model(split), "calibration": 1, "max_energy_mev": 25.1}
                result = Case.draw(PTB, side(split, False), noise, detectors=detectors).unfold(**options)
                good += [
                    (bool(flags), p < 0.05) for flags, p in zip(result.flags, result.p_value, strict=True)
                ]
                case, rng = (
                    Case.draw(PTB, side(split, False), noise, 4, detectors=detectors),
                    np.random.default_rng(1),
                )
                wrong = rng.choice(PTB.rows_of(detectors or PTB.detectors), len(case.readings))
                case.readings[np.arange(len(wrong)), wrong] *= rng.choice([0.1, 10], len(wrong))
                for flags, row in zip(case.unfold(**options).flags, wrong, strict=True):
                    blamed = [flag.split(":")[1] for flag in flags if flag.kind == "outlier"]
                    bad.append(bool(flags))
                    named.append((blamed == [PTB.detectors[row]], blamed not in ([], [PTB.detectors[row]])))
            shares = [*np.mean(good, axis=0), np.mean(bad), *np.mean(named, axis=0)]
            rows.append(
                [len(detectors or PTB.detectors), f"{noise:.0%}", *(f"{share:.1%}" for share in shares)]
            )
    header = [
        "Spheres",
        "Noise",
        "False alarms (target under 2%)",
        "Good readings with p < 0.05",
        "Typos flagged",
        "named rightly",
        "named wrongly",
    ]
    return (
        "### Flags\n\nTables held out. A typo is one reading ten times too large or too small.\n\n"
        + table(header, rows)
    )


def classical():
    case, rows = Case.draw(PTB, side("paper", False), 0.02, 5), []
    for method in ("mlem", "gravel", "maxed", "tikhonov", "parametric"):
        result = case.unfold(method=method, prior=None if method == "parametric" else side("paper", True))
        share = covered(result.dose(), case.truth @ case.h10, 0.95).mean()
        flagged = np.mean([bool({"not-converged", "poor-fit"} & set(flags)) for flags in result.flags])
        rows.append([method, pair(case.errors(result.spectrum.value)), f"{share:.0%}", f"{flagged:.1%}"])
    return (
        "### Classical methods with their defaults\n\nThe paper's 189 spectra at 2% noise, from the mean "
        "of the other 62, on which the intervals' widths were chosen. The target for the first four is 3.1 "
        "/ 7%.\n\n" + table(["Method", "Errors", "95% dose interval covers", "Flagged as not fitting"], rows)
    )


def training():
    model("paper")
    record = json.loads((WORK / "paper.json").read_text())
    return (
        f"### Training\n\n`unsmear train` took {record['seconds'] / 60:.1f} minutes and "
        f"{record['peak_mb']:.0f} MB (target: 10 minutes, 2 GB)."
    )


SECTIONS = {
    f.__name__: f
    for f in (papers_split, held_out_groups, outside_fields, lines, intervals, flags, classical, training)
}

if __name__ == "__main__":
    print_sections(SECTIONS)
