"""The second paper's Figures 3 to 7, the leading model against the data, and one person's fit."""

from collections.abc import Sequence
from string import ascii_uppercase
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...stimuli.basics import Array
from ...stimuli.study import MOST_GROUPS
from ..inference.arrays import bin_means
from ..inference.classical import wilson_interval
from ..inference.paper_tests import group_names
from ..rendering import plots
from ..rendering.plots import BLUE, GREY, LIGHT, for_print, panels, svg
from ..rendering.sketch import Mark, Panel, sketch
from ..task_analysis import PersonFit
from .cohort import JudgementCohort
from .models import PARAMETERS
from .results import TILTS, JudgementResults

_AMBIGUITY = "Ambiguity (LOSS side to WIN side)"
_STAKES = "win / (win + loss)"
_PAPERS_ORDER = ("sigma", "c_loss", "delta", "lapse")


class _Series(NamedTuple):
    """One group of people in a figure."""

    label: str
    who: Array
    style: dict[str, Any]


def _series(cohort: JudgementCohort) -> list[_Series]:
    members = {name: cohort.groups == name for name in group_names(cohort.groups)}
    if not 0 < len(members) <= MOST_GROUPS:
        members = {"Everyone": np.ones(len(cohort.people), bool)}
    return [
        _Series(name, members[name], style) for name, style in zip(members, plots.styles(len(members)), strict=True)
    ]


def _contrast_label(cohort: JudgementCohort, faint: object) -> str:
    if cohort.gabor_contrasts != 2:
        return ""
    return ", low contrast" if faint else ", high contrast"


@svg
def curves(results: JudgementResults) -> Figure:
    """Choices by tilt and stakes. Each line is the lead model's prediction for the very trials behind its points."""
    cohort = results.cohort
    rows = results.rows_with_model
    contrasts = rows.groupby("faint")
    figure, axes = panels(len(contrasts) + cohort.stakes_vary)

    for panel, (faint, trials) in zip(axes, contrasts, strict=False):
        _choice_curve(panel, cohort, trials, trials["level"])
        panel.set(title=f"By tilt{_contrast_label(cohort, faint)}", xlabel=_AMBIGUITY)
    if cohort.stakes_vary:
        share = rows["win"] / (rows["win"] + rows["loss"])
        panel = axes[len(contrasts)]
        _choice_curve(panel, cohort, rows, (np.minimum(np.floor(5 * share), 4) + 0.5) / 5)
        panel.set(title="By stakes", xlabel=_STAKES)
    plots.legend(axes[0], loc="upper left")
    return figure


def _choice_curve(panel: Axes, cohort: JudgementCohort, trials: pd.DataFrame, bins: pd.Series) -> None:
    means = trials[["rew", "model"]].groupby([trials["participant"], bins]).mean().unstack().reindex(cohort.people)
    x = means["rew"].columns.to_numpy(float)
    for label, who, style in _series(cohort):
        panel.errorbar(x, *plots.mean_and_margin(means["rew"].to_numpy()[who]), linestyle="", label=label, **style)
        panel.plot(x, plots.mean_and_margin(means["model"].to_numpy()[who])[0], color=style["color"], linewidth=1)
    panel.axhline(0.5, color=LIGHT, linewidth=0.8, zorder=0)
    panel.set(ylabel="Share of REW", ylim=(-0.03, 1.03), yticks=[0, 0.5, 1])


@for_print
def choices(cohort: JudgementCohort) -> Figure:
    """The paper's Figure 3 for session 1, and its Figure 4 for session 3."""
    figure, (shares, times) = panels(2)
    _by_level(shares, cohort, cohort.by_level("rew"))
    shares.set(title="(A) Choices", ylabel="Share of REW", ylim=(-0.03, 1.03))
    plots.legend(shares, loc="upper left")
    _by_level(times, cohort, cohort.by_level("rt"))
    times.set(title="(B) Response times", ylabel="Mean response time (s)")
    return figure


def _by_level(panel: Axes, cohort: JudgementCohort, means: pd.DataFrame) -> None:
    for label, who, style in _series(cohort):
        panel.errorbar(means.columns, *plots.mean_and_margin(means.to_numpy()[who]), linewidth=1, label=label, **style)
    panel.set(xlabel=_AMBIGUITY)


