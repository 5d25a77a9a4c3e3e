"""The content of the second paper's Figures 3 to 7, the ridge, and one person's fit."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy import stats
from scipy.special import ndtri

from ...stimuli.basics import Array
from ..inference.paper_tests import MOST_GROUPS, group_names
from ..rendering import plots
from ..rendering.plots import BLUE, GREY, LIGHT, panels, svg
from ..rendering.sketch import Mark, Panel, sketch
from .likelihood import ModelFit
from .results import JudgementResults

_AMBIGUITY, _STAKES = "Ambiguity (LOSS side to WIN side)", "win / (win + loss)"
_C_LOSS, _PALE = "log c_loss (above 0: losses weigh more)", "#9ecae1"


def _groups(results: JudgementResults) -> Iterator[tuple[str, Array, dict[str, Any]]]:
    groups = results.cohort.groups
    names = group_names(groups)
    members = (
        {name: groups == name for name in names} if 0 < len(names) <= MOST_GROUPS else {"Everyone": groups == groups}
    )
    return ((name, who, style) for (name, who), style in zip(members.items(), plots.styles(len(members)), strict=True))


@svg
def curves(results: JudgementResults) -> Figure:
    """Each line is the lead model's prediction for the very trials behind its points."""
    cohort = results.cohort
    rows = cohort.rows.assign(model=results.predicted[results.lead_model])
    views = []
    for faint, some in rows.groupby("faint"):
        contrast = f", {'low' if faint else 'high'} contrast" if cohort.contrasts == 2 else ""
        views.append((f"By tilt{contrast}", _AMBIGUITY, some, some["level"]))
    if cohort.stakes_vary:
        share = rows["win"] / (rows["win"] + rows["loss"])
        views.append(("By stakes", _STAKES, rows, (np.minimum(np.floor(5 * share), 4) + 0.5) / 5))
    times = results.by_level("rt")
    timed = bool(times.notna().any(axis=None))
    count = len(views) + timed
    figure, axes = plots.grid(count, 2 if count == 4 else 3)
    for panel, (title, label, some, bins) in zip(axes, views, strict=False):
        means = some[["rew", "model"]].groupby([some["participant"], bins]).mean().unstack().reindex(cohort.people)
        for name, who, style in _groups(results):
            x = means["rew"].columns.to_numpy(float)
            panel.errorbar(x, *plots.mean_and_margin(means["rew"].to_numpy()[who]), linestyle="", label=name, **style)
            panel.plot(x, plots.mean_and_margin(means["model"].to_numpy()[who])[0], color=style["color"], linewidth=1)
        panel.axhline(0.5, color=LIGHT, linewidth=0.8, zorder=0)
        panel.set(title=title, xlabel=label, ylabel="Share of REW", ylim=(-0.03, 1.03), yticks=[0, 0.5, 1])
    if timed:
        for _, who, style in _groups(results):
            axes[-1].errorbar(times.columns, *plots.mean_and_margin(times.to_numpy()[who]), linewidth=1, **style)
        axes[-1].set(title="Response times", xlabel=_AMBIGUITY, ylabel="Mean response time (s)")
    plots.legend(axes[0], loc="upper left")
    return figure


@svg
def parameters(results: JudgementResults) -> Figure:
    fit = results.together[results.paper_model]
    shown = {fit.parameter(name).fitted_name: values for name, values in fit.outcomes.items()}
    if "stake_weight" in results.together:
        shown["stake_weight"] = results.together["stake_weight"].outcomes["stake_weight"]
    figure, axes = plots.grid(len(shown), 3 if len(shown) <= 6 else 4, height_in=1.9, left_in=0.8, below_in=0.5)
    for panel, (name, values) in zip(axes, shown.items(), strict=False):
        groups = list(_groups(results))
        reference = {"net_bias": 0, "delta": 0, "log_c_loss": 0, "stake_weight": 1}.get(name)
        plots.dots(
            panel, [values[who] for _, who, _ in groups], [label for label, _, _ in groups], reference, bars=False
        )
        panel.set(title=name)
        if np.ptp(values) < 0.1:  # do not magnify a variance that has collapsed
            panel.set_ylim(min(values.min() - 0.1, panel.get_ylim()[0]), max(values.max() + 0.1, panel.get_ylim()[1]))
    return figure


