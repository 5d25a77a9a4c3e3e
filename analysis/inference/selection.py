"""Random-effects Bayesian model selection (Rigoux et al. 2014)."""

from dataclasses import dataclass

import numpy as np
from scipy.special import digamma, entr, expit, gammainc, gammaln, logsumexp, softmax

from ...stimuli.basics import Array


@dataclass(frozen=True)
class Selection:
    """How common each model is in the population, and the chance that it is the commonest (its exceedance)."""

    attribution: Array  # people x models
    frequency: Array
    frequency_sd: Array
    exceedance: Array
    omnibus_risk: float
    protected_exceedance: Array


def select(log_evidence: Array) -> Selection:
    """Estimate the frequencies of K models from people x models log evidence. Each has a prior count of 1/K."""
    evidence = log_evidence - log_evidence.max(axis=1, keepdims=True)
    models = evidence.shape[1]
    prior = np.full(models, 1 / models)
    counts = prior
    attribution = softmax(evidence, axis=1)
    for _ in range(100_000):
        attribution = softmax(evidence + digamma(counts), axis=1)
        before = counts
        counts = prior + attribution.sum(axis=0)
        if np.abs(counts - before).max() < 1e-9:
            break

    # At convergence the terms in E[log frequency] cancel from the free energy.
    frequencies_differ = (attribution * evidence + entr(attribution)).sum() + _log_beta(counts) - _log_beta(prior)
    frequencies_equal = np.sum(np.asarray(logsumexp(evidence, axis=1)) - np.log(models))
    risk = float(expit(frequencies_equal - frequencies_differ))
    frequency = counts / counts.sum()
    exceedance = _exceedance(counts)
    sd = np.sqrt(frequency * (1 - frequency) / (counts.sum() + 1))
    return Selection(attribution, frequency, sd, exceedance, risk, (1 - risk) * exceedance + risk / models)


def _log_beta(counts: Array) -> float:
    return float(gammaln(counts).sum() - gammaln(counts.sum()))


def _exceedance(counts: Array) -> Array:
    """The chance that each of independent Gamma(count) variables is the largest, by quadrature over log x."""
    log_x = np.linspace(-15, np.log(counts.max() + 12 * np.sqrt(counts.max()) + 40), 4001)
    density = np.exp(counts[:, None] * log_x - np.exp(log_x) - gammaln(counts)[:, None])
    below = gammainc(counts[:, None], np.exp(log_x))
    return np.array([np.trapezoid(density[k] * np.delete(below, k, 0).prod(axis=0), log_x) for k in range(len(counts))])
