"""Classical tests. Each gives one row: an estimate and an effect size, both with 95% intervals, and a p value."""

import warnings
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
from scipy import stats
from scipy.optimize import brentq
from scipy.special import nctdtr, ndtri, stdtr, stdtrit

from ...stimuli.basics import Array

FEWEST = 3  # people that a test needs
LEVEL = 0.05
PERMUTATIONS = 10_000
_NAN = float("nan")


@dataclass(frozen=True)
class Result:
    """One test's result. A value that cannot be computed, for want of people or of any spread, stays NaN."""

    test: str
    n: int
    estimate: float = _NAN
    lower: float = _NAN
    upper: float = _NAN
    statistic: float = _NAN
    df: float = _NAN
    p: float = _NAN
    effect: str = ""
    effect_size: float = _NAN
    effect_lower: float = _NAN
    effect_upper: float = _NAN
    df_tested: float = _NAN  # an F test's numerator degrees of freedom

    @property
    def standard_error(self) -> float:
        """The standard error of a t test's estimate, recovered from its interval."""
        return (self.upper - self.lower) / 2 / stdtrit(self.df, 0.975)

    def p_above(self, value: float) -> float:
        """The one-tailed p of a t test that the truth lies above this value. That for below it is 1 minus this."""
        return float(stdtr(self.df, (value - self.estimate) / self.standard_error))

    def one_tailed(self, sign: int) -> "Result":
        """This result with a one-tailed p for an effect of this sign. Only a t test is changed."""
        if self.test != "t":
            return self
        return replace(self, p=self.p / 2 if self.statistic * sign > 0 else 1 - self.p / 2)


def untested(result: Result) -> Result:
    """The estimate and its interval alone, for a mean that has no null worth testing."""
    return Result("none", result.n, result.estimate, result.lower, result.upper)


def t_test(values: Array, null: float = 0) -> Result:
    """A t test of one sample or of paired differences. The estimate is the mean; d is its SDs from `null`."""
    (x,) = _complete(values)
    n = len(x)
    if n < FEWEST or np.ptp(x) < 1e-9:
        return Result("t", n, x.mean() if n else _NAN)
    return _with_d("t", n, x.mean(), stats.ttest_1samp(x, null), to_d=1 / np.sqrt(n))


def welch_test(first: Array, second: Array) -> Result:
    """Welch's t test of first minus second. d is in units of the root mean of the two variances."""
    (a,) = _complete(first)
    (b,) = _complete(second)
    if min(len(a), len(b)) < FEWEST or np.ptp(a) + np.ptp(b) < 1e-12:
        return Result("Welch t", len(a) + len(b), a.mean() - b.mean() if len(a) and len(b) else _NAN)
    variances = np.array([a.var(ddof=1), b.var(ddof=1)])
    sizes = np.array([len(a), len(b)])
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # that one of the groups has no spread
        test = stats.ttest_ind(a, b, equal_var=False)
    to_d = np.sqrt((variances / sizes).sum() / variances.mean())
    return _with_d("Welch t", len(a) + len(b), a.mean() - b.mean(), test, to_d=to_d)


def permutation_test(first: Array, second: Array) -> Result:
    """Welch's estimate and interval, with a p value from permuting his t, which holds under unequal variances."""
    welch = welch_test(first, second)
    p = _NAN if np.isnan(welch.p) else permutation_p(*_complete(first), *_complete(second))
    return replace(welch, test="permutation", df=_NAN, p=p)


def spread_test(first: Array, second: Array) -> Result:
    """Welch's test on distances from each group's median, which a difference in means cannot move."""
    (a,) = _complete(first)
    (b,) = _complete(second)
    if min(len(a), len(b)) < FEWEST:
        return Result("Welch t", len(a) + len(b))
    return welch_test(np.abs(a - np.median(a)), np.abs(b - np.median(b)))


def permutation_p(a: Array, b: Array) -> float:
    """The share of regroupings whose Welch's t is at least as far from 0 as the real one."""
    x = np.r_[a, b]
    x = (x - x.mean()) / x.std()
    sums = _memberships(len(a), len(b)) @ np.column_stack([x, x**2])
    both = np.stack([sums, [0, len(x)] - sums])
    sizes = np.array([[len(a)], [len(b)]])
    means = both[..., 0] / sizes
    errors = np.maximum(both[..., 1] / sizes - means**2, 1e-12) / (sizes - 1)
    t = np.abs(means[0] - means[1]) / np.sqrt(errors.sum(axis=0))
    return float(np.mean(t >= t[0] * (1 - 1e-9) - 1e-9))  # ties count, however they are rounded


