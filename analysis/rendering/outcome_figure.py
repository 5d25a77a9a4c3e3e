"""Every person's primary outcome, with means and intervals: one column wide, and legible in grey."""

import textwrap

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Drawing

from ..inference.claims import Measure
from ..inference.paper_tests import MOST_GROUPS
from ..inference.questions import Question
from . import plots
from .document import Figure
from .words import capital


def outcome_figure(name: str, data: pd.DataFrame, measure: Measure, question: Question) -> Figure:
    """`data` is what the contrast step was given."""
    data = data.dropna(subset=[" value"])
    slope = bool(question.between) and pd.api.types.is_numeric_dtype(data[question.between])
    between = "group" if slope else question.between or "group"
    labels = data[between].fillna("").astype(str)
    data = data.assign(_series=labels if labels.nunique() <= MOST_GROUPS else "")
    along = question.within or next((factor for factor in ("condition", "visit") if data[factor].nunique() > 1), "")

    def draw() -> Drawing:
        figure = Drawing(figsize=(plots.COLUMN_IN, 2.5), layout="constrained")
        axes = figure.add_subplot()
        if slope:
            _scatter(axes, data, question.between)
        else:
            _columns(axes, data, along)
        if measure.null is not None:
            axes.axhline(measure.null, color=plots.LIGHT, linewidth=1, zorder=0)
        axes.set_ylabel(textwrap.fill(capital(measure.meaning.noun.removeprefix("the ")), 34))
        if data["_series"].nunique() > 1 and (slope or along):
            figure.legend(loc="outside upper center", ncols=3)
        return figure

    svg, pdf, png = plots.for_print(draw)
    shown = (
        "Lines are the least-squares fit, with one slope for all."
        if slope
        else "Large marks are means with 95% intervals."
    )
    return Figure(name, svg, f"Each person's {measure.spelled}. {shown}", pdf, png)


def _columns(axes: Axes, data: pd.DataFrame, along: str) -> None:
    series = sorted(set(data["_series"]))
    levels = sorted(set(data[along])) if along else series
    for number, (label, style) in enumerate(zip(series, plots.styles(len(series)), strict=True)):
        rows = data[data["_series"] == label]
        wide = rows.pivot_table(index="participant", columns=along or "_series", values=" value")
        width = 0.7 / len(series) if along else 0.7
        offset = (number - (len(series) - 1) / 2) * width if along else 0
        places = np.array([levels.index(level) for level in wide.columns]) + offset
        jitter = (np.arange(len(wide)) * 0.618 % 1 - 0.8) * 0.5 * width
        x = (places + jitter[:, None]).ravel()
        axes.plot(x, wide.to_numpy().ravel(), linestyle="", markersize=2.5, alpha=0.4, markeredgewidth=0, **style)
        look = {
            "linestyle": ("-", "--", ":")[number % 3],
            "linewidth": 1.2,
            "markeredgecolor": "black",
            "markersize": 5,
        }
        means = plots.mean_and_margin(wide.to_numpy())
        axes.errorbar(places + 0.25 * width, *means, label=f" {label or 'no group'}", **look, **style)
    names = [f"Visit {level}" if along == "visit" else textwrap.fill(level or "Everyone", 12) for level in levels]
    axes.set_xticks(range(len(levels)), names, rotation=30 if len(levels) > 4 else 0)
    axes.set_xlim(-0.6, len(levels) - 0.4)


def _scatter(axes: Axes, data: pd.DataFrame, covariate: str) -> None:
    """The groups' lines share their slope, as in the test."""
    data = data.dropna(subset=[covariate])
    people = data.groupby(["participant", "_series", covariate], as_index=False)[[" value"]].mean()
    series = people.groupby("_series")
    x, y = (people[name] - series[name].transform("mean") for name in (covariate, " value"))
    slope = x @ y / (x @ x) if x @ x > 1e-12 else np.nan
    for (label, rows), style in zip(series, plots.styles(len(series)), strict=True):
        axes.plot(rows[covariate], rows[" value"], linestyle="", markersize=3, alpha=0.7, label=f" {label}", **style)
        ends = rows[covariate].agg(["min", "max"]).to_numpy()
        axes.plot(
            ends, rows[" value"].mean() + slope * (ends - rows[covariate].mean()), color=style["color"], linewidth=1.2
        )
    axes.set_xlabel(covariate)
