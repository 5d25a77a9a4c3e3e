"""Laplace posteriors under a Gaussian prior, and the prior's estimation by EM (Huys et al. 2011)."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
from scipy.optimize import lsq_linear

from ...stimuli.basics import Array

SMALLEST_SD = 0.005
LARGEST_SD = 10.0
EVERYONE = slice(None)


class Curve(NamedTuple):
    """Each person's log likelihood at one point, with its slope and curvature there."""

    value: Array
    gradient: Array  # people x parameters
    information: Array  # Fisher's: people x parameters x parameters


class Likelihood(Protocol):
    """A model with everyone's trials."""

    people: int

    def curve(self, at: Array, who: Array | slice = EVERYONE) -> Curve:
        """These people's likelihoods at `at`, which is people x parameters."""
        ...

    def of_person(self, person: int, at: Array) -> Array:
        """One person's log likelihood at draws x parameters."""
        ...


@dataclass(frozen=True)
class Fit:
    """Everyone's posterior under one Gaussian prior, on the parameters' fitted scales."""

    prior_mean: Array
    prior_sd: Array
    mode: Array  # people x parameters
    log_likelihood: Array
    gradient: Array
    information: Array
    converged: Array  # whether each person's search for the mode converged
    estimated: bool = False  # whether the prior was estimated from these people
    settled: bool = True  # whether that estimation converged

    @cached_property
    def covariance(self) -> Array:
        return np.linalg.inv(self.information + np.diag(self.prior_sd**-2.0))

    @cached_property
    def laplace_evidence(self) -> Array:
        distance = (((self.mode - self.prior_mean) / self.prior_sd) ** 2).sum(axis=1)
        volume = np.linalg.slogdet(self.covariance)[1] / 2 - np.log(self.prior_sd).sum()
        return self.log_likelihood - distance / 2 + volume

    @property
    def weights(self) -> Array:
        """The precision of each person's own estimate as a draw from the population."""
        return np.linalg.solve(np.eye(len(self.prior_sd)) + self.information * self.prior_sd**2, self.information)

    @property
    def collapsed(self) -> Array:
        """A mask of the parameters whose estimated variance is so small that everyone gets nearly the same value."""
        left = np.diagonal(self.covariance, axis1=1, axis2=2).mean(axis=0) / self.prior_sd**2
        return self.estimated & ((left > 0.99) | (self.prior_sd < 1.01 * SMALLEST_SD))

    def inflated_covariance(self) -> Array:
        """The covariance for intervals. An estimated prior is uncertain too, most of all where it has collapsed.

        So each variance is raised by its standard error, and the uncertainty of the means is added.
        """
        if not self.estimated:
            return self.covariance
        floor = np.eye(len(self.prior_sd)) / LARGEST_SD**2
        variance_se = np.sqrt(np.diag(np.linalg.inv((self.weights**2).sum(axis=0) / 2 + floor**2)))
        precision = np.diag(1 / (self.prior_sd**2 + variance_se))
        own = np.linalg.inv(self.information + precision)
        borrowed = own @ precision
        return own + borrowed @ np.linalg.inv(self.weights.sum(axis=0) + floor) @ borrowed.transpose(0, 2, 1)