@for_print
def parameters(results: JudgementResults, separate_priors: bool = False) -> Figure:
    """The paper's Figure 5 for session 1, and its Figure 7 for session 3, of the estimates that are tested."""
    outcomes = results.alone[results.paper_model].outcomes
    groups = {one.label: {name: x[one.who] for name, x in outcomes.items()} for one in _series(results.cohort)}
    if separate_priors:
        groups = {group: fit.outcomes for group, fit in results.separate[results.paper_model].items()}
    shown = list(dict.fromkeys([*(name for name in _PAPERS_ORDER if name in outcomes), *outcomes]))
    labels, key = plots.short_labels(list(groups))
    below_in = 0.5 + 0.15 * key.count("\n")
    figure, axes = panels(len(shown), 3 if len(shown) <= 6 else 4, height_in=1.9, left_in=0.8, below_in=below_in)
    figure.text(0.5, 0.005, key, ha="center", va="bottom", fontsize=8)
    for panel, letter, name in zip(axes, ascii_uppercase, shown, strict=False):
        columns = [theirs[name] for theirs in groups.values()]
        plots.dots(panel, columns, labels, PARAMETERS[name].null)
        panel.set(title=f"({letter}) {PARAMETERS[name].fitted_name}")
        values = np.concatenate(columns)
        if np.ptp(values) < 0.1:  # do not magnify a variance that has collapsed
            low, high = panel.get_ylim()
            panel.set_ylim(min(values.min() - 0.1, low), max(values.max() + 0.1, high))
    return figure


@for_print
def model(results: JudgementResults) -> Figure:
    """The paper's Figure 6: its model's choices for these people, and for the average person of each group."""
    cohort = results.cohort
    figure, (of_people, of_means) = panels(2)
    _by_level(of_people, cohort, results.papers_curves)
    of_people.set(title="(A) The model, with each person's estimates", ylabel="Chance of REW", ylim=(-0.03, 1.03))
    plots.legend(of_people, loc="upper left")

    for label, who, style in _series(cohort):
        of_means.plot(TILTS, results.curves_of_means["all" if who.all() else label], color=style["color"])
    of_means.set(title="(B) The model, with each group's means", xlabel=_AMBIGUITY, ylabel="Chance of REW")
    of_means.set(ylim=(-0.03, 1.03))
    return figure


def person(sessions: Sequence[PersonFit[JudgementResults]]) -> str:
    """A panel for each session and contrast, then one for the stakes of each session in which they varied."""
    by_tilt = []
    by_stakes = []
    for session in sessions:
        cohort = session.result.cohort
        theirs = cohort.rows_of(session.index)
        rew, tilt, level, faint, win, loss = (
            cohort.rows[name].to_numpy()[theirs] for name in ("rew", "ambiguity", "level", "faint", "win", "loss")
        )
        model = session.result.predicted[session.result.alone.described.model.name][theirs]
        for low in np.unique(faint):
            kept = faint == low
            marks = _choices_and_model(level[kept], tilt[kept], rew[kept], model[kept])
            by_tilt.append(
                _panel(f"Session {cohort.session}: by tilt{_contrast_label(cohort, low)}", _AMBIGUITY, marks)
            )
        if cohort.stakes_vary:
            share = win / (win + loss)
            marks = _choices_and_model(np.floor(share * 5), share, rew, model)
            by_stakes.append(_panel(f"Session {cohort.session}: by stakes", _STAKES, marks))
    shown = by_tilt + by_stakes
    return sketch(shown, 2 if len(shown) == 4 else min(len(shown), 3))


def _panel(title: str, label: str, marks: list[Mark]) -> Panel:
    return Panel(title, label, "Share of REW", marks, rule=0.5, y_ticks=(0, 0.5, 1))


def _choices_and_model(bins: Array, x: Array, rew: Array, predicted: Array) -> list[Mark]:
    member = np.unique(bins, return_inverse=True)[1]
    ends = np.column_stack(wilson_interval(np.bincount(member, rew), np.bincount(member)))
    centres = bin_means(bins, x)
    return [
        Mark("bars", centres.repeat(2), ends.ravel(), LIGHT),
        Mark("dots", centres, bin_means(bins, rew), GREY, "Choices"),
        Mark("line", centres, bin_means(bins, predicted), BLUE, "Model"),
    ]
