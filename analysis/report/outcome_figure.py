"""The manuscript's figures of a task: one column wide, and legible in grey."""

import math
import textwrap

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...stimuli.study import MOST_GROUPS
from ..rendering import plots
from ..rendering.formatting import capital
from ..rendering.templates import sentences
from ..study.result import TaskResult

_LINES = ("-", "--", ":")
_LEGEND_LETTERS = 46  # that fit across the figure
_HANDLE_LETTERS = 9  # as wide as a label's mark and the gap after it
_LINE_IN = 0.16


@plots.for_print
def outcome_figure(task: TaskResult) -> Figure:
    """The people and the values of the main test: against its score, or in a column for each of its levels."""
    figure, axes = _one_panel()
    tested = task.tested
    if tested["between"].nunique() > MOST_GROUPS:
        tested = tested.assign(between="")
    if task.is_slope:
        _scatter(axes, tested)
        axes.set_xlabel(textwrap.fill(task.main.question.label(task.main.question.between), 40))
    elif len(tested):
        _columns(axes, tested)
    below = [axes.get_xlabel()] if task.is_slope else [label.get_text() for label in axes.get_xticklabels()]
    _make_room(figure, 1 + max(text.count("\n") for text in below))
    if task.measure.null is not None:
        axes.axhline(task.measure.null, color=plots.LIGHT, linewidth=1, zorder=0)
    label = sentences("report/findings").on_its_scale(task.task.name, task.measure)
    axes.set_ylabel(textwrap.fill(capital(label.removeprefix("the ")), 32))
    if tested["between"].nunique() > 1 and (tested["within"] != "").any():
        _legend_above(figure, axes)
    return figure


def _one_panel() -> tuple[Figure, Axes]:
    figure = Figure(figsize=(plots.COLUMN_IN, 2.6), layout="constrained")
    return figure, figure.add_subplot()


def _make_room(figure: Figure, lines: int) -> None:
    """Make the figure taller by each line of a text beyond its first, so that the panel keeps its size."""
    figure.set_figheight(figure.get_figheight() + _LINE_IN * (lines - 1))


def _legend_above(figure: Figure, axes: Axes) -> None:
    """Add a legend above the panel, in as many columns as fit. The figure grows, so the panel keeps its size."""
    handles, labels = axes.get_legend_handles_labels()
    labels = [textwrap.fill(label, _LEGEND_LETTERS - _HANDLE_LETTERS) for label in labels]
    widest = max(len(line) for label in labels for line in label.splitlines())
    columns = max(_LEGEND_LETTERS // (widest + _HANDLE_LETTERS), 1)
    lines = math.ceil(sum(label.count("\n") + 1 for label in labels) / columns)
    _make_room(figure, lines)
    figure.legend(handles, labels, loc="outside upper center", ncols=columns)


def _columns(axes: Axes, tested: pd.DataFrame) -> None:
    """Plot people and means in a column for each within-person level or, without any, each between-person one."""
    series = sorted(set(tested["between"]))
    repeated = (tested["within"] != "").any()
    factor = "within" if repeated else "between"
    levels = list(dict.fromkeys(tested["within"])) if repeated else series
    width = 0.7 / len(series) if repeated else 0.7
    for number, (label, style) in enumerate(zip(series, plots.styles(len(series)), strict=True)):
        wide = tested[tested["between"] == label].pivot_table("value", "participant", factor, sort=False)
        offset = (number - (len(series) - 1) / 2) * width if repeated else 0
        places = np.array([levels.index(level) for level in wide.columns]) + offset
        jitter = (np.arange(len(wide)) * 0.618 % 1 - 0.8) * 0.5 * width
        x = (places + jitter[:, None]).ravel()
        axes.plot(x, wide.to_numpy().ravel(), linestyle="", markersize=2.5, alpha=0.4, markeredgewidth=0, **style)
        axes.errorbar(
            places + 0.25 * width,
            *plots.mean_and_margin(wide.to_numpy()),
            label=f" {label}",  # matplotlib would hide a label that began with _
            linestyle=_LINES[number % len(_LINES)],
            linewidth=1.2,
            markeredgecolor="black",
            markersize=5,
            **style,
        )
    names = [textwrap.fill(level or "Everyone", 12) for level in levels]
    axes.set_xticks(range(len(levels)), names, rotation=30 if len(levels) > 4 else 0)
    axes.set_xlim(-0.6, len(levels) - 0.4)


def _scatter(axes: Axes, tested: pd.DataFrame) -> None:
    score, value = tested[["score", "value"]].to_numpy(float).T
    axes.plot(score, value, linestyle="", markersize=3, alpha=0.7, **plots.styles(1)[0])
    if len(set(score)) > 1:
        ends = np.array([score.min(), score.max()])
        axes.plot(ends, np.polyval(np.polyfit(score, value, 1), ends), color=plots.BLUE, linewidth=1.2)


def behaviour_of(task: TaskResult) -> pd.DataFrame:
    """The `behaviour` of the primary cohorts, with a `series` for each group and each condition, or else visit."""
    frames = []
    for result in task.primary_cohorts:
        cohort = result.cohort
        occasion = cohort.condition or (f"visit {cohort.visit}" if len(task.levels("visit")) > 1 else "")
        groups = cohort.groups if task.estimates["group"].nunique() <= MOST_GROUPS else [""] * len(cohort.people)
        labels = [", ".join(filter(None, [group, occasion])) for group in groups]
        table = result.behaviour
        frames.append(table.assign(series=table["participant"].map(dict(zip(cohort.people, labels, strict=True)))))
    return pd.concat(frames)


@plots.for_print
def behaviour_figure(task: str, table: pd.DataFrame) -> Figure:
    """Means over people with their intervals, and a line for any model."""
    figure, axes = _one_panel()
    series = table.groupby("series")
    named = not pd.api.types.is_numeric_dtype(table["x"])
    levels = list(dict.fromkeys(table["x"])) if named else sorted(set(table["x"]))
    for number, ((label, rows), style) in enumerate(zip(series, plots.styles(len(series)), strict=True)):
        means = rows.drop(columns="series").groupby(["participant", "x"]).mean()
        wide = {name: means[name].unstack().reindex(columns=levels).to_numpy() for name in means}
        places = np.array(levels)
        if named:
            places = np.arange(len(levels)) + 0.5 * (number - (len(series) - 1) / 2) / len(series)
        margins = plots.mean_and_margin(wide["observed"])
        axes.errorbar(places, *margins, linestyle="", markersize=3.5, linewidth=0.8, label=f" {label}", **style)
        if "model" in wide:
            line = _LINES[number % len(_LINES)]
            axes.plot(places, plots.mean_and_margin(wide["model"])[0], line, color=style["color"], linewidth=1)
    if named:
        axes.set_xticks(range(len(levels)), levels)
        axes.set_xlim(-0.6, len(levels) - 0.4)
    words = sentences(f"{task}/names").behaviour
    axes.set(xlabel=words["x"], ylabel=words["y"])
    if len(series) > 1:
        _legend_above(figure, axes)
    return figure
