import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from unsmear import events
from unsmear.events.bins import bin_edges
from unsmear.events.io.table import write_events
from unsmear.events.methods.likelihood.shape import Feature, Shape, Spline
from unsmear.events.methods.registry import METHODS

BINS = "4:15:0.5"


def truth_of(known, bins=BINS):
    return np.histogram(known["e_true_mev"], bin_edges(bins))[0]


def error(result, truth):
    return abs(result.counts - truth).sum() / truth.sum()


def joined(*tables):
    return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}


def protons(count, seed, energy_mev=(2, 20), **shape):
    return events.simulate(events.experiment("proton", events.source(energy_mev, **shape)), count, seed=seed)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_gives_generated_particles(model, known, data, method):
    result, truth = events.unfold(data, model, BINS, method), truth_of(known)
    assert result.counts.sum() == pytest.approx(truth.sum(), rel=0.03)
    assert error(result, truth) < {"likelihood": 0.03, "bin-by-bin": 0.2}.get(method, 0.06)
    assert np.linalg.eigvalsh(result.covariance).min() > -1e-6
    assert (result.sigma > 0.7 * np.sqrt(result.counts)).all()


def test_likelihood_resolves_lines_that_dagostini_blurs(model):
    known, bins = (
        protons(30_000, 3, peaks=[events.Peak(5, 0.1), events.Peak(5.8, 0.1)], constant=1),
        "4:8:0.1",
    )
    ours, theirs = (events.unfold(known, model, bins, method) for method in ("likelihood", "dagostini"))
    assert error(ours, truth_of(known, bins)) < 0.4 * error(theirs, truth_of(known, bins))
    assert not ours.warnings
    assert theirs.flagged("poor_fit").all()


def test_events_outside_the_bins_are_modelled(model, data):
    wide, narrow = events.unfold(data, model, BINS), events.unfold(data, model, "6,6.5,8")
    np.testing.assert_allclose(narrow.counts, [wide.counts[4], wide.counts[5:8].sum()], rtol=0.01)


@pytest.mark.parametrize("method", METHODS)
def test_bins_that_the_detector_cannot_see_are_empty(model, data, method):
    result = events.unfold(data, model, "14:20:1", method)
    assert np.isfinite(result.counts[0])
    assert np.isnan(result.counts[3:]).all()
    assert result.flagged("unseen")[3:].all()


def test_weights_count_and_negative_ones_cancel_like_a_background(model, known, data):
    def weighted(table, weight):
        return {name: table[name] for name in data} | {"w": np.full(len(table["e1_mev"]), weight)}

    plain, doubled = (
        events.unfold(data, model, BINS),
        events.unfold(weighted(data, 2), model, BINS, weight="w"),
    )
    np.testing.assert_allclose(
        [doubled.counts, doubled.sigma], [2 * plain.counts, 2 * plain.sigma], rtol=0.01
    )

    noise, sample = (protons(count, count, peaks=[events.Peak(9, 1)]) for count in (15_000, 30_000))
    mixed = joined(weighted(data, 1), weighted(noise, 1))
    subtracted = events.unfold(mixed, model, BINS, background=sample, background_scale=0.5)
    cancelled = events.unfold(joined(mixed, weighted(sample, -0.5)), model, BINS, weight="w")
    np.testing.assert_allclose(cancelled.counts, subtracted.counts, rtol=1e-4)
    assert abs((subtracted.counts - truth_of(known)) / subtracted.sigma).max() < 3.5
    assert subtracted.sigma[10] > 1.5 * plain.sigma[10]


def test_the_energy_scale_error_is_the_change_under_miscalibration(model, data):
    result = events.unfold(data, model, BINS, "dagostini", energy_scale_uncertainty=0.02)
    moved = [
        events.unfold({name: f * e for name, e in data.items()}, model, BINS, "dagostini")
        for f in (0.98, 1.02)
    ]
    variance = np.mean([(other.counts - result.counts) ** 2 for other in moved], axis=0)
    np.testing.assert_allclose(np.diag(result.covariances["energy_scale"]) ** 0.5, variance**0.5, atol=8)


def test_a_variation_gives_the_bias_of_a_wrong_target(model, data, tmp_path):
    (tmp_path / "t.toml").write_text("[target]\nthickness_um = 90\n")
    thick = events.simulate(events.experiment("proton", (2, 20), tmp_path / "t.toml"), 300_000, seed=4)
    result = events.unfold(data, model, BINS, "dagostini", variations=[thick])
    shift = np.sqrt(np.diag(result.covariances["variation_1"]))
    # 28 µm more aluminium takes 0.22 MeV from a proton of 12 MeV: the flanks of that peak move, not its top.
    slope = abs(np.gradient(result.counts, 0.5))
    np.testing.assert_allclose(shift[[13, 18]], 0.22 * slope[[13, 18]], rtol=0.35)


