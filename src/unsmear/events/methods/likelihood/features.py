"""The search for lines and steps on a smooth continuum: add the likeliest while it earns its parameters."""

from dataclasses import replace
from itertools import compress, pairwise

import numpy as np

from unsmear.common.arrays import Floats
from unsmear.events.algebra import dense
from unsmear.events.histogram import centres
from unsmear.events.methods.likelihood.penalty import Prior
from unsmear.events.methods.likelihood.shape import Feature, Shape
from unsmear.events.methods.likelihood.smoothing import Fit, FitProblem, fit_smooth

MAX_FEATURES = 12
_FREEDOM_COST = 5  # in deviance; between Akaike's and Schwarz's
_STEP_COST = 4  # or a step would often stand in for the side of a line
_FEATURES_HANDICAP, _RESONANCE_HANDICAP = 6, 8  # for having been searched for
_WORTH_A_TRY = 7  # in deviance
_ALIKE = 7  # lines of one spectrum often have one width, to about a seventh
_LINE_WIDTHS = (1, 2.5, 6, 15)  # in spacings of the places tried
_TURNS = 30


def criterion(fit: Fit) -> float:
    """Lower is better."""
    steps = fit.shape.features.count(Feature.STEP)
    return fit.deviance + _FREEDOM_COST * fit.degrees_of_freedom + _STEP_COST * steps


def handicapped(fit: Fit) -> float:
    """The criterion by which fits of all families are weighed."""
    features = fit.shape.features
    searched = _FEATURES_HANDICAP * bool(features) + _RESONANCE_HANDICAP * (Feature.RESONANCE in features)
    return criterion(fit) + fit.penalty.prior.handicap + searched


def fit_features(
    problem: FitProblem, continuum: Shape, prior: Prior, places: Floats, peaks: Floats
) -> list[Fit]:
    """Every fit that was tried, starting with the continuum alone."""
    spacing = np.gradient(places)
    means, sigmas = np.tile(places, len(_LINE_WIDTHS)), np.outer(_LINE_WIDTHS, spacing).ravel()
    cells = centres(continuum.splines[0].edges)[:, None]
    lines = np.exp(-0.5 * np.minimum(((cells - means) / sigmas) ** 2, 400)) * continuum.base[:, None]
    folded_lines = problem.matrix @ (lines / (np.diff(continuum.splines[0].edges) / continuum.base @ lines))

    best = fit_smooth(problem, continuum, prior)
    fits = [best]
    if len(peaks):
        rest = best.spectrum.sum() - np.exp(peaks[:, 0]).sum()
        level = np.log(max(rest, 0.01 * best.spectrum.sum()) / continuum.base.sum())
        start = np.append(continuum.level(level), peaks)
        seeded = fit_smooth(problem, continuum.having([Feature.GAUSSIAN] * len(peaks)), prior, start)
        while seeded not in fits:
            fits.append(seeded)
            seeded = _pruned(problem, seeded, prior)
        best = min(fits, key=criterion)
    for _ in range(MAX_FEATURES):
        trials = []
        area, gain = _scores(problem, best, folded_lines)
        if gain[at := np.argmax(gain * (area > 0))] > _WORTH_A_TRY and area[at] > 0:
            trials.append(_with_line(problem, best, prior, [np.log(area[at]), means[at], np.log(sigmas[at])]))
        above = np.cumsum((dense(problem.matrix) * best.spectrum)[:, ::-1], axis=1)[:, ::-1]
        rise, gain = _scores(problem, best, above[:, np.searchsorted(cells[:-1, 0], places)])
        if gain[at := np.argmax(gain)] > _WORTH_A_TRY:
            start = np.append(best.parameters, [np.clip(rise[at], -1, 1), places[at], np.log(spacing[at])])
            stepped = best.shape.having([*best.shape.features, Feature.STEP])
            trials.append(fit_smooth(problem, stepped, prior, start, _TURNS))
        if not trials:
            break
        chosen = _pruned(problem, min(trials, key=criterion), prior)
        fits += trials + [chosen] * (chosen not in trials)
        if criterion(chosen) > criterion(best) - 1:
            break
        best = chosen
    for lined in [fit for fit in dict.fromkeys([best, *fits[1:2]]) if fit.shape.is_line.any()]:
        kinds = [Feature.RESONANCE if is_line else Feature.STEP for is_line in lined.shape.is_line]
        fits.append(fit_smooth(problem, lined.shape.having(kinds), prior, lined.parameters))
    best = min([best, *(fit for fit in fits if Feature.RESONANCE in fit.shape.features)], key=handicapped)
    if sum(best.shape.is_line) > 1:
        fits.append(fit_smooth(problem, best.shape, replace(prior, tie=_ALIKE), best.parameters))
    if not all(best.shape.is_line):  # steps are often sharp, which saves their width's freedom
        sharp = best.parameters.copy()
        sharp[best.shape.size + 2 :: 3] -= 6 * ~best.shape.is_line
        fits.append(fit_smooth(problem, best.shape, prior, sharp))
    return fits