def sign_test(values: Array, null: float = 0) -> Result:
    """The sign test. The estimate is the share above `null`, ties left out; the effect size is Cohen's g."""
    (x,) = _complete(values)
    above = int((x > null).sum())
    n = int((x != null).sum())
    if n < FEWEST:
        return Result("sign", n)
    test = stats.binomtest(above, n)
    low, high = test.proportion_ci()
    result = Result("sign", n, estimate=above / n, lower=low, upper=high, statistic=above, p=float(test.pvalue))
    return _with_effect(result, "g", above / n - 0.5, (low - 0.5, high - 0.5))


def wilson_interval(successes: Array, trials: Array | int) -> tuple[Array, Array]:
    """The lower and the upper end of Wilson's 95% interval for each share."""
    z = ndtri(0.975)
    half = z * np.sqrt(successes * (1 - successes / trials) + z**2 / 4)
    lower, upper = np.clip((successes + z**2 / 2 + np.array([-half, half])) / (trials + z**2), 0, 1)
    return lower, upper


def correlation(first: Array, second: Array) -> Result:
    """Pearson's r over the pairs that are complete."""
    x, y = _complete(first, second)
    n = len(x)
    if n <= FEWEST or min(np.ptp(x), np.ptp(y)) < 1e-9:
        return Result("Pearson", n)
    test: Any = stats.pearsonr(x, y)  # scipy does not publish its results' types
    r = float(test.statistic)
    low, high = map(float, test.confidence_interval())
    t = r * np.sqrt((n - 2) / max(1 - r**2, 1e-12))
    result = Result("Pearson", n, estimate=r, lower=low, upper=high, statistic=t, df=n - 2, p=float(test.pvalue))
    return _with_effect(result, "r", r, (low, high))


def friedman_test(values: Array) -> Result:
    """Friedman's test of people x conditions. The effect size is Kendall's W, with a bootstrap interval."""
    x = values[np.isfinite(values).all(axis=1)]
    n, conditions = x.shape
    if n < FEWEST or conditions < 3 or not np.ptp(x, axis=1).all():
        return Result("Friedman", n)
    ranks = stats.rankdata(x, axis=1) - (conditions + 1) / 2
    counts = np.vstack([np.ones(n), np.random.default_rng(0).multinomial(n, np.full(n, 1 / n), 2000)])
    w = ((counts @ ranks) ** 2).sum(axis=1) / (n * counts @ (ranks**2).sum(axis=1))
    chi2 = n * (conditions - 1) * w[0]
    low, high = np.quantile(w[1:], [0.025, 0.975]) - (w[1:].mean() - w[0])
    p = float(stats.chi2.sf(chi2, conditions - 1))
    result = Result("Friedman", n, statistic=chi2, df=conditions - 1, p=p)
    return _with_effect(result, "W", w[0], (max(low, 0), min(high, 1)))


def holm(p: Array) -> Array:
    """Holm's correction over the p values that exist."""
    order = np.argsort(p)[: np.isfinite(p).sum()]
    corrected = np.full(len(p), _NAN)
    corrected[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)), 1)
    return corrected


def _complete(*columns: Array) -> list[Array]:
    """The columns without the rows in which any of them is not finite."""
    arrays = [np.asarray(column, float) for column in columns]
    kept = np.isfinite(arrays).all(axis=0)
    return [array[kept] for array in arrays]


@lru_cache(maxsize=4)
def _memberships(first: int, second: int) -> Array:
    """Who is in the first group: the real grouping, then the permuted ones."""
    rows = np.tile(np.arange(first + second) < first, (PERMUTATIONS, 1))
    rows[1:] = np.random.default_rng(0).permuted(rows[1:], axis=1)
    return rows


def with_cohens_d(result: Result, to_d: float) -> Result:
    """Add Cohen's d, which is t times `to_d`, with an interval from inverting the noncentral t distribution."""
    low, high = (_noncentrality(result.statistic, result.df, share) * to_d for share in (0.975, 0.025))
    return _with_effect(result, "d", result.statistic * to_d, (low, high))


def _with_d(name: str, n: int, estimate: float, test: Any, to_d: float) -> Result:
    low, high = map(float, test.confidence_interval())
    result = Result(name, n, estimate, low, high, float(test.statistic), float(test.df), float(test.pvalue))
    return with_cohens_d(result, to_d)


def _with_effect(result: Result, name: str, size: float, interval: tuple[float, float]) -> Result:
    return replace(result, effect=name, effect_size=size, effect_lower=interval[0], effect_upper=interval[1])


def _noncentrality(t: float, df: float, share: float) -> float:
    """The noncentrality under which `share` of t values lie below the observed one."""
    reach = 5 + 3 * abs(t)

    def excess(shift: float) -> float:
        below = nctdtr(df, shift, t)  # NaN only far out in a tail
        return (float(shift < t) if np.isnan(below) else below) - share

    return float(brentq(excess, t - reach, t + reach, xtol=1e-6))  # type: ignore