def under_prior(
    likelihood: Likelihood, mean: Array, sd: Array, start: Array | None = None, within: float = 1e-8
) -> Fit:
    """Each person's posterior mode, by Fisher scoring with a step length of their own."""
    mode = np.tile(mean, (likelihood.people, 1)) if start is None else start.copy()
    value, gradient, information = likelihood.curve(mode)
    length = np.ones(len(mode))
    gain = np.full(len(mode), np.inf)
    who = np.arange(len(mode))  # whose search goes on
    for _ in range(200):
        pull = gradient[who] - (mode[who] - mean) / sd**2
        step = np.linalg.solve(information[who] + np.diag(sd**-2.0), pull[..., None])[..., 0]
        gain[who] = (pull * step).sum(axis=1)
        going = (gain[who] >= within) & (length[who] >= 1e-6)
        who = who[going]
        step = step[going]
        if not len(who):
            break
        reach = length[who] / np.maximum(np.abs(step).max(axis=1), 1)
        trial = mode[who] + reach[:, None] * step
        tried = likelihood.curve(trial, who if len(who) < len(mode) else EVERYONE)
        rise = tried.value - value[who] - (((trial - mean) ** 2 - (mode[who] - mean) ** 2) / sd**2).sum(axis=1) / 2
        better = rise >= 0
        for kept, new in zip((mode, value, gradient, information), (trial, *tried), strict=True):
            kept[who[better]] = new[better]
        # The top of the parabola through this step corrects for where Fisher's curvature is not the real one.
        bend = np.maximum(2 * (reach * gain[who] - np.nan_to_num(rise, nan=-1e3)), 1e-300)
        length[who] = np.clip(reach**2 * gain[who] / bend, reach / 10, 3)
    return Fit(
        prior_mean=mean,
        prior_sd=sd,
        mode=mode,
        log_likelihood=value,
        gradient=gradient,
        information=information,
        converged=gain < max(within, 1e-4),
    )


def estimate_prior(likelihood: Likelihood, mean: Array, sd: Array, limits: Array) -> Fit:
    """The fixed point of EM with Laplace steps: each mean is the average mode, each variance the average spread.

    Plain EM creeps along a ridge for thousands of iterations. Here each iteration takes a Fisher-scoring step
    towards that same fixed point, with every person's likelihood held Gaussian. `limits` bounds the means.
    """
    size = len(mean)
    low = np.r_[limits[0], np.full(size, SMALLEST_SD**2)]
    high = np.r_[limits[1], np.full(size, LARGEST_SD**2)]
    fit = under_prior(likelihood, mean, sd, within=1e-3)
    damping = 1.0
    previous = np.zeros(2 * size)
    evidence = fit.laplace_evidence.sum()
    calm = 0
    for _ in range(150):
        now = np.r_[fit.prior_mean, fit.prior_sd**2]
        weights = fit.weights
        unexplained = fit.gradient + (fit.information @ (fit.mode - fit.prior_mean)[..., None])[..., 0]
        scores = np.linalg.solve(np.eye(size) + fit.information * now[size:], unexplained[..., None])[..., 0]
        score = np.r_[scores.sum(axis=0), (scores**2 - np.diagonal(weights, axis1=1, axis2=2)).sum(axis=0) / 2]
        curvature = np.eye(2 * size) * 1e-6
        curvature[:size, :size] += weights.sum(axis=0)
        curvature[size:, size:] += (weights**2).sum(axis=0) / 2
        step = _bounded_step(curvature, score, low - now, high - now)
        overshot = step @ curvature @ previous < -0.3 * (previous @ curvature @ previous)
        damping = max(damping / 2, 0.02) if overshot else min(damping * 1.3, 1)
        stride = np.abs(step) / np.r_[np.full(size, 0.5), np.maximum(now[size:], 0.25)]
        previous = step * damping / max(stride.max(), 1)
        mean, variance = np.split(np.clip(now + previous, low, high), 2)
        # Where the modes would be if the likelihoods were Gaussian.
        target = fit.gradient + (fit.information @ fit.mode[..., None])[..., 0] + mean / variance
        start = np.linalg.solve(fit.information + np.diag(1 / variance), target[..., None])[..., 0]
        fit = under_prior(likelihood, mean, np.sqrt(variance), np.clip(start, fit.mode - 1, fit.mode + 1), within=1e-4)
        before = evidence
        evidence = fit.laplace_evidence.sum()
        calm = calm + 1 if abs(evidence - before) < 0.005 and step @ score < 0.005 else 0
        if calm == 2:
            break
    last = under_prior(likelihood, fit.prior_mean, fit.prior_sd, fit.mode, within=1e-6)
    return replace(last, estimated=True, settled=calm == 2)


def _bounded_step(curvature: Array, score: Array, low: Array, high: Array) -> Array:
    """The step that maximises a quadratic within bounds."""
    root = np.linalg.cholesky(curvature).T
    return lsq_linear(root, np.linalg.solve(root.T, score), bounds=(low, high), method="bvls").x
