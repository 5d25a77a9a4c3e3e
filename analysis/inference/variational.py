"""Variational Bayes for a nonlinear model with Gaussian noise (the scheme of Daunizeau et al. 2014).

The posterior is a Gaussian over the parameters times a Gamma over the noise precision.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import digamma, gammaln, stdtrit

from ...stimuli.basics import Array

_PRIOR_SHAPE = _PRIOR_RATE = 1.0
_DIFFERENCE = 1e-6
_TOLERANCE = 1e-6
_MOST_ITERATIONS = 200


@dataclass(frozen=True)
class Posterior:
    mean: Array  # people x parameters
    covariance: Array
    precision: Array  # of the noise
    free_energy: Array
    converged: Array
    residuals: Array  # people x trials, 0 where there is no trial
    slopes: Array  # people x parameters x trials
    count: Array

    @property
    def sd(self) -> Array:
        return np.sqrt(np.diagonal(self.covariance, axis1=1, axis2=2))

    @property
    def influence(self) -> Array:
        """How far each estimate moves when one observation rises by 1: people x parameters x trials."""
        return self.precision[:, None, None] * self.covariance @ self.slopes

    def interval(self) -> tuple[Array, Array]:
        """The 95% interval, from the posterior SD or the sandwich (HC3) error, whichever is larger.

        The posterior assumes the same noise on every trial, and is too narrow when noise grows with the response.
        """
        influence = self.influence
        leverage = np.minimum((influence * self.slopes).sum(axis=1), 0.9)
        sandwich = np.sqrt(((influence * (self.residuals / (1 - leverage))[:, None]) ** 2).sum(axis=2))
        freedom = np.maximum(self.count - self.mean.shape[1], 1)
        half = stdtrit(freedom, 0.975)[:, None] * np.maximum(self.sd, sandwich)
        return self.mean - half, self.mean + half


def fit(
    predict: Callable[[Array], Array], observed: Array, used: Array, prior_mean: Array, prior_sd: Array
) -> Posterior:
    """Fit each person's `used` trials. `predict` turns people x parameters into people x trials."""
    size = len(prior_mean)
    count = used.sum(axis=1)
    mean = np.tile(prior_mean, (len(observed), 1))
    shape = _PRIOR_SHAPE + count / 2

    def errors(at: Array) -> Array:
        return np.where(used, observed - predict(at), 0)

    def cost(at: Array, residuals: Array) -> Array:
        return precision * (residuals**2).sum(axis=1) + (((at - prior_mean) / prior_sd) ** 2).sum(axis=1)

    residuals = errors(mean)
    precision = shape / (_PRIOR_RATE + (residuals**2).sum(axis=1) / 2)
    iteration = 0
    while True:
        slopes = np.empty((len(observed), size, observed.shape[1]))
        for index, nudge in enumerate(np.eye(size) * _DIFFERENCE):
            slopes[:, index] = (residuals - errors(mean + nudge)) / _DIFFERENCE
        gram = slopes @ slopes.transpose(0, 2, 1)
        covariance = np.linalg.inv(precision[:, None, None] * gram + np.diag(prior_sd**-2.0))
        misfit = (residuals**2).sum(axis=1) + (gram * covariance).sum(axis=(1, 2))
        before = precision
        precision = shape / (_PRIOR_RATE + misfit / 2)
        pull = before[:, None] * (slopes @ residuals[..., None])[..., 0] - (mean - prior_mean) / prior_sd**2
        step = (covariance @ pull[..., None])[..., 0]
        converged = (np.abs(step) < _TOLERANCE).all(axis=1) & (np.abs(precision / before - 1) < _TOLERANCE)
        if converged.all() or (iteration := iteration + 1) == _MOST_ITERATIONS:
            break
        to_beat = cost(mean, residuals) + 1e-4
        for _ in range(12):
            worse = ~(cost(mean + step, errors(mean + step)) <= to_beat)
            if not worse.any():
                break
            step[worse] /= 2
        mean = mean + step
        residuals = errors(mean)

    rate = shape / precision
    accuracy = count / 2 * (digamma(shape) - np.log(2 * np.pi * rate)) - precision * misfit / 2
    spread = np.diagonal(covariance, axis1=1, axis2=2) + (mean - prior_mean) ** 2
    log_volume = np.linalg.slogdet(covariance)[1] - 2 * np.log(prior_sd).sum()
    parameter_cost = ((spread / prior_sd**2).sum(axis=1) - size - log_volume) / 2
    noise_cost = (
        (shape - _PRIOR_SHAPE) * digamma(shape)
        - gammaln(shape)
        + gammaln(_PRIOR_SHAPE)
        + _PRIOR_SHAPE * np.log(rate / _PRIOR_RATE)
        + shape * (_PRIOR_RATE - rate) / rate
    )
    free_energy = accuracy - parameter_cost - noise_cost
    return Posterior(
        mean=mean,
        covariance=covariance,
        precision=precision,
        free_energy=free_energy,
        converged=converged,
        residuals=residuals,
        slopes=slopes,
        count=count,
    )
