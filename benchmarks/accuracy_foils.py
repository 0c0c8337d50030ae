"""Activation foils, whose responses have thresholds and resonances; and what a prior adds."""

import numpy as np
from best_classical import best_of
from measure import table
from sections import REFERENCE, section, sized

import unsmear
from unsmear.neutron.methods.gaussian import smooth_kernel

CHOSEN_ON = (
    "The room for structure inside the network's groups, and a prior's weight, were chosen on the "
    "validation fields and on ten foils in every second published field; the foils' table is of the others."
)
NOISE = 0.03
TOP_MEV = 20
TARGETS = sized((0.1, 0.3, 0.6, 1, 2, 4, 10, 30), (0.3, 1, 4))  # of χ² per reading, for the peers


def foil_case(first, repeats, seed):
    """The ten reactions in every second published field: the response, true spectra and noisy readings."""
    response = unsmear.read_response(REFERENCE / "measured/foils/response.csv")
    fields = unsmear.read_spectra(REFERENCE / "fields/published.csv", unsmear.Layout(per="group"))
    grid = response.grid.cut(1e-30, TOP_MEV)
    truth = fields.normalised_on(grid).fluence[first::2].repeat(repeats, axis=0)
    clean = truth @ response.grid.average(response.matrix_cm2, grid).T
    readings = clean * np.random.default_rng(seed).normal(1, NOISE, clean.shape)
    return response, grid, truth, readings


def calculated(grid, truth, size, rng):
    """Stand-ins for transport calculations: the truth, off by `size`, mostly over a decade or so."""
    ln_energy = np.log(grid.centres_mev)
    kernel = 0.7 * smooth_kernel(ln_energy, 2) + 0.2 * smooth_kernel(ln_energy, 0.5) + 0.1 * np.eye(len(grid))
    return truth * np.exp(size * rng.multivariate_normal(np.zeros(len(grid)), kernel, len(truth)))


def scores(response, grid, truth, readings, priors=None, method=None, chi2_target=None):
    """For each measurement: MSE ×10⁴, the dose's error, whether it is covered, failed, or flagged unusual."""
    rows = []
    for at, true in enumerate(truth):
        prior = None if priors is None else unsmear.Spectra(grid, ("prior",), priors[at : at + 1])
        result = unsmear.unfold(
            readings[at],
            response,
            max_energy_mev=TOP_MEV,
            calibration_uncertainty=0,
            prior=prior,
            method=method,
            chi2_target=chi2_target,
        )
        true = grid.rebin(true, result.grid)
        dose, (low, high) = true @ result.coefficients(), result.dose().interval()
        error, mse = abs(result.dose().value / dose - 1), 1e4 * np.mean((result.spectrum.value - true) ** 2)
        rows.append((mse, error, low <= dose <= high, result.unusable, "unusual" in result.flags))
    return np.array(rows, dtype=float)


def rows_for(first, repeats, seed):
    _, grid, truth, _ = case = foil_case(first, repeats, seed)
    for size in (None, 0.3, 0.6):
        label = f"{size:.0%} off" if size else "none"
        priors = calculated(grid, truth, size, np.random.default_rng(seed)) if size else None
        for method in ("network", "least-squares")[: 2 if size else 1]:
            mse, error, covered, failed, unusual = scores(*case, priors, method).mean(axis=0)
            yield (
                label,
                method,
                f"{mse:.3f}",
                f"{error:.1%}",
                f"{covered:.0%}",
                f"{failed:.1%}",
                f"{unusual:.1%}",
            )
        tried = {
            method.upper(): np.min(
                [scores(*case, priors, method, each).mean(axis=0)[:2] for each in TARGETS], 0
            )
            for method in ("mlem", "gravel", "maxed")
        }
        (mse, error), methods = best_of(tried)
        yield label, f"best peer ({methods})", f"{mse:.3f}", f"{error:.1%}", "", "", ""


@section(uses=("neutron",), needs=("measured/foils", "fields/published.csv"), quick=True)
def foils():
    header = (
        "Prior",
        "Method",
        "MSE ×10⁻⁴",
        "H*(10) error",
        "95% interval covers",
        "Do not use",
        "`unusual`",
    )
    return (
        "### Activation foils\n\nTen reactions on 239 groups, in 16 published fields cut at 20 MeV, with 3% "
        "noise. A prior is the truth times a random smooth error; its stated uncertainty stays at the "
        "default 30%. Few foils see the neutrons between 1 keV and 1 MeV, which carry much of the dose. "
        "The peers start from the prior, and stop at the χ² that is best with hindsight.\n\n"
        + table(header, list(rows_for(1, sized(6, 1), seed=11)))
    )
