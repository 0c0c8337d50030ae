"""The peers of every accuracy table: MLEM, GRAVEL and MAXED, each stopped with hindsight."""

import hashlib
from itertools import chain

import numpy as np
from sections import kept

import unsmear
from unsmear.neutron.methods.classical.gravel import gravel_rule
from unsmear.studies.augmentation.baseline import best_mlem

_GRAVEL_COUNTS = set(np.geomspace(1, 10_000, 81).round().astype(int).tolist())
_MAXED_TARGETS = (0.5, 0.75, None, 1, 1.5, 2.5, 5)  # χ² per reading; None is the default rule
_EXACT_TARGETS = (1e-4, 1e-3, 0.01, 0.1, 1)  # exact readings are stated as good to 0.1%
_MAXED_STRENGTHS = np.geomspace(1e5, 0.1, 25)
_USES = ("common/mlem.py", "studies/augmentation/baseline.py", "neutron/methods/classical")


def classical_errors(case, library, *, told=False):
    """Each method's least MSE and least dose error, which may come from different settings.

    They start from the mean of `library`. Told the source, they may start from its spectrum instead,
    if that does better.
    """
    mean = library.normalised_on(case.response.grid).fluence.mean(axis=0)
    starts = {"mean": np.tile(mean, (len(case.truth), 1))}
    if told:
        of = {text: unsmear.read_source(text).start(case.response.grid) for text in set(case.sources) if text}
        starts["source"] = np.array([of.get(text, mean) for text in case.sources])
    tried = [_from_start(case, start) for start in starts.values()]
    return {method: np.min([each[method] for each in tried], axis=0) for method in tried[0]}


def best_of(errors):
    """The least of each error, and the methods that gave them."""
    winners = [min(errors, key=lambda method: errors[method][which]) for which in (0, 1)]
    return np.min(list(errors.values()), axis=0), " / ".join(dict.fromkeys(winners))


def _from_start(case, start):
    def measure():
        mlem = best_mlem(case.response.matrix_cm2, case.readings, start, case.truth, case.h10)
        maxed = chain(_maxed(case, start), _maxed_at_strengths(case, start))
        return {
            "MLEM": [mlem.mse, mlem.dose_error],
            "GRAVEL": np.min(list(map(case.errors, _gravel(case, start))), axis=0).tolist(),
            "MAXED": np.min([case.errors(each) for each in maxed], axis=0).tolist(),
        }

    inputs = (case.response.matrix_cm2, case.readings, case.truth, start)
    return kept(
        hashlib.sha256(b"".join(map(np.ndarray.tobytes, inputs))).hexdigest()[:16], measure, uses=_USES
    )


def _gravel(case, start):
    matrix = case.response.matrix_cm2
    factors = gravel_rule(matrix, case.readings, 1 / (case.stated_noise * case.readings))
    spectra = start * (case.readings.sum(axis=1) / (start @ matrix.sum(axis=0)))[:, None]
    for count in range(1, max(_GRAVEL_COUNTS) + 1):
        spectra = spectra * factors(spectra) + 1e-200  # subnormal numbers are very slow
        if count in _GRAVEL_COUNTS:
            yield spectra


def _maxed(case, start):
    priors, which = np.unique(start, axis=0, return_inverse=True)
    for target in _MAXED_TARGETS if case.noise else _EXACT_TARGETS:
        spectra = np.empty_like(start)
        for number, fluence in enumerate(priors):
            prior = unsmear.Spectra(case.response.grid, ("start",), fluence[None])
            options = {"uncertainty": case.stated_noise, "prior": prior, "chi2_target": target}
            result = unsmear.unfold(case.readings[which == number], case.response, method="maxed", **options)
            spectra[which == number] = result.spectrum.value
        yield spectra


def _maxed_at_strengths(case, start):
    """With one weight of the entropy for all measurements, as in bssunfold, in place of one χ²."""
    matrix = case.response.matrix_cm2 / (case.stated_noise * case.readings)[..., None]
    duals, identity = np.zeros(case.readings.shape), np.eye(matrix.shape[1])
    for strength in _MAXED_STRENGTHS:
        for _ in range(12):  # Newton's steps on the dual problem, from the last strength's solution
            spectra = start * np.exp(-np.vecmat(duals, matrix))
            gradient = strength * duals - np.matvec(matrix, spectra) + 1 / case.stated_noise
            hessian = (matrix * spectra[:, None]) @ matrix.mT + strength * identity
            step = np.linalg.solve(hessian, gradient[..., None])[..., 0]
            duals -= step / np.maximum(np.vecmat(step, matrix).max(axis=1, keepdims=True), 1)
        yield spectra
