"""What learners who ignore valence would show where eBR was not asked (Shah et al. 2016).

Such a learner compares the rate with a private estimate of it, which the data lack. So that estimate is filled in
under a range of assumptions, and the learners are run on each person's own trials. They show how large the
problem can be. Real people can lie outside their range, so it decides no claim.
"""

from itertools import product

import numpy as np
from scipy.special import ndtr, ndtri

from ...stimuli.basics import Array
from .cohort import BeliefCohort
from .models import BeliefTrials

# In probits: how far the private estimate lies above one's own risk on average, and how far it scatters.
_OPTIMISM = (0.0, 0.5)
_SCATTER = (0.2, 0.5)
# The share of the way from there to the rate shown that people already know. Nobody knows an invented rate.
_KNOWN = (0.0, 0.3, 0.6)
_TYPICAL_RATE = 0.7
# Gauss and Hermite's three points for the mean over a standard normal, each with its weight.
_QUADRATURE = ((-np.sqrt(3), 1 / 6), (0, 2 / 3), (np.sqrt(3), 1 / 6))


def blind_updates(cohort: BeliefCohort) -> list[Array]:
    """The expected updates of each kind of valence-blind learner, scaled to be as large as each person's own."""
    updates = cohort.updates
    trials = updates.trials
    error = trials.error * updates.used
    invented = cohort.rows["p_good"].notna().all()
    learners = []
    for optimism, scatter, known in product(_OPTIMISM, _SCATTER, (0.0,) if invented else _KNOWN):
        for e2 in _second_estimates(trials, optimism, scatter, known):
            update = trials.update(np.clip(e2, *trials.scale))
            size = (updates.update * error).sum(axis=1) / np.maximum((update * error).sum(axis=1), 1e-9)
            learners.append(update * np.clip(size, 0, 2)[:, None])
    return learners


def _second_estimates(trials: BeliefTrials, optimism: float, scatter: float, known: float) -> list[Array]:
    """The mean E2 of a Bayesian and of a proportional learner, over the private estimates that they may have."""
    own = _probit(trials.e1) - optimism * trials.kind
    centre = (1 - known) * own + known * _probit(trials.br)
    bayesian = np.zeros(own.shape)
    proportional = np.zeros(own.shape)
    for step, weight in _QUADRATURE:
        ebr = np.clip(100 * ndtr(centre + step * scatter * np.sqrt(1 - known)), 1, 99)
        seen = BeliefTrials(ebr, np.clip(trials.e1, 1, 99), trials.br)
        bayesian += weight * seen.bayesian(_TYPICAL_RATE)
        proportional += weight * (seen.e1 + _TYPICAL_RATE * (seen.br - ebr) * (1 - seen.personal))
    return [bayesian, proportional]


def _probit(percent: Array) -> Array:
    return ndtri(np.clip(percent, 0.5, 99.5) / 100)


def extremes(statistics: list[Array]) -> tuple[Array, Array]:
    """From a statistic of each person for each kind of learner: those of the kinds with the lowest and highest mean."""
    totals = np.nansum(statistics, axis=1)
    return statistics[totals.argmin()], statistics[totals.argmax()]
