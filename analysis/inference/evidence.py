"""Each person's marginal likelihood, by importance sampling from a t distribution round their mode.

Sampling from the prior, as Iigaya et al. do, has an SD as large as the differences that are being tested.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import stats

from ...stimuli.basics import Array
from .hierarchical import Fit, Likelihood

_TAIL_FREEDOM = 3
_ROUNDS = (512, 1024, 2048)  # how many draws there are after each
_SETS = 16  # with one set of draws for everyone, the errors would add up instead of cancelling
_MOST_VARIANCE = 1e-3  # of a log marginal, if the draws were random; Sobol's do far better


@dataclass(frozen=True)
class Draws:
    """Importance samples of the parameters. Another prior can reweight them without recomputing the likelihood."""

    at: Array  # people x draws x parameters
    log_likelihood: Array  # people x draws
    log_density: Array  # of the distribution that they were drawn from

    def __getitem__(self, who: Array | slice) -> "Draws":
        return Draws(self.at[who], self.log_likelihood[who], self.log_density[who])

    def followed_by(self, more: "Draws") -> "Draws":
        pairs = zip(vars(self).values(), vars(more).values(), strict=True)
        return Draws(*(np.concatenate(pair, axis=1) for pair in pairs))


def first_draws(likelihood: Likelihood, fit: Fit) -> Draws:
    """The first round of draws round everyone's mode."""
    return _draw(likelihood, fit, np.arange(likelihood.people), 0)


def log_marginals(likelihood: Likelihood, fit: Fit, draws: Draws, lent: bool) -> Array:
    """Each person's log marginal likelihood, with more draws for anyone whose estimate is not yet precise.

    `draws` are this fit's first round, or are `lent` by a fit under another prior.
    """
    who = np.arange(likelihood.people)
    marginals, settled = _weigh(fit, who, draws)
    for round_ in range(0 if lent else 1, len(_ROUNDS)):
        if settled.all():
            break
        who = who[~settled]
        more = _draw(likelihood, fit, who, round_)
        draws = draws[~settled].followed_by(more) if round_ else more
        marginals[who], settled = _weigh(fit, who, draws)
    return marginals


def _draw(likelihood: Likelihood, fit: Fit, who: Array, round_: int) -> Draws:
    standard, standard_density = _t_draws(len(fit.prior_mean), round_)
    roots = np.linalg.cholesky(fit.covariance[who])
    at = fit.mode[who, None] + standard[who % _SETS] @ roots.transpose(0, 2, 1)
    log_density = standard_density[who % _SETS] - np.linalg.slogdet(roots)[1][:, None]
    return Draws(at, np.array(list(map(likelihood.of_person, who, at))), log_density)


def _weigh(fit: Fit, who: Array, draws: Draws) -> tuple[Array, Array]:
    """Each log marginal, and whether it is exact enough.

    Laplace's Gaussian is known to integrate to 1, so the same draws' error for it can be divided out.
    """
    log_prior = _log_normal(draws.at - fit.prior_mean, np.diag(fit.prior_sd**2))
    log_laplace = _log_normal(draws.at - fit.mode[who, None], fit.covariance[who])
    log_total, shares = _shares(draws.log_likelihood + log_prior - draws.log_density)
    log_one, laplace_shares = _shares(log_laplace - draws.log_density)
    enough = (shares**2).sum(axis=1) < 1 / 100  # as good as a hundred draws from the posterior itself
    return log_total - log_one, enough & (((shares - laplace_shares) ** 2).sum(axis=1) < _MOST_VARIANCE)


def _log_normal(distance: Array, covariance: Array) -> Array:
    squares = np.einsum("...p,...p", distance @ np.linalg.inv(covariance), distance)
    return -(squares + np.linalg.slogdet(2 * np.pi * covariance)[1][..., None]) / 2


def _shares(log_weights: Array) -> tuple[Array, Array]:
    """For each person, the log of the weights' sum, and each weight's share of it."""
    largest = log_weights.max(axis=1)
    weights = np.exp(log_weights - largest[:, None])
    return largest + np.log(weights.sum(axis=1)), weights / weights.sum(axis=1, keepdims=True)


@cache
def _t_draws(size: int, round_: int) -> tuple[Array, Array]:
    """One round's draws as sets x draws x parameters, and the log density of each draw."""
    earlier, total = (0, *_ROUNDS)[round_ : round_ + 2]
    uniform = stats.qmc.Sobol(size, rng=np.random.default_rng(0)).random(_SETS * total)[_SETS * earlier :]
    standard = stats.t.ppf(uniform.reshape(_SETS, -1, size).clip(1e-9, 1 - 1e-9), _TAIL_FREEDOM)
    return standard, stats.t.logpdf(standard, _TAIL_FREEDOM).sum(axis=2)
