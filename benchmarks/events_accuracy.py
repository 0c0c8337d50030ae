"""Accuracy and coverage on the standard problems of unfolding. It needs no outside data."""

import numpy as np
from matplotlib.figure import Figure
from measure import table
from problems.analysis import Analysis
from problems.catalogue import PROBLEMS, SET_ASIDE, STANDARD
from problems.hindsight import peer_errors
from problems.scoring import FORMS
from problems.toys import FIT, SEED, TOYS_A_SIMULATION, p_values, unfolded
from sections import plot, section, sized

from unsmear.common.report.figure import COLOURS

CHOSEN_ON = (
    "The settings of the events' `likelihood` were chosen on the ten standard problems and on the "
    "telescope's ten shapes, with other seeds than those shown; three more problems were set aside. "
    "Of those, z-peak is held out from histograms only."
)
PEER_TOYS = 8
SHOWN = sized(list(PROBLEMS), ["RooUnfoldExample", "Blobel"])
TESTED = ("RooUnfoldExample", "Blobel", "two-peaks", "z-peak", "decay-times")
TEST_TOYS = 50
SLOW = ("testUnfold1", "testUnfold3", "testUnfold5", "ridge", "jets-by-rapidity", "ring")
TOYS = {"events": (100, 50), "histograms": (200, 200)}  # of the quick problems, and of the slow ones


def label(name):
    return name + " (set aside)" * (PROBLEMS[name] in SET_ASIDE)


def ratio_plot(peers, ours):
    figure = Figure(figsize=(8, 1.2 + 0.33 * len(SHOWN)), layout="constrained")
    ax, better = figure.subplots(), peers.min(axis=1, keepdims=True)
    ax.axvline(1, color="0.6", linewidth=1)
    names = (*(f"unsmear, from {kind}" for kind in FORMS), "D'Agostini at its best", "TUnfold at its best")
    colours = (COLOURS[0], COLOURS[5], COLOURS[1], COLOURS[4])
    for ratios, name, colour, marker in zip(
        (np.hstack([ours, peers]) / better).T, names, colours, "osx+", strict=True
    ):
        ax.plot(ratios, range(len(SHOWN)), marker, color=colour, label=name)
    ax.set_yticks(range(len(SHOWN)), map(label, SHOWN))
    ax.set(xscale="log", xlabel="Error over that of the better peer", ylim=(len(SHOWN) - 0.5, -0.5))
    ax.set_xticks([0.25, 0.5, 1, 2, 4], ["0.25", "0.5", "1", "2", "4"])
    ax.minorticks_off()
    ax.grid(axis="y", color="0.92")
    figure.legend(loc="outside upper center", ncols=4, frameon=False, fontsize="small")
    return plot(figure, "errors", "Each method's error on each problem, over that of the better peer")


@section(uses=FIT, peers=("root",))
def errors():
    found = [peer_errors(Analysis(PROBLEMS[name], SEED), PEER_TOYS) for name in SHOWN]
    peers = np.array([[np.mean(each[peer]) for peer in ("D'Agostini", "TUnfold")] for each in found])
    ours = np.array(
        [[unfolded(name, kind, PEER_TOYS)[0][:PEER_TOYS].mean() for kind in FORMS] for name in SHOWN]
    )
    ratios = ours / peers.min(axis=1, keepdims=True)
    rows = [
        [label(name), *(f"{value:.1%}" for value in (*own, *theirs)), *(f"{value:.2f}×" for value in ratio)]
        for name, own, theirs, ratio in zip(SHOWN, ours, peers, ratios, strict=True)
    ]
    groups = {
        "one variable": [each for each in STANDARD if len(each.true_edges) == 1],
        "two variables": [each for each in STANDARD if len(each.true_edges) == 2],
        "set aside": SET_ASIDE,
    }
    for group, members in groups.items():
        if any(chosen := [PROBLEMS[name] in members for name in SHOWN]):
            means = np.exp(np.log(ratios[chosen]).mean(axis=0))
            rows.append([f"Geometric mean, {group}", "", "", "", "", *(f"{mean:.2f}×" for mean in means)])
    header = ["Problem", "From events", "From histograms", "D'Agostini", "TUnfold"]
    return f"""### The standard problems: error

Summed absolute error over the summed truth, which is what was generated in each toy; the mean of
{PEER_TOYS} toys. `likelihood` runs at its defaults. Each peer gets the histograms and the true size of
every background, and is shown at its best with the truth in hand: D'Agostini's method after 1 to 500
iterations, started flat or from the simulation; TUnfold at any τ, by size, slope or curvature, with or
without the simulation as its bias; both with the true flow bins unfolded or subtracted. The problems are in
`benchmarks/problems/catalogue.py`; testUnfold5, ridge, jets-by-rapidity and ring have two variables.

{ratio_plot(peers, ours)}

{table([*header, "Events over the better peer", "Histograms over it"], rows)}"""


@section(uses=FIT, quick=True)
def coverage():
    rows = []
    for name in SHOWN:
        rows.append([label(name)])
        for kind in FORMS:
            toys = sized(TOYS[kind][name in SLOW], 10)
            _, narrow, wide = unfolded(name, kind, toys)
            shares = np.nanmean(narrow), np.nanmean(wide), np.nanmin(wide.mean(axis=0))
            rows[-1] += [toys, *(f"{share:.0%}" for share in shares)]
    header = [
        text for kind in FORMS for text in (f"From {kind}: toys", "68% bands", "95% bands", "Worst bin")
    ]
    return f"""### The standard problems: coverage

The share of bins whose band holds what was generated. The toys from events share one simulation; those from
histograms get a new one after {TOYS_A_SIMULATION["histograms"]}. Bins that expect under five particles are
left out, since any band covers them. The worst bin is that of the 95% bands: with few toys, chance alone
puts it well under 95%.

{table(["Problem", *header], rows)}"""


@section(uses=FIT)
def theories():
    shares = np.array(
        [[np.mean(p_values(name, kind, TEST_TOYS) < 0.05) for kind in FORMS] for name in TESTED]
    )
    rows = [
        [label(name), *(f"{share:.0%}" for share in own)] for name, own in zip(TESTED, shares, strict=True)
    ]
    rows.append(["Mean", *(f"{mean:.1%}" for mean in shares.mean(axis=0))])
    return f"""### Testing a theory

How often `events test` rejects the true curve at α = 0.05, in {TEST_TOYS} toys of each problem that share one
simulation. Chance moves each share by 3 points. The curve is given as its histogram on the true bins.

{table(["Problem", *(f"From {kind}" for kind in FORMS)], rows)}"""
