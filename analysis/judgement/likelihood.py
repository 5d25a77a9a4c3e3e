"""The likelihood of choices under a judgement model, and a model's fit to a set of people."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri

from ...stimuli.basics import Array
from ..inference import evidence, hierarchical
from ..inference.validation import check_finite
from .cohort import Choices
from .models import NET_BIAS, JudgementModel, Parameter, probit_of_share, whiteley_sahani

FEWEST_FOR_HIERARCHY = 8
_DIFFERENCE = 1e-6


class ChoiceLikelihood:
    def __init__(self, model: JudgementModel, choices: Choices) -> None:
        self.model, self.choices, self.people = model, choices, len(choices.sign)

    def curve(self, at: Array, who: Array | slice = hierarchical.EVERYONE) -> tuple[Array, Array, Array]:
        choices = self.choices[who]
        z, lapse = self.model.parts(choices.trials, at)
        signed = np.clip(choices.sign * z, -35, 35)
        seen = ndtr(signed)
        p, density = (1 - lapse) * seen + lapse / 2, (1 - lapse) * np.exp(-(signed**2) / 2) / np.sqrt(2 * np.pi)
        slopes = np.empty((len(at), at.shape[1], z.shape[1]))  # of the log probability of the choice made
        for index, (name, nudge) in enumerate(zip(self.model.names, np.eye(at.shape[1]) * _DIFFERENCE, strict=True)):
            if name == "lapse":
                slopes[:, index] = lapse * (1 - lapse) * (0.5 - seen) / p
            else:
                moved = self.model.parts(choices.trials, at + nudge)[0]
                slopes[:, index] = (moved - z) * (choices.sign * density / p / _DIFFERENCE)
        information = (slopes * (choices.count * p / np.maximum(1 - p, 1e-12))[:, None]) @ slopes.transpose(0, 2, 1)
        return (choices.count * np.log(p)).sum(axis=1), (slopes @ choices.count[..., None])[..., 0], information

    def of_person(self, person: int, at: Array) -> Array:
        theirs = self.choices[person, self.choices.count[person] > 0]
        total = []
        for some in np.array_split(at, 1 + len(at) * len(theirs.sign) // 150_000):  # a megabyte at a time
            z, lapse = self.model.parts(theirs.trials, some)
            total.append(np.log((1 - lapse) * ndtr(theirs.sign * z) + (lapse / 2 + 1e-300)) @ theirs.count)
        return np.concatenate(total)


@dataclass(frozen=True)
class ModelFit:
    likelihood: ChoiceLikelihood
    fit: hierarchical.Fit
    within: "tuple[ModelFit, Array] | None" = None  # for a group: the fit to everyone, and who of them is in it

    @property
    def model(self) -> JudgementModel:
        return self.likelihood.model

    @cached_property
    def outcomes(self) -> dict[str, Array]:
        """On the fitted scales, where the tests are made."""
        return self._outcomes_at(self.fit.mode)

    def _outcomes_at(self, fitted: Array) -> dict[str, Array]:
        """Stakes that never vary fix net_bias at those stakes, and say nothing about equal ones."""
        values, trials = self.model.outcomes(fitted), self.likelihood.choices.trials
        if self.model.probit is whiteley_sahani and "c_loss" not in values:
            values["net_bias"] = values["net_bias"] + probit_of_share(trials.win[:, 0], trials.loss[:, 0])
        return values

    def parameter(self, name: str) -> Parameter:
        return next((p for p in self.model.parameters if p.name == name), NET_BIAS)

    @cached_property
    def intervals(self) -> dict[str, Array]:
        """Estimate, lower and upper x people, on the natural scales."""
        return {name: self.parameter(name).natural(values) for name, values in self.fitted_intervals.items()}

    @cached_property
    def fitted_intervals(self) -> dict[str, Array]:
        covariance, mode = self.fit.inflated_covariance(), self.fit.mode
        nudged = [self._outcomes_at(mode + nudge) for nudge in np.eye(mode.shape[1]) * _DIFFERENCE]
        found = {}
        for name, value in self.outcomes.items():
            slope = np.column_stack([moved[name] - value for moved in nudged]) / _DIFFERENCE
            half = ndtri(0.975) * np.sqrt(np.einsum("pi,pij,pj->p", slope, covariance, slope))
            found[name] = np.array([value, value - half, value + half])
        return found

    @cached_property
    def draws(self) -> evidence.Draws:
        return evidence.first_draws(self.likelihood, self.fit)

    @cached_property
    def log_marginal(self) -> Array:
        if self.within:
            whole, members = self.within
            return evidence.log_marginals(self.likelihood, self.fit, whole.draws[members], lent=True)
        return evidence.log_marginals(self.likelihood, self.fit, self.draws, lent=False)

    def ibic(self, per_parameter: int = 2, log_marginal: Array | None = None) -> float:
        """A prior has a mean and a variance for each parameter; the paper's tables count one."""
        if not self.fit.estimated:
            return np.nan
        penalty = per_parameter * len(self.model.parameters) * np.log(self.likelihood.choices.count.sum())
        return float(penalty - 2 * (self.log_marginal if log_marginal is None else log_marginal).sum())

    @cached_property
    def degenerate(self) -> dict[str, Array]:
        """For each parameter, who has an estimate that no real observer has."""
        limits = {name: self.parameter(name).plausible for name in self.outcomes}
        return {
            name: (self.intervals[name][0] < low) | (self.intervals[name][0] > high)
            for name, (low, high) in limits.items()
        }

    @cached_property
    def prior_share(self) -> dict[str, Array]:
        """The share of the prior's variance that each person's choices leave standing."""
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
    """For a typical observer on these trials. Nobody's own choices enter, so no odd fit can hide the ridge."""
    typical = {"sigma": -1.1, "sigma_low": -1.1 + np.log(sigma_ratio), "delta": -0.1, "lapse": -3.3}
    at = np.tile([typical.get(name, 0.0) for name in model.names], (len(choices.sign), 1))
    information = ChoiceLikelihood(model, choices).curve(at)[2]
    d, c = model.names.index("delta"), model.names.index("c_loss")
    covariance = np.linalg.inv(information + 1e-6 * np.eye(len(model.names)))
    correlation = covariance[:, d, c] / np.sqrt(covariance[:, d, d] * covariance[:, c, c])
    return Ridge(float(np.median(correlation)), float(np.median(np.sqrt(covariance[:, c, c]))))


def fit_alone(model: JudgementModel, choices: Choices) -> ModelFit:
    """Each person under the fixed prior: nobody's estimate depends on anyone else."""
    likelihood = ChoiceLikelihood(model, choices)
    check_finite(model.name, model.p_rew(choices.trials, model.prior[0][None]))
    return ModelFit(likelihood, hierarchical.under_prior(likelihood, *model.prior))


def fit_together(model: JudgementModel, choices: Choices) -> ModelFit:
    """Everyone under one prior estimated from them, if there are enough of them."""
    if len(choices.sign) < FEWEST_FOR_HIERARCHY:
        return fit_alone(model, choices)
    likelihood, (mean, sd) = ChoiceLikelihood(model, choices), model.prior
    return ModelFit(
        likelihood, hierarchical.estimate_prior(likelihood, mean, sd, np.array([mean - 6 * sd, mean + 6 * sd]))
    )
