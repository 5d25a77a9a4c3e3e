"""Is a parameter 0 in everyone, does it vary round 0, or is its mean not 0? Three models of a population."""

import numpy as np
from scipy import stats
from scipy.special import logsumexp

from ...stimuli.basics import Array

MODELS = ("zero in everyone", "varies round zero", "mean not zero")


def log_evidences(estimates: Array, errors: Array, scale: float) -> Array:
    """The log evidence for each of MODELS, given each person's estimate and its standard error.

    Each estimate is normal round its person's true value, and those are normal round the mean.

    The mean has a normal prior, and the SD between people a half-normal one, both with an SD of `scale`.
    """
    shares = (np.arange(400) + 0.5) / 400
    variances = errors**2 + stats.halfnorm.ppf(shares, scale=scale)[:, None] ** 2
    round_zero = stats.norm.logpdf(estimates, 0, np.sqrt(variances)).sum(axis=1)
    # The mean is integrated out exactly.
    precision = (1 / variances).sum(axis=1) + scale**-2
    pull = (estimates / variances).sum(axis=1)
    any_mean = round_zero + pull**2 / (2 * precision) - np.log(precision * scale**2) / 2
    averaged = np.asarray(logsumexp([round_zero, any_mean], axis=1)) - np.log(len(shares))
    return np.r_[stats.norm.logpdf(estimates, 0, errors).sum(), averaged]
