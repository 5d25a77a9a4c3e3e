"""Every person's primary outcome, with means and intervals: one column wide, and legible in grey."""

import textwrap

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...stimuli.study import MOST_GROUPS
from ..inference.claims import VALUE
from ..rendering import plots
from ..rendering.formatting import capital
from ..rendering.templates import sentences
from ..study.result import TaskResult

_SERIES = " series"
_LINES = ("-", "--", ":")


@plots.for_print
def outcome_figure(task: TaskResult) -> Figure:
    """People against the score that is the contrast, or else in a column for each group, visit or condition."""
    question = task.main_question
    estimates = task.estimates.dropna(subset=[VALUE])
    factor = question.between if question.between and not task.is_slope else "group"
    labels = estimates[factor].fillna("").astype(str)
    estimates = estimates.assign(**{_SERIES: labels if labels.nunique() <= MOST_GROUPS else ""})
    varying = [name for name in ("condition", "visit") if estimates[name].nunique() > 1]
    along = question.within or next(iter(varying), "")

    figure = Figure(figsize=(plots.COLUMN_IN, 2.5), layout="constrained")
    axes = figure.add_subplot()
    if task.is_slope:
        _scatter(axes, estimates, question.between)
    else:
        _columns(axes, estimates, along)
    if task.measure.null is not None:
        axes.axhline(task.measure.null, color=plots.LIGHT, linewidth=1, zorder=0)
    noun = sentences("report/findings").noun(task.task.name, task.measure)
    axes.set_ylabel(textwrap.fill(capital(noun.removeprefix("the ")), 34))
    if estimates[_SERIES].nunique() > 1 and (task.is_slope or along):
        figure.legend(loc="outside upper center", ncols=3)
    return figure


def _columns(axes: Axes, estimates: pd.DataFrame, along: str) -> None:
    """The columns are the levels of the factor `along`, each with every series. Without one, they are the series."""
    series = sorted(set(estimates[_SERIES]))
    levels = sorted(set(estimates[along or _SERIES]))
    width = 0.7 / len(series) if along else 0.7
    for number, (label, style) in enumerate(zip(series, plots.styles(len(series)), strict=True)):
        rows = estimates[estimates[_SERIES] == label]
        wide = rows.pivot_table(index="participant", columns=along or _SERIES, values=VALUE)
        offset = (number - (len(series) - 1) / 2) * width if along else 0
        places = np.array([levels.index(level) for level in wide.columns]) + offset
        jitter = (np.arange(len(wide)) * 0.618 % 1 - 0.8) * 0.5 * width
        x = (places + jitter[:, None]).ravel()
        axes.plot(x, wide.to_numpy().ravel(), linestyle="", markersize=2.5, alpha=0.4, markeredgewidth=0, **style)
        axes.errorbar(
            places + 0.25 * width,
            *plots.mean_and_margin(wide.to_numpy()),
            label=f" {label or 'no group'}",  # matplotlib would hide a label that began with _
            linestyle=_LINES[number % len(_LINES)],
            linewidth=1.2,
            markeredgecolor="black",
            markersize=5,
            **style,
        )
    names = [f"Visit {level}" if along == "visit" else textwrap.fill(level or "Everyone", 12) for level in levels]
    axes.set_xticks(range(len(levels)), names, rotation=30 if len(levels) > 4 else 0)
    axes.set_xlim(-0.6, len(levels) - 0.4)


def _scatter(axes: Axes, estimates: pd.DataFrame, score: str) -> None:
    """The groups' lines share their slope, as in the test."""
    people = estimates.dropna(subset=[score]).groupby(["participant", _SERIES, score], as_index=False)[[VALUE]].mean()
    series = people.groupby(_SERIES)
    x = people[score] - series[score].transform("mean")
    y = people[VALUE] - series[VALUE].transform("mean")
    slope = x @ y / (x @ x) if x @ x > 1e-12 else np.nan
    for (label, rows), style in zip(series, plots.styles(len(series)), strict=True):
        axes.plot(rows[score], rows[VALUE], linestyle="", markersize=3, alpha=0.7, label=f" {label}", **style)
        ends = rows[score].agg(["min", "max"]).to_numpy()
        line = rows[VALUE].mean() + slope * (ends - rows[score].mean())
        axes.plot(ends, line, color=style["color"], linewidth=1.2)
    axes.set_xlabel(score)
