"""The mixed ANOVA: groups between people, times within them. Type III sums of squares, as in SPSS.

It assumes that the groups have the same spread. linear.py has a test that does not.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats
from scipy.linalg import helmert

from ...stimuli.basics import Array

COLUMNS = ["effect", "n", "F", "df1", "df2", "epsilon", "p_uncorrected", "p", "partial_eta_squared"]


class _Split(NamedTuple):
    means: Array  # groups x scores
    between: float  # the sum of squares between the groups
    residuals: Array  # people x scores


def mixed_anova(values: Array, groups: Array) -> pd.DataFrame:
    """Test group, time and their interaction in people x times `values`, with the Greenhouse-Geisser correction."""
    labels, member, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    people, times = values.shape
    spare = people - len(labels)
    rows = []

    def add(effect: str, explained: float, df: int, residuals: Array) -> None:
        error = (residuals**2).sum()
        error_df = spare * residuals.shape[1]
        if df and spare > 1 and error > 1e-12:
            covariance = residuals.T @ residuals
            epsilon = np.trace(covariance) ** 2 / (len(covariance) * (covariance**2).sum())
            f = explained / df / (error / error_df)
            df1 = df * epsilon
            df2 = error_df * epsilon
            p_uncorrected = stats.f.sf(f, df, error_df)
            p = stats.f.sf(f, df1, df2)
            rows.append((effect, people, f, df1, df2, epsilon, p_uncorrected, p, explained / (explained + error)))

    def split(scores: Array) -> _Split:
        means = np.array([scores[member == index].mean(axis=0) for index in range(len(labels))])
        between = (sizes[:, None] * (means - scores.mean(axis=0)) ** 2).sum()
        return _Split(means, between, scores - means[member])

    levels = split(values.mean(axis=1, keepdims=True))
    add("group", levels.between, len(labels) - 1, levels.residuals)
    if times > 1:
        changes = split(values @ helmert(times).T)
        of_time = (changes.means.sum(axis=0) ** 2).sum() / (1 / sizes).sum()
        add("time", of_time, times - 1, changes.residuals)
        add("group x time", changes.between, (len(labels) - 1) * (times - 1), changes.residuals)
    return pd.DataFrame(rows, columns=COLUMNS)
