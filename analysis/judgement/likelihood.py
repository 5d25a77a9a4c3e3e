"""The likelihood of choices under a judgement model, and a model's fit to a set of people."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri

from ...stimuli.basics import Array
from ..inference import evidence, hierarchical
from .cohort import Choices, JudgementCohort, JudgementTrials
from .models import JudgementModel, whiteley_sahani
from .stakes import probit_of_share

FEWEST_FOR_HIERARCHY = 8
_DIFFERENCE = 1e-6
_LEAST_VARIANCE = 0.1  # of a choice, so that one lapse on a clear tilt does not outweigh all the other trials


class ChoiceLikelihood:
    """The probability of everyone's choices under one model."""

    def __init__(self, model: JudgementModel, choices: Choices) -> None:
        self.model = model
        self.choices = choices
        self.people = len(choices.sign)

    def curve(self, at: Array, who: Array | slice = hierarchical.EVERYONE) -> hierarchical.Curve:
        """These people's log likelihoods, gradients and Fisher information at `at`, which is people x parameters."""
        choices = self.choices[who]
        p, slopes = self.chances(choices, at)
        slopes /= p[:, None]  # of the log probability
        log_likelihood = (choices.count * np.log(p)).sum(axis=1)
        gradient = (slopes @ choices.count[..., None])[..., 0]
        information = (slopes * (choices.count * p / np.maximum(1 - p, 1e-12))[:, None]) @ slopes.transpose(0, 2, 1)
        return hierarchical.Curve(log_likelihood, gradient, information)

    def chances(self, choices: Choices, at: Array) -> tuple[Array, Array]:
        """The probability of each choice that was made, and its slopes as people x parameters x trials."""
        z, lapse = self.model.parts(choices.trials, at)
        signed = np.clip(choices.sign * z, -35, 35)
        seen = ndtr(signed)
        p = (1 - lapse) * seen + lapse / 2
        steepness = np.exp(-0.5 * signed * signed) * choices.sign * ((1 - lapse) / np.sqrt(2 * np.pi) / _DIFFERENCE)
        slopes = np.empty((len(at), at.shape[1], z.shape[1]))
        for index, (name, nudge) in enumerate(zip(self.model.names, np.eye(at.shape[1]) * _DIFFERENCE, strict=True)):
            if name == "lapse":
                slopes[:, index] = lapse * (1 - lapse) * (0.5 - seen)
            else:
                moved = self.model.parts(choices.trials, at + nudge)[0]
                slopes[:, index] = (moved - z) * steepness
        return p, slopes

    def of_person(self, person: int, at: Array) -> Array:
        """One person's log likelihood at draws x parameters."""
        theirs = self.choices[person : person + 1, self.choices.count[person] > 0]
        total = []
        pieces = 1 + len(at) * theirs.sign.size // 30_000  # which stay in the processor's cache
        for draws in np.array_split(at, pieces):
            z, lapse = self.model.parts(theirs.trials, draws)
            total.append(np.log((1 - lapse) * ndtr(theirs.sign * z) + (lapse / 2 + 1e-300)) @ theirs.count[0])
        return np.concatenate(total)


