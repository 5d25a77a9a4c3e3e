"""The figures of `recover` and `power`."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import ndtr

from ..rendering import plots
from .power import MOST_RECOMMENDED, TARGETS, Power
from .recovery import Recovery

_MOST_DOTS = 500
_NARROW_IN = 4.2  # so that it can be read on a telephone


@plots.svg
def recovery(result: Recovery) -> Figure:
    """The lead model's estimates against the truth."""
    estimates = result.estimates[result.estimates["model"] == result.lead]
    parameters = estimates.groupby(["parameter", "scale"], sort=False)
    figure, axes = plots.panels(len(parameters), 2, height_in=1.4, left_in=0.65, below_in=0.45, width_in=_NARROW_IN)
    for panel, ((name, scale), rows) in zip(axes, parameters, strict=True):
        shown = rows.head(_MOST_DOTS)
        panel.plot(shown["true"], shown["estimate"], ".", color=plots.BLUE, alpha=0.4, markeredgewidth=0)
        ends = np.quantile(shown[["true", "estimate"]].to_numpy(), [0, 1])
        panel.plot(ends, ends, color=plots.GREY, linewidth=1)
        panel.set(title=f"{scale} {name}".strip(), xlabel="True", ylabel="Estimated")
    return figure


@plots.svg
def confusion(result: Recovery) -> Figure:
    """How often each model won, for each that made the data."""
    models = list(result.confusion["model"].unique())
    shares = result.confusion.pivot(index="model", columns="winner", values="share").loc[models, models]
    figure, (panel,) = plots.panels(
        1,
        height_in=max(0.22 * len(models), 1.5),
        left_in=1.4,
        below_in=1,
        width_in=max(_NARROW_IN, 1.6 + 0.3 * len(models)),
    )
    plots.heat_map(panel, shares.to_numpy(), models, models, signed=False)
    panel.set(xlabel="Model that won", ylabel="Model that made the data")
    return figure


@plots.svg
def by_people(result: Power) -> Figure:
    """Power against sample size, with the fitted curve drawn as far as the recommended sizes."""
    table = result.table
    rows = table[(table["effect"] == result.effect) & (table["trials"] == result.planned_trials)]
    figure, panel = _power(rows, "people", f"With {result.planned_trials} trials")
    needed = result.sample_sizes[result.sample_sizes["upper"] <= MOST_RECOMMENDED]
    shown = [*rows["people"], *needed["people"]]
    people = np.linspace(min(shown), max(shown))
    panel.plot(people, ndtr(result.curve[0] + result.curve[1] * np.sqrt(people)), color=plots.BLUE, linewidth=1)
    panel.vlines(needed["people"], 0, needed["power"], color=plots.GREY, linestyle=":", linewidth=1)
    if "ruled_out" in table:
        null = result.without_effect
        panel.plot(null["people"], null["ruled_out"], label="Ruled out, if there is none", **plots.styles(2)[1])
        panel.legend(loc="lower right", frameon=True, edgecolor="none")
    panel.set_xlim(0, 1.1 * max(shown))
    return figure


@plots.svg
def by_trials(result: Power) -> Figure:
    """Power against the number of trials, at the planned number of people."""
    table = result.table
    rows = table[(table["effect"] == result.effect) & (table["people"] == result.planned_people)]
    figure, panel = _power(rows, "trials", f"With {result.planned_people} people")
    panel.set_xlim(0, 1.1 * rows["trials"].max())
    return figure


def _power(rows: pd.DataFrame, column: str, title: str) -> tuple[Figure, Axes]:
    figure, (panel,) = plots.panels(1, width_in=_NARROW_IN)
    errors = np.maximum([rows["power"] - rows["lower"], rows["upper"] - rows["power"]], 0)
    panel.errorbar(rows[column], rows["power"], errors, linestyle="", label="Effect claimed", **plots.styles(1)[0])
    for target in TARGETS:
        panel.axhline(target, color=plots.LIGHT, linestyle="--", linewidth=1, zorder=0)
    panel.set(title=title, xlabel=column.capitalize(), ylabel="Power", ylim=(0, 1.03))
    return figure, panel
