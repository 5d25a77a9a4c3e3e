"""Calculations written afresh from the papers and the manual, with none of valencelab's code."""

import numpy as np
import pandas as pd
from scipy import stats
from statsmodels.api import WLS


def with_news(trials):
    """Belief trials that count, with EE, the valence of the news and the update towards it."""
    trials = trials.dropna(subset=["ebr", "e1", "br", "e2"]).query("br != ebr")
    lower = trials["br"] < trials["ebr"]
    room = np.where(trials["e1"] < trials["ebr"], trials["ebr"] - 1, 99 - trials["ebr"]).clip(1e-9)
    odds = _odds(trials["e1"]) * _odds(trials["br"]) / _odds(trials["ebr"])
    towards = np.where(lower, -1, 1)
    return trials.assign(
        ee=(trials["br"] - trials["ebr"]).abs(),
        news=np.where(lower == (trials["valence"] == "negative"), 1, -1),
        update=towards * (trials["e2"] - trials["e1"]),
        rp=(trials["e1"] - trials["ebr"]).abs() / room,
        bayes_e2=100 * odds / (1 + odds),
        bayes_update=towards * (100 * odds / (1 + odds) - trials["e1"]),
        lhr=_odds(trials["e1"]) / _odds(trials["ebr"]),
    )


def _odds(percent):
    return percent / (100 - percent)


def good_and_bad(trials, column):
    """Each person's mean after good news, and after bad news."""
    means = trials.pivot_table(index="participant", columns="news", values=column)
    return means[1], means[-1]


def mean_with_interval(values):
    values = pd.Series(np.asarray(values, float)).dropna()
    return values.mean(), *stats.t.interval(0.95, len(values) - 1, values.mean(), values.sem())


def correlation_with_interval(x, y):
    r = np.corrcoef(x, y)[0, 1]
    return r, *np.tanh(np.arctanh(r) + np.array([-1, 1]) * stats.norm.ppf(0.975) / np.sqrt(len(x) - 3))


def stepped_up(correlations):
    """Spearman and Brown's formula."""
    return [max(2 * r / (1 + r), -1) for r in correlations]


def estimates(table, model, parameter):
    return table.query("model == @model and parameter == @parameter")


def own_rates(trials):
    """One person's regression for the adjusted model's alpha, as docs/adjusted.md gives it."""
    d = np.sign(trials["ebr"] - trials["br"])
    x = trials["ee"] * (1 - trials["rp"])
    terms = {"x": x, "personal": trials["ee"] * trials["rp"], "vx": trials["news"] * x, "d": d}
    terms |= {"dg": d * (trials["e1"] - trials["ebr"]), "dl": d * (trials["e1"] - 50)}
    kept = np.where(d > 0, trials["e1"] - 1, 99 - trials["e1"]) >= trials["ee"]
    return WLS(trials["update"][kept], pd.DataFrame(terms)[kept], (4 + 0.2 * x[kept]) ** -2).fit().params