def test_other_particles_are_counted_and_flagged(model, known, data):
    deuterons = events.simulate(events.experiment("deuteron", (6, 12)), 3000)
    result = events.unfold(joined(data, deuterons), model, BINS)
    assert result.tally.unexplained == pytest.approx(np.isfinite(deuterons["e1_mev"]).sum(), rel=0.05)
    assert result.flagged("unexplained_events").all()
    assert error(result, truth_of(known)) < 0.03


def test_data_that_no_spectrum_explains_give_status_3(run, files, data):
    write_events(
        Path("spike.csv"), [joined(data, {"e1_mev": np.full(3000, 0.78), "e2_mev": np.full(3000, 4.2)})]
    )
    done = run("events", "unfold", "spike.csv", "--model", files / "proton.model", "--bins", BINS)
    assert (done.status, "No spectrum fits" in done.out) == (3, True)


def test_the_command_writes_every_file(run, files, known):
    options = ("--model", files / "proton.model", "--bins", "4:18:1", "--method", "per-event", "--out", "out")
    assert run("events", "unfold", files / "data.csv", *options).status == 0
    spectrum, energies = pl.read_csv("out/spectrum.csv"), pl.read_csv("out/events.csv")
    assert ",".join(spectrum.columns) == "e_low_mev,e_high_mev,counts,lo68,hi68,lo95,hi95,flags"
    assert spectrum.row(-1) == (17, 18, None, None, None, None, None, "unseen")
    ordered = spectrum.select("lo95", "lo68", "counts", "hi68", "hi95").head(12).to_numpy()
    assert (np.diff(ordered) > 0).all()
    truth = known["e_true_mev"][np.isfinite(known["e1_mev"])]
    assert 1 - np.nanvar(energies["energy_mev"].to_numpy() - truth) / truth.var() > 0.98
    assert 0 < energies["spread_mev"].mean() < 0.1
    assert pl.read_csv("out/covariance.csv").shape == (14, 16)
    assert len(json.loads(Path("out/run.json").read_text())["inputs"]) == 2
    assert "sees too little at" in Path("out/report.html").read_text()
    assert run("events", "unfold", files / "data.csv", *options).status == 2


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("e1_mev,other\n0.5,8\n", (), "no column 'e2_mev'"),
        ("e1_mev,e2_mev,w\n0.5,8,1\n0.5,8,nan\n", ("--weight", "w"), "event 2: the weight"),
        ("e1_mev,e2_mev\n", (), "no rows"),
        ("e1_mev,e2_mev\n0.5,\n", (), "the sample is empty"),
        ("e1_mev,e2_mev\n500,8000\n", (), "Check the units"),
        ("e1_mev,e2_mev\n0.5,8\n", ("--bins", "1:30:1"), "outside the simulation, which runs from 2 to 20"),
        ("e1_mev,e2_mev\n0.5,8\n", ("--bins", "18:20:1"), "none of the bins"),
        ("e1_mev,e2_mev\n0.5,8\n", ("--iterations", "9"), "belongs to --method dagostini"),
        ("e1_mev,e2_mev\n0.5,8\n", ("--cut", "e1_mev > 1"), "trained with no cut"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(run, files, text, options, cause):
    Path("a.csv").write_text(text)
    done = run(
        "events",
        "unfold",
        "a.csv",
        "--model",
        files / "proton.model",
        *(() if "--bins" in options else ("--bins", BINS)),
        *options,
    )
    assert (done.status, cause in done.err) == (2, True), done.err
    assert [path.name for path in Path().iterdir()] == ["a.csv"]


@given(st.integers(0, 1000))
def test_the_shapes_derivatives_are_its_finite_differences(seed):
    shape = Shape.along(Spline.of(np.linspace(0, 10, 51), np.linspace(0, 10, 6))).having(list(Feature))
    parameters = np.random.default_rng(seed).normal([0] * shape.size + [1, 4, -1, 1, 3, -1, 0, 6, -1], 0.5)
    steps = 1e-6 * np.eye(len(parameters))
    differences = [
        (shape.at(parameters + step).spectrum - shape.at(parameters - step).spectrum) / 2e-6 for step in steps
    ]
    np.testing.assert_allclose(shape.slopes(shape.at(parameters)), np.transpose(differences), atol=1e-5)