@dataclass(frozen=True)
class ModelFit:
    """One model's fit to a set of people."""

    likelihood: ChoiceLikelihood
    fit: hierarchical.Fit
    log_marginal: Array = field(default_factory=lambda: np.empty(0))  # of each person, from `with_evidence`

    @property
    def model(self) -> JudgementModel:
        return self.likelihood.model

    @cached_property
    def outcomes(self) -> dict[str, Array]:
        """Each person's estimate of each outcome, on the fitted scale that the tests use."""
        return self._outcomes_at(self.fit.mode)

    def _outcomes_at(self, fitted: Array) -> dict[str, Array]:
        """The outcomes at these values. If the stakes never vary, net_bias is at those stakes, not at equal ones."""
        values = self.model.outcome_values(fitted)
        trials = self.likelihood.choices.trials
        if self.model.probit is whiteley_sahani and "c_loss" not in values:
            values["net_bias"] = values["net_bias"] + probit_of_share(trials.win[:, 0], trials.loss[:, 0])
        return values

    def predicted(self, cohort: JudgementCohort) -> Array:
        """P(REW) for each row of the cohort that was fitted."""
        if self.model.sees_one_trial:
            return self.model.p_rew(JudgementTrials.of(cohort.rows), self.fit.mode[cohort.person_of_row])[:, 0]
        choices = self.likelihood.choices
        return self.model.p_rew(choices.trials, self.fit.mode)[choices.count > 0]

    @cached_property
    def with_lapses_to_one_key(self) -> dict[str, Array]:
        """The outcomes if lapses can favour one key, which adds the same amount to every chance of REW.

        They come from one step of weighted least squares away from the mode, with that amount as a further parameter.
        """
        choices, mode = self.likelihood.choices, self.fit.mode
        p, slopes = self.likelihood.chances(choices, mode)
        slopes = np.concatenate([slopes, choices.sign[:, None]], axis=1)
        weighted = slopes * (choices.count / (p * (1 - p) + _LEAST_VARIANCE))[:, None]
        precision = np.append(self.fit.prior_sd**-2.0, 1)
        pull = (weighted @ (1 - p)[..., None])[..., 0]
        pull[:, :-1] -= (mode - self.fit.prior_mean) * precision[:-1]
        step = np.linalg.solve(weighted @ slopes.transpose(0, 2, 1) + np.diag(precision), pull[..., None])
        return self._outcomes_at(mode + step[:, :-1, 0])

    @cached_property
    def intervals(self) -> dict[str, Array]:
        """Each outcome's estimate, lower end and upper end (3 x people), on its natural scale."""
        return {name: self.model.outcomes[name].natural(values) for name, values in self.fitted_intervals.items()}

    @cached_property
    def fitted_intervals(self) -> dict[str, Array]:
        """Each outcome's estimate and 95% interval (3 x people) on its fitted scale, by the delta method."""
        covariance = self.fit.inflated_covariance()
        mode = self.fit.mode
        nudged = [self._outcomes_at(mode + nudge) for nudge in np.eye(mode.shape[1]) * _DIFFERENCE]
        intervals = {}
        for name, value in self.outcomes.items():
            slope = np.column_stack([moved[name] - value for moved in nudged]) / _DIFFERENCE
            half = ndtri(0.975) * np.sqrt(np.einsum("pi,pij,pj->p", slope, covariance, slope))
            intervals[name] = np.array([value, value - half, value + half])
        return intervals

    def with_evidence(self, draws: evidence.Draws | None = None, lent: bool = False) -> "ModelFit":
        """Add each person's log marginal likelihood. `draws` are this fit's first round, or `lent` by another fit."""
        draws = draws or evidence.first_draws(self.likelihood, self.fit)
        return replace(self, log_marginal=evidence.log_marginals(self.likelihood, self.fit, draws, lent))

    def ibic(self, per_parameter: int = 2, log_marginal: Array | None = None) -> float:
        """The integrated BIC. A prior has a mean and a variance for each parameter; the paper's tables count one."""
        if not self.fit.estimated:
            return np.nan
        penalty = per_parameter * len(self.model.parameters) * np.log(self.likelihood.choices.count.sum())
        if log_marginal is None:
            log_marginal = self.log_marginal
        return float(penalty - 2 * log_marginal.sum())

    @cached_property
    def degenerate(self) -> dict[str, Array]:
        """A mask of the people whose estimate is implausible, for each outcome."""
        return self.model.implausible({name: values[0] for name, values in self.intervals.items()})

    @cached_property
    def prior_share(self) -> dict[str, Array]:
        """Each person's posterior variance as a share of the prior's, by parameter."""
        left = np.diagonal(self.fit.covariance, axis1=1, axis2=2) / self.fit.prior_sd**2
        return dict(zip(self.model.names, left.T, strict=True))


@dataclass(frozen=True)
class Ridge:
    """What a typical person's choices alone say about delta and log c_loss."""

    correlation: float
    log_c_loss_se: float

    @property
    def confounded(self) -> bool:
        return abs(self.correlation) > 0.95 and self.log_c_loss_se > 1


def design_ridge(model: JudgementModel, choices: Choices, sigma_ratio: float) -> Ridge:
    """How delta and c_loss trade off for a typical observer here. No real choices enter, so no odd fit hides it."""
    typical = {"sigma": -1.1, "sigma_low": -1.1 + np.log(sigma_ratio), "delta": -0.1, "lapse": -3.3}
    at = np.tile([typical.get(name, 0.0) for name in model.names], (len(choices.sign), 1))
    information = ChoiceLikelihood(model, choices).curve(at).information
    d = model.names.index("delta")
    c = model.names.index("c_loss")
    covariance = np.linalg.inv(information + 1e-6 * np.eye(len(model.names)))
    correlation = covariance[:, d, c] / np.sqrt(covariance[:, d, d] * covariance[:, c, c])
    return Ridge(float(np.median(correlation)), float(np.median(np.sqrt(covariance[:, c, c]))))


def choices_for(model: JudgementModel, cohort: JudgementCohort) -> Choices:
    """The cohort's choices in the form that this model needs."""
    return cohort.choices if model.sees_one_trial else cohort.choices_in_order


def fit_alone(model: JudgementModel, choices: Choices) -> ModelFit:
    """Fit each person under the fixed prior, so that nobody's estimate depends on anyone else."""
    likelihood = ChoiceLikelihood(model, choices)
    model.refuse_nan(model.parts(choices.trials, model.prior[0][None])[0])
    return ModelFit(likelihood, hierarchical.under_prior(likelihood, *model.prior))


def fit_together(model: JudgementModel, choices: Choices) -> ModelFit:
    """Fit everyone under one prior estimated from them, or under the fixed prior if they are too few."""
    if len(choices.sign) < FEWEST_FOR_HIERARCHY:
        return fit_alone(model, choices)
    likelihood = ChoiceLikelihood(model, choices)
    mean, sd = model.prior
    limits = np.array([mean - 6 * sd, mean + 6 * sd])
    return ModelFit(likelihood, hierarchical.estimate_prior(likelihood, mean, sd, limits))
