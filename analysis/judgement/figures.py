"""The content of the second paper's Figures 3 to 7, the ridge, and one person's fit."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.special import ndtri

from ...stimuli.basics import Array
from ..report import plots
from ..report.plots import BLUE, GREY, LIGHT, panels, svg
from ..report.sketch import Mark, Panel, sketch
from ..testing import MOST_GROUPS, group_names
from .cohort import trials_of
from .fitting import ModelFit
from .models import JudgementTrials
from .results import JudgementResults

_AMBIGUITY = "Ambiguity (LOSS side to WIN side)"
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
    rew, model, rt = (results.by_level(column) for column in ("share_rew", "model_rew", "rt"))
    timed, levels, fit = rt.notna().any(axis=None), rew.columns.to_numpy(float), results.together[results.paper_model]
    figure, axes = panels(3 if timed else 2)
    grid = np.linspace(levels.min(), levels.max(), 101)[None]
    equal_stakes = JudgementTrials(grid, np.ones_like(grid), np.ones_like(grid), np.zeros(grid.shape, bool))
    for name, who, style in _groups(results):
        axes[0].errorbar(levels, *plots.mean_and_margin(rew.to_numpy()[who]), linestyle="", label=name, **style)
        axes[0].plot(levels, plots.mean_and_margin(model.to_numpy()[who])[0], color=style["color"], linewidth=1)
        own = results.separate[results.paper_model].get(name)
        typical = own.fit.prior_mean if own else fit.fit.mode[who].mean(axis=0)
        axes[1].plot(grid[0], fit.model.p_rew(equal_stakes, typical[None])[0], markevery=20, **style)
        if timed:
            axes[2].errorbar(levels, *plots.mean_and_margin(rt.to_numpy()[who]), linewidth=1, **style)
            axes[2].set(title="(C) Response times", xlabel=_AMBIGUITY, ylabel="Mean response time (s)")
    for panel, title in zip(
        axes, ("(A) Choices (points) and model (lines)", "(B) Model at the mean parameters"), strict=False
    ):
        panel.axhline(0.5, color=LIGHT, linewidth=0.8, zorder=0)
        panel.set(title=title, xlabel=_AMBIGUITY, ylabel="Share of REW", ylim=(-0.03, 1.03), yticks=[0, 0.5, 1])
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
    """A panel for each session, then the stakes and the ridge of the last one in which the stakes varied."""
    shown = []
    for results, index in sessions:
        rows = results.cohort.rows_of(index)
        for faint, some in rows.groupby("faint"):
            title = f"Session {results.cohort.session}: by tilt"
            title += f", {'low' if faint else 'high'} contrast" * (results.cohort.contrasts == 2)
            marks = _choices_and_model(results, index, some, some["level"], some["ambiguity"], [results.lead_model])
            shown.append(Panel(title, _AMBIGUITY, "Share of REW", marks, 0.5, (0, 0.5, 1)))
    for results, index in [pair for pair in sessions if pair[0].cohort.stakes_vary][-1:]:
        rows, fit = results.cohort.rows_of(index), results.alone["lapse"]
        share = rows["win"] / (rows["win"] + rows["loss"])
        marks = _choices_and_model(results, index, rows, np.floor(share * 5), share, ["lapse", "stake_weight"])
        title = f"Session {results.cohort.session}: by stakes"
        shown.append(Panel(title, "win / (win + loss)", "Share of REW", marks, 0.5, (0, 0.5, 1)))
        best = Mark("dots", fit.outcomes["c_loss"][[index]], fit.outcomes["delta"][[index]], "#000000")
        shown.append(
            Panel("What fits: delta against c_loss", _C_LOSS, "delta", [Mark("area", *_ridge(fit, index), _PALE), best])
        )
    return sketch(shown, 2 if len(shown) == 4 else min(len(shown), 3))


def _choices_and_model(
    results: JudgementResults, index: int, rows: pd.DataFrame, bins: Any, x: pd.Series, models: list[str]
) -> list[Mark]:
    member = np.unique(bins, return_inverse=True)[1]
    n = np.bincount(member)
    centres, share = (np.bincount(member, values) / n for values in (x, rows["rew"]))
    wilson = (share + 1.92 / n)[:, None] + np.outer(np.sqrt(share * (1 - share) / n + 0.96 / n**2), [-1.96, 1.96])
    marks = [Mark("bars", centres.repeat(2), (wilson / (1 + 3.84 / n)[:, None]).ravel(), LIGHT)]
    marks.append(Mark("dots", centres, share, GREY, "Choices"))
    for name in models:
        fit, first = results.alone[name], name == models[0]
        predicted = np.bincount(member, fit.model.p_rew(trials_of(rows), fit.fit.mode[[index]])[:, 0]) / n
        marks.append(Mark("line" if first else "dashes", centres, predicted, BLUE if first else plots.ORANGE, name))
    return marks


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
