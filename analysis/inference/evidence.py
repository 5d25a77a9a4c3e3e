"""Each person's marginal likelihood, by importance sampling from a t distribution round their mode.

Sampling from the prior, as Iigaya et al. do, has an SD as large as the differences that are being tested.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Protocol

import numpy as np
from joblib import Parallel, delayed
from scipy import stats

from ...stimuli.basics import Array
from .hierarchical import Fit

_TAIL_FREEDOM = 3
_ROUNDS = (512, 1024, 2048)  # how many draws there are after each
_SETS = 16  # with one set of draws for everyone, the errors would add up instead of cancelling
_MOST_VARIANCE = 1e-3  # of a log marginal, if the draws were random; Sobol's do far better


class Integrable(Protocol):
    people: int

    def of_person(self, person: int, at: Array) -> Array:
        """One person's log likelihood at draws x parameters."""
        ...


@dataclass(frozen=True)
class Integral:
    log_marginal: float
    settled: bool
    at: Array  # draws x parameters. Another prior can weigh them anew.
    log_density: Array  # of the distribution that they were drawn from
    log_likelihood: Array


def integrals(likelihood: Integrable, fit: Fit, lent: Sequence[Integral] = ()) -> list[Integral]:
    """Draws that are `lent` by a fit under another prior are tried first."""
    standard, standard_density = _t_draws(len(fit.prior_mean))
    roots = np.linalg.cholesky(fit.covariance)
    whitening, log_volume = np.linalg.inv(roots), np.log(np.diagonal(roots, axis1=1, axis2=2)).sum(axis=1)

    def weigh(person: int, at: Array, log_density: Array, log_likelihood: Array) -> Integral:
        """Laplace's Gaussian is known to integrate to 1, so the same draws' error for it can be divided out."""
        log_prior = _log_normal((at - fit.prior_mean) / fit.prior_sd) - np.log(fit.prior_sd).sum()
        log_laplace = _log_normal((at - fit.mode[person]) @ whitening[person].T) - log_volume[person]
        log_total, shares = _shares(log_likelihood + log_prior - log_density)
        log_one, laplace_shares = _shares(log_laplace - log_density)
        enough = (shares**2).sum() < 1 / 100  # as good as a hundred draws from the posterior itself
        settled = bool(enough and ((shares - laplace_shares) ** 2).sum() < _MOST_VARIANCE)
        return Integral(log_total - log_one, settled, at, log_density, log_likelihood)

    def integrate(person: int) -> Integral:
        if lent:
            found = weigh(person, lent[person].at, lent[person].log_density, lent[person].log_likelihood)
            if found.settled:
                return found
        at = fit.mode[person] + standard[person % _SETS] @ roots[person].T
        log_density, known = standard_density[person % _SETS] - log_volume[person], np.empty(0)
        for count in _ROUNDS:
            known = np.concatenate([known, likelihood.of_person(person, at[len(known) : count])])
            found = weigh(person, at[:count].copy(), log_density[:count].copy(), known)
            if found.settled or count == _ROUNDS[-1]:
                return found
        raise AssertionError("the last round returns")

    done: Any = Parallel(n_jobs=-1, prefer="threads")(map(delayed(integrate), range(likelihood.people)))
    return done


def _log_normal(z: Array) -> Array:
    return -(np.einsum("dp,dp->d", z, z) + z.shape[1] * np.log(2 * np.pi)) / 2


def _shares(log_weights: Array) -> tuple[float, Array]:
    """The log of the weights' sum, and each one's share of it."""
    weights = np.exp(log_weights - log_weights.max())
    return float(log_weights.max() + np.log(weights.sum())), weights / weights.sum()


@cache
def _t_draws(size: int) -> tuple[Array, Array]:
    """Sets x draws x parameters, and the log density of each draw."""
    sobol = stats.qmc.Sobol(size, rng=np.random.default_rng(0))
    rounds = [sobol.random(_SETS * more).reshape(_SETS, more, size) for more in np.diff([0, *_ROUNDS])]
    standard = stats.t.ppf(np.concatenate(rounds, axis=1).clip(1e-9, 1 - 1e-9), _TAIL_FREEDOM)
    return standard, stats.t.logpdf(standard, _TAIL_FREEDOM).sum(axis=2)
