"""One test for any linear hypothesis that lets groups differ in spread: Welch and James's, as Johansen (1980) gives it.

The covariance is the sandwich (HC2). Without covariates it is exactly the t test, Welch's t test or Welch's ANOVA.
"""

import numpy as np
from scipy.special import fdtrc, stdtrit

from ...stimuli.basics import Array
from .classical import FEWEST, Result


def welch_james(
    values: Array, design: Array, hypothesis: Array, strata: Array, people: Array | None = None, null: float = 0
) -> Result:
    """Tests `hypothesis @ coefficients = null` in the regression of each column of `values` on `design`.

    Each row has a stratum, within which rows are alike in spread, and a person, if people have several rows.
    """
    person = np.arange(len(values)) if people is None else np.unique(people, return_inverse=True)[1]
    n = person.max(initial=-1) + 1
    solver = np.linalg.pinv(design, rcond=1e-10)
    estimable = np.allclose(hypothesis @ solver @ design, hypothesis, atol=1e-7)
    if not n or not estimable:
        return Result("t", n)
    weights = hypothesis @ solver
    residuals = values - design @ solver @ values
    estimate = (weights @ values).ravel()
    tested = len(estimate)
    untested = Result("t", n, estimate[0]) if tested == 1 else Result("F", n)

    leverage = np.minimum(np.bincount(person, (design * solver.T).sum(axis=1)), 1 - 1e-9)
    pull = np.bincount(person, (weights**2).sum(axis=0))
    errors = np.zeros((n, tested))
    np.add.at(errors, person, np.einsum("qn,nr->nqr", weights, residuals).reshape(len(values), tested))
    errors /= np.sqrt(1 - leverage)[:, None]
    covariance = errors.T @ errors
    if n < FEWEST or n - leverage.sum() < tested + 0.5 or np.linalg.eigvalsh(covariance)[0] < 1e-18:
        return untested

    stratum = strata[np.unique(person, return_index=True)[1]]
    precision = np.linalg.inv(covariance)
    uncertainty = 0.0
    for label in np.unique(stratum):
        members = stratum == label
        if pull[members].sum() > 1e-12 * pull.sum():
            # How many people's worth this stratum's share of the covariance rests on.
            freedom = pull[members] @ (1 - leverage[members]) * pull[members].sum() / (pull[members] ** 2).sum()
            share = errors[members].T @ errors[members] @ precision
            uncertainty += (np.trace(share) ** 2 + np.trace(share @ share)) / (2 * max(freedom, 0.5))
    f = (estimate - null) @ precision @ (estimate - null) / (tested + 2 * uncertainty - 6 * uncertainty / (tested + 2))
    df = tested * (tested + 2) / (3 * uncertainty)
    p = float(fdtrc(tested, df, f))
    if tested > 1:
        return Result("F", n, statistic=float(f), df=df, p=p, df_tested=tested)
    error = np.sqrt(covariance[0, 0])
    half = stdtrit(df, 0.975) * error
    value = estimate[0]
    return Result("t", n, value, lower=value - half, upper=value + half, statistic=(value - null) / error, df=df, p=p)