@svg
def ridge(results: JudgementResults) -> Figure:
    fit = results.alone["lapse"]
    figure, (one, everyone) = panels(2)
    median = int(np.argsort(fit.outcomes["net_bias"])[fit.likelihood.people // 2])
    one.fill(*_ridge(fit, median), color=_PALE)
    one.plot(fit.outcomes["c_loss"][median], fit.outcomes["delta"][median], "o", color="black")
    one.set(title="(A) What fits the choices of the median person", xlabel=_C_LOSS, ylabel="delta")
    everyone.sharex(one)
    everyone.sharey(one)
    for name, who, style in _groups(results):
        everyone.plot(fit.outcomes["c_loss"][who], fit.outcomes["delta"][who], linestyle="", label=name, **style)
    everyone.set(title="(B) Estimates under the fixed prior", xlabel="log c_loss", ylabel="delta")
    everyone.legend(loc="upper left")
    return figure


def person(sessions: Sequence[tuple[JudgementResults, int]]) -> str:
    """A panel for each session and contrast, then one for the stakes of each session in which they varied."""
    by_tilt, by_stakes = [], []
    for results, index in sessions:
        cohort, theirs = results.cohort, results.cohort.rows_of(index)
        rew, tilt, level, faint, win, loss = (
            cohort.rows[name].to_numpy()[theirs] for name in ("rew", "ambiguity", "level", "faint", "win", "loss")
        )
        model = results.predicted[results.lead_model][theirs]
        for low in np.unique(faint):
            contrast = f", {'low' if low else 'high'} contrast" if cohort.contrasts == 2 else ""
            marks = _choices_and_model(*(values[faint == low] for values in (level, tilt, rew, model)))
            by_tilt.append(_panel(f"Session {cohort.session}: by tilt{contrast}", _AMBIGUITY, marks))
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
    n, chosen = np.bincount(member), np.bincount(member, rew)
    centres = np.bincount(member, x) / n
    ends = np.array([_wilson(int(some), int(of)) for some, of in zip(chosen, n, strict=True)])
    return [
        Mark("bars", centres.repeat(2), ends.ravel(), LIGHT),
        Mark("dots", centres, chosen / n, GREY, "Choices"),
        Mark("line", centres, np.bincount(member, predicted) / n, BLUE, "Model"),
    ]


@cache
def _wilson(successes: int, trials: int) -> tuple[float, ...]:
    return tuple(stats.binomtest(successes, trials).proportion_ci(method="wilson"))


def _ridge(fit: ModelFit, person: int) -> tuple[Array, Array]:
    """The outline of the pairs within 3 log-likelihood units of the best, the other parameters at their estimates."""
    names, mode = fit.model.names, fit.fit.mode[person]
    value, lower, upper = fit.intervals["net_bias"][:, person]
    # The grid follows the ridge, which is too thin for a square one.
    log_c, bias = np.meshgrid(np.linspace(-3, 3, 19), value + (upper - lower) * np.linspace(-1.2, 1.2, 15))
    delta = np.exp(mode[names.index("sigma")]) * (bias - ndtri(1 / (1 + np.exp(log_c))))
    at = np.tile(mode, (delta.size, 1))
    at[:, names.index("delta")], at[:, names.index("c_loss")] = delta.ravel(), log_c.ravel()
    height = fit.likelihood.of_person(person, at).reshape(delta.shape)
    edges = []
    for x, column, above in zip(log_c[0], delta.T, (height - height.max() + 3).T, strict=True):
        if above[top := above.argmax()] > 0:
            edges.append(
                (x, np.interp(0, above[: top + 1], column[: top + 1]), np.interp(0, -above[top:], column[top:]))
            )
    x, low, high = np.reshape(edges, (-1, 3)).T
    return np.r_[x, x[::-1]], np.r_[low, high[::-1]]
