"""What learners who ignore valence would show where eBR was not asked (Shah et al. 2016).

Such a learner compares the rate with a private estimate of it, which the data lack. So that estimate is filled in
under a range of assumptions, and the learners are run on each person's own trials.
"""

from collections.abc import Callable
from itertools import product

import numpy as np
from scipy.special import ndtr, ndtri

from ...stimuli.basics import Array
from ..inference.claims import NullRange
from . import adjusted
from .cohort import BeliefCohort
from .models import BeliefTrials

# In probits: how far the private estimate lies above one's own risk on average, and how far it scatters.
_OPTIMISM, _SCATTER = (0.0, 0.5), (0.2, 0.5)
# The share of the way from there to the rate shown that people already know. Nobody knows an invented rate.
_KNOWN = (0.0, 0.3, 0.6)
_TYPICAL_RATE = 0.7


def blind_updates(cohort: BeliefCohort) -> list[Array]:
    """The expected updates of each kind of learner, scaled to be as large as each person's own."""
    trials, updates = cohort.updates.trials, cohort.updates
    own, shown = (ndtri(np.clip(percent, 0.5, 99.5) / 100) for percent in (trials.e1, trials.br))
    invented = cohort.rows["p_good"].notna().all()
    found = []
    for optimism, scatter, known in product(_OPTIMISM, _SCATTER, (0.0,) if invented else _KNOWN):
        centre = (1 - known) * (own + np.where(trials.desirable, -optimism, optimism)) + known * shown
        bayesian, proportional = np.zeros((2, *own.shape))
        for step, weight in ((-np.sqrt(3), 1 / 6), (0, 2 / 3), (np.sqrt(3), 1 / 6)):  # Gauss-Hermite
            ebr = np.clip(100 * ndtr(centre + step * scatter * np.sqrt(1 - known)), 1, 99)
            seen = BeliefTrials(ebr, np.clip(trials.e1, 1, 99), trials.br)
            bayesian += weight * seen.bayesian(_TYPICAL_RATE)
            proportional += weight * (seen.e1 + _TYPICAL_RATE * (seen.br - ebr) * (1 - seen.personal))
        for e2 in (bayesian, proportional):
            update, error = trials.update(np.clip(e2, *trials.scale)), trials.error * updates.used
            size = (updates.update * error).sum(axis=1) / np.maximum((update * error).sum(axis=1), 1e-9)
            found.append(update * np.clip(size, 0, 2)[:, None])
    return found


def extremes(blind: list[Array], statistic: Callable[[Array], Array]) -> tuple[Array, Array]:
    """Each person's statistic for the kinds of learner whose means are lowest and highest."""
    values = np.array([statistic(update) for update in blind])
    means = np.nansum(values, axis=1)
    return values[means.argmin()], values[means.argmax()]


def null_range(cohort: BeliefCohort) -> NullRange:
    """For the adjusted A."""
    terms = adjusted.terms(cohort.updates.trials)
    weights = cohort.updates.weights(terms.pop("A"), list(terms.values()))
    low, high = np.nan_to_num(extremes(blind_updates(cohort), lambda update: (weights * update).sum(axis=1)))
    doubt = "without eBR, this design cannot tell it from learners who ignore valence but have private knowledge"
    return NullRange(
        np.minimum(low, 0) if low.mean() > 0 else low, np.maximum(high, 0) if high.mean() < 0 else high, doubt
    )
