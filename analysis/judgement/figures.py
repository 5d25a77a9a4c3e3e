"""The content of the second paper's Figures 3 to 7, the ridge, and one person's fit."""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import stats
from scipy.special import ndtri

from ...stimuli.basics import Array
from ...stimuli.study import MOST_GROUPS
from ..inference.arrays import bin_means
from ..inference.paper_tests import group_names
from ..rendering import plots
from ..rendering.plots import BLUE, GREY, LIGHT, panels, svg
from ..rendering.sketch import Mark, Panel, sketch
from ..task import PersonFit
from .cohort import JudgementCohort
from .likelihood import ModelFit
from .models import NO_EFFECT, PARAMETERS
from .results import JudgementResults

_AMBIGUITY = "Ambiguity (LOSS side to WIN side)"
_STAKES = "win / (win + loss)"
_C_LOSS = "log c_loss (above 0: losses weigh more)"
_PALE = "#9ecae1"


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
    """Choices and response times. Each line is the lead model's prediction for the very trials behind its points."""
    cohort = results.cohort
    rows = cohort.rows.assign(model=results.predicted)
    times = cohort.by_level("rt")
    timed = bool(times.notna().any(axis=None))
    contrasts = rows.groupby("faint")
    count = len(contrasts) + cohort.stakes_vary + timed
    figure, axes = plots.grid(count, 2 if count == 4 else 3)

    for panel, (faint, trials) in zip(axes, contrasts, strict=False):
        _choice_curve(panel, cohort, trials, trials["level"])
        panel.set(title=f"By tilt{_contrast_label(cohort, faint)}", xlabel=_AMBIGUITY)
    if cohort.stakes_vary:
        share = rows["win"] / (rows["win"] + rows["loss"])
        panel = axes[len(contrasts)]
        _choice_curve(panel, cohort, rows, (np.minimum(np.floor(5 * share), 4) + 0.5) / 5)
        panel.set(title="By stakes", xlabel=_STAKES)
    if timed:
        for _, who, style in _series(cohort):
            axes[-1].errorbar(times.columns, *plots.mean_and_margin(times.to_numpy()[who]), linewidth=1, **style)
        axes[-1].set(title="Response times", xlabel=_AMBIGUITY, ylabel="Mean response time (s)")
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


@svg
def parameters(results: JudgementResults) -> Figure:
    """Each person's estimates in the paper's model, and their weight on the stakes."""
    fit = results.together[results.paper_model]
    shown = dict(fit.outcomes)
    if "stake_weight" in results.together:
        shown["stake_weight"] = results.together["stake_weight"].outcomes["stake_weight"]
    figure, axes = plots.grid(len(shown), 3 if len(shown) <= 6 else 4, height_in=1.9, left_in=0.8, below_in=0.5)
    groups = _series(results.cohort)
    for panel, (name, values) in zip(axes, shown.items(), strict=False):
        columns = [values[group.who] for group in groups]
        plots.dots(panel, columns, [group.label for group in groups], NO_EFFECT.get(name), bars=False)
        panel.set(title=PARAMETERS[name].fitted_name)
        if np.ptp(values) < 0.1:  # do not magnify a variance that has collapsed
            low, high = panel.get_ylim()
            panel.set_ylim(min(values.min() - 0.1, low), max(values.max() + 0.1, high))
    return figure


@svg
def ridge(results: JudgementResults) -> Figure:
    """The pairs of delta and c_loss that fit one person alike, beside everyone's estimates."""
    fit = results.alone["lapse"]
    figure, (one, everyone) = panels(2)
    median = int(np.argsort(fit.outcomes["net_bias"])[fit.likelihood.people // 2])
    one.fill(*_ridge(fit, median), color=_PALE)
    one.plot(fit.outcomes["c_loss"][median], fit.outcomes["delta"][median], "o", color="black")
    one.set(title="(A) What fits the choices of the median person", xlabel=_C_LOSS, ylabel="delta")
    everyone.sharex(one)
    everyone.sharey(one)
    for name, who, style in _series(results.cohort):
        everyone.plot(fit.outcomes["c_loss"][who], fit.outcomes["delta"][who], linestyle="", label=name, **style)
    everyone.set(title="(B) Estimates under the fixed prior", xlabel="log c_loss", ylabel="delta")
    everyone.legend(loc="upper left")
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
        model = session.result.predicted[theirs]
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
    counts = zip(np.bincount(member, rew), np.bincount(member), strict=True)
    ends = np.array([_wilson(int(gambles), int(trials)) for gambles, trials in counts])
    centres = bin_means(bins, x)
    return [
        Mark("bars", centres.repeat(2), ends.ravel(), LIGHT),
        Mark("dots", centres, bin_means(bins, rew), GREY, "Choices"),
        Mark("line", centres, bin_means(bins, predicted), BLUE, "Model"),
    ]


@cache
def _wilson(successes: int, trials: int) -> tuple[float, ...]:
    return tuple(stats.binomtest(successes, trials).proportion_ci(method="wilson"))


def _ridge(fit: ModelFit, person: int) -> tuple[Array, Array]:
    """The outline of the pairs within 3 log-likelihood units of the best, the other parameters at their estimates."""
    names = fit.model.names
    mode = fit.fit.mode[person]
    value, lower, upper = fit.intervals["net_bias"][:, person]
    # The grid follows the ridge, which is too thin for a square one.
    log_c, bias = np.meshgrid(np.linspace(-3, 3, 19), value + (upper - lower) * np.linspace(-1.2, 1.2, 15))
    delta = np.exp(mode[names.index("sigma")]) * (bias - ndtri(1 / (1 + np.exp(log_c))))
    at = np.tile(mode, (delta.size, 1))
    at[:, names.index("delta")] = delta.ravel()
    at[:, names.index("c_loss")] = log_c.ravel()
    height = fit.likelihood.of_person(person, at).reshape(delta.shape)
    edges = []
    for x, column, above in zip(log_c[0], delta.T, (height - height.max() + 3).T, strict=True):
        top = above.argmax()
        if above[top] > 0:
            below_top = np.interp(0, above[: top + 1], column[: top + 1])
            above_top = np.interp(0, -above[top:], column[top:])
            edges.append((x, below_top, above_top))
    x, low, high = np.reshape(edges, (-1, 3)).T
    return np.r_[x, x[::-1]], np.r_[low, high[::-1]]
