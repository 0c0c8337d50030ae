"""The default method: fit a spectrum to the measured events by penalised likelihood."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from unsmear.common.arrays import Bools, Floats
from unsmear.events.algebra import Matrix, columns_times, dense, rows_times
from unsmear.events.cells import flow_regions
from unsmear.events.histogram import Histogram, blurred, ratio
from unsmear.events.methods.likelihood.families import LOCAL, families, plain_shape, with_known_ends
from unsmear.events.methods.likelihood.features import criterion, find_peaks, fit_features, handicapped
from unsmear.events.methods.likelihood.penalty import Prior
from unsmear.events.methods.likelihood.profile import profiled
from unsmear.events.methods.likelihood.shape import Feature, Shape, Spline
from unsmear.events.methods.likelihood.smoothing import Fit, FitProblem, fit_smooth
from unsmear.events.methods.likelihood.spots import fit_spots
from unsmear.events.methods.likelihood.tilting import binning_error, tilted
from unsmear.events.methods.registry import MethodEntry
from unsmear.events.methods.solver import BinnedSolution, Solver
from unsmear.events.systematics import Profile, Systematics

_CONTINUUM = Prior(3, 4, least_weight=100)  # stiff, under lines and steps
_CONTINUUM_KNOTS = 20
_TEMPERATURE = 4  # 2 would be Akaike's weights; more keeps rival fits in the result and in its bands
_MISFIT = ((0.3, 14.0), (2.0, 4.5), (8.0, 2.3))  # widths in bins, and the mean χ² that chance seldom passes
_IN_THE_RUNNING, _KNOWN_ENDS_BONUS = 12, 4  # in the criterion
_MOST_REFITS = (5, 2)  # with known ends: along one axis, and along several
_ROUGH = 0.4  # of the binning's error: what is taken to differ from one measured bin to the next
_PLAINLY_BETTER = 15  # in the criterion
_FLOW_SHAPE_ERROR, _IN_REACH = 0.1, 0.5  # the latter of a true bin's peak response
_TURNS_OF_WORK = 5e10  # turns times the cube of the parameters, which bounds the time of a large fit


class Likelihood(Solver):
    @cached_property
    def _plain(self) -> Shape:
        return plain_shape(self.task)

    @cached_property
    def _families(self) -> list[tuple[Shape, Prior]]:
        return families(self.task, self._plain)

    @cached_property
    def _turns(self) -> int:
        return int(np.clip(_TURNS_OF_WORK / self._plain.size**3, 10, 50))

    @cached_property
    def _aside(self) -> Floats:
        """The relative variance of the measured bins that only the flow, of unknown shape, reaches."""
        migration = self.task.migration
        in_flow = np.any([np.zeros(len(migration.generated), bool), *flow_regions(migration.true)], axis=0)
        shapes = columns_times(migration.probability, ratio(1.0 * ~in_flow, migration.efficiency))
        own = self.task.members.sum(axis=0) > 0
        peaks = dense(shapes.max(axis=0)).ravel()
        reach = dense(columns_times(shapes, ratio(1.0 * own, peaks)).max(axis=1)).ravel()
        share = ratio(
            migration.probability @ (migration.generated * in_flow),
            migration.probability @ migration.generated,
        )
        return (_FLOW_SHAPE_ERROR * share * np.clip(1 - reach / _IN_REACH, 0, 1)) ** 2

    def unseen(self) -> Bools:
        return np.zeros(self.task.members.shape[0], bool)

    def profile(self, measured: Histogram, systematics: Systematics) -> Profile:
        return profiled(measured, systematics, self.task.members, self._pilot)

    def solve(self, signal: Histogram) -> BinnedSolution:
        problem, pilot = self._pilot(signal)
        fits, shares = self._weighed_fits(problem, pilot)
        members, unit = self.task.members, signal.typical_weight
        counts, jacobian, bias = [], np.zeros((members.shape[0], len(unit))), np.zeros([members.shape[0]] * 2)
        for share, fit in zip(shares, fits, strict=True):
            own_counts, own_jacobian, own_bias = _generated(problem, fit, unit, members)
            counts.append(own_counts)
            jacobian += share * own_jacobian
            bias += share * own_bias
        mean, spectrum = shares @ counts, shares @ [fit.spectrum for fit in fits]
        bias += ((counts - mean).T * shares) @ (counts - mean)
        error = binning_error(self.task, problem.matrix, spectrum)
        bias += np.outer(jacobian @ error, jacobian @ error)
        freedom = float(shares @ [fit.degrees_of_freedom for fit in fits])
        text = f"adaptive smoothing with {freedom:.1f} degrees of freedom"
        return BinnedSolution(mean, jacobian, spectrum, problem.matrix, text, bias, freedom, error)

    def _pilot(self, signal: Histogram) -> tuple[FitProblem, Fit]:
        """A first fit shows where the response matters, and so how far the simulation's noise does."""
        task, unit = self.task, signal.typical_weight
        counted, turns = task.migration.probability, min(self._turns // 2, 8)
        shift = signal.cancelled + 0.02 * unit
        matrix = counted if task.learned is None else task.learned
        problem = FitProblem(
            matrix, signal.counts, shift, unit + self._aside * (signal.counts.clip(0) + shift)
        )
        fit = fit_smooth(problem, self._plain, LOCAL[0], turns=turns)
        noise = task.migration.fold_variance(fit.spectrum) / (counted @ fit.spectrum + shift)
        trusted = tilted(task, fit.spectrum) if task.offsets else self._trusted(fit.spectrum)
        noise += (_ROUGH * binning_error(task, trusted, fit.spectrum)) ** 2 / (counted @ fit.spectrum + shift)
        problem = replace(problem, matrix=trusted, dispersion=problem.dispersion + noise)
        fit = fit_smooth(problem, self._plain, LOCAL[0], fit.parameters, turns // 2, fit)
        if task.unsplit is not None and fit.deviance > len(unit) + _PLAINLY_BETTER:
            as_given = replace(problem, matrix=task.unsplit)
            rival = fit_smooth(as_given, self._plain, LOCAL[0], fit.parameters, turns // 2, fit)
            if criterion(rival) < criterion(fit) - _PLAINLY_BETTER:
                return as_given, rival
        return problem, fit

    def _trusted(self, spectrum: Floats) -> Matrix:
        """The learned response, giving way to the counted one in the measured bins where that refutes it."""
        migration, learned = self.task.migration, self.task.learned
        if learned is None:
            return migration.probability
        counted, spectrum = dense(migration.probability), spectrum * (migration.generated > 0)
        variance = np.maximum(learned, (learned + counted) / 2) @ (spectrum**2 / migration.trials) + 1e-300
        chi2 = ((counted - learned) @ spectrum) ** 2 / variance
        excess = np.max([1 - limit / (blurred(chi2, width) + 1e-9) for width, limit in _MISFIT], axis=0)
        return learned + np.clip(excess, 0, 1)[:, None] * (counted - learned) * (migration.generated > 0)

    def _weighed_fits(self, problem: FitProblem, pilot: Fit) -> tuple[list[Fit], Floats]:
        """Free curves, and continua with lines and steps: those that the data support, and their shares."""
        plain, strength = self._plain, self.task.options.smoothing or 1
        fits = [
            fit_smooth(
                problem,
                shape,
                replace(prior, strength=strength),
                pilot.parameters if shape.base is plain.base else None,
                self._turns,
            )
            for shape, prior in self._families
        ]
        spline, free = plain.splines[0], [fit for fit in fits if fit.shape is plain]
        if free and len(plain.splines) == 1 and spline.is_smoothed and len(spline.places) > _CONTINUUM_KNOTS:
            knots = np.quantile(spline.places, np.linspace(0, 1, _CONTINUUM_KNOTS))
            continuum = replace(plain, splines=(Spline.of(spline.edges, knots),))
            prior = replace(_CONTINUUM, strength=strength)
            peaks = find_peaks(min(free, key=criterion), float(np.median(problem.dispersion)))
            fits += fit_features(problem, continuum, prior, spline.places[1:-1], peaks)
        elif free and len(plain.splines) > 1 and all(each.is_smoothed for each in plain.splines):
            fits += fit_spots(problem, min(free, key=criterion), strength)
        scores, refitted = [handicapped(fit) for fit in fits], []

        def refit(fit: Fit, shape: Shape) -> None:
            fits.append(
                fit_smooth(problem, shape, fit.penalty.prior, _level_ends(fit), self._turns // 3, fit)
            )
            scores.append(handicapped(fits[-1]) - _KNOWN_ENDS_BONUS)

        for score, fit in sorted(zip(scores, fits, strict=True), key=lambda pair: pair[0])[
            : _MOST_REFITS[len(plain.splines) > 1] * (self._turns > 20)
        ]:
            if score < min(scores) + _IN_THE_RUNNING and _tells_of_ends(fit):
                refitted.append(fit)
                for shape in with_known_ends(self.task, fit.shape):
                    refit(fit, shape)
        resonances = [fit for fit in fits if Feature.RESONANCE in fit.shape.features]
        if self.task.beyond and resonances and (fit := min(resonances, key=handicapped)) not in refitted:
            # Its tails reach past the simulation's ends whatever the levels there, unless the spectrum stops.
            refit(fit, with_known_ends(self.task, fit.shape)[-1])
        shares = np.exp((min(scores) - np.array(scores)) / _TEMPERATURE)
        kept = np.flatnonzero(shares > 0.02)
        return [fits[index] for index in kept], shares[kept] / shares[kept].sum()


def _level_ends(fit: Fit) -> Floats:
    """Its parameters, with no jump into any region."""
    parameters = fit.parameters.copy()
    parameters[fit.shape.size - len(fit.shape.regions) : fit.shape.size] = 0
    return parameters


def _tells_of_ends(fit: Fit) -> bool:
    """Whether the data know anything of the regions' levels."""
    regions = fit.shape.regions
    variances = np.diag(fit.covariance)[fit.shape.size - len(regions) : fit.shape.size]
    return any(
        each.may_be_held and own < 0.7 * each.jump**2 for each, own in zip(regions, variances, strict=True)
    )


def _generated(problem: FitProblem, fit: Fit, unit: Floats, members: Matrix) -> tuple[Floats, Floats, Floats]:
    """The particles that were generated in each bin, given the fitted mean; their Jacobian; and the
    covariance of the smoothing's bias.

    Events above or below the fit are shared out among their likely origins, as in one of D'Agostini's
    steps. The bias is what the posterior covariance holds beyond the counting error (Nychka 1988).
    """
    spectrum, by_parameter = fit.spectrum, fit.slopes()
    mean = problem.mean(spectrum)
    precision = 1 / (mean * problem.dispersion)
    origins = columns_times(columns_times(members, spectrum) @ problem.matrix.T, precision * unit)
    slopes = problem.matrix @ by_parameter
    through = dense(members @ by_parameter) - dense(origins @ slopes)
    spread = through @ fit.covariance
    whitened = rows_times(slopes, precision**0.5) @ spread.T
    counts = members @ spectrum + origins @ (problem.seen - mean)
    return counts, dense(origins) + whitened.T * precision**0.5, spread @ fit.penalty.hessian @ spread.T


METHOD = MethodEntry(Likelihood, takes=("smoothing", "prior"), is_fit=True)