def _scores(problem: FitProblem, fit: Fit, candidates: Floats) -> tuple[Floats, Floats]:
    """The best multiple of each candidate, and the deviance that it would gain with all else refitted."""
    mean = problem.mean(fit.spectrum)
    weighted = candidates.T / (mean * problem.dispersion)
    shared = weighted @ (problem.matrix @ fit.slopes())
    alone = (weighted * candidates.T).sum(axis=1)
    own = np.maximum(alone - ((shared @ fit.covariance) * shared).sum(axis=1), 1e-4 * alone) + 1e-300
    pull = weighted @ (problem.seen - mean)
    return pull / own, pull**2 / own


def _with_line(problem: FitProblem, fit: Fit, prior: Prior, line: list[float]) -> Fit:
    line[0] = min(line[0], np.log(fit.spectrum.sum()))
    shape = fit.shape.having([*fit.shape.features, Feature.GAUSSIAN])
    return fit_smooth(problem, shape, prior, np.append(fit.parameters, line), _TURNS)


def _pruned(problem: FitProblem, fit: Fit, prior: Prior) -> Fit:
    """Without the features that later ones have made needless, if that is better."""
    knots, sizes = fit.shape.size, fit.shape.of_features(fit.parameters)[0]
    significance = np.where(fit.shape.is_line, 1, sizes**2) / np.diag(fit.covariance)[knots::3]
    if (significance > 9).all():
        return fit
    kept = np.arange(len(sizes)) != np.argmin(significance)
    start = fit.parameters[np.concatenate([np.ones(knots, bool), np.repeat(kept, 3)])]
    shape = fit.shape.having(list(compress(fit.shape.features, kept)))
    return min(fit, fit_smooth(problem, shape, prior, start, _TURNS), key=criterion)


def find_peaks(fit: Fit, unit: float) -> Floats:
    """Starting values for a line at each maximum of a fit that stands well above the valleys beside it."""
    cells, widths = centres(fit.shape.splines[0].edges), np.diff(fit.shape.splines[0].edges)
    density = fit.spectrum / fit.shape.base
    rising = np.diff(density) > 0
    valleys = [0, *np.flatnonzero(~rising[:-1] & rising[1:]) + 1, len(density) - 1]
    peaks = []
    for left, right in pairwise(valleys):
        part = slice(left, right + 1)
        excess = np.maximum(density[part] - density[[left, right]].max(), 0)
        area = excess @ widths[part]
        if area > 3 * np.sqrt(unit * fit.spectrum[part] @ (excess > 0)) + 10 * unit:
            peaks.append([np.log(area), cells[part][np.argmax(excess)], np.log(area / excess.max() / 2.5)])
    return np.array(sorted(peaks, reverse=True)[:MAX_FEATURES])
