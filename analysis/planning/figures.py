"""The figures of `recover` and `power`."""

import numpy as np
from matplotlib.figure import Figure
from scipy.special import ndtr

from ..rendering import plots
from .power import TARGETS, Power
from .recovery import Recovery

_MOST_DOTS = 500


@plots.svg
def recovery(result: Recovery) -> Figure:
    """The lead model's estimates against the truth."""
    estimates = result.estimates[result.estimates["model"] == result.lead]
    parameters = estimates.groupby(["parameter", "scale"], sort=False)
    figure, axes = plots.grid(len(parameters), 3, height_in=2.2)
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
    figure, (panel,) = plots.panels(1, height_in=max(0.28 * len(models), 1.5), left_in=1.4, below_in=1)
    plots.heat_map(panel, shares.to_numpy(), models, models, signed=False)
    panel.set(xlabel="Model that won", ylabel="Model that made the data")
    return figure


@plots.svg
def power(result: Power) -> Figure:
    """Power by the number of people, with its fitted curve, and by the number of trials."""
    figure, axes = plots.panels(2)
    table = result.table[result.table["effect"] == result.effect]
    views = (
        ("people", table[table["trials"] == result.planned_trials], f"(A) With {result.planned_trials} trials"),
        ("trials", table[table["people"] == result.planned_people], f"(B) With {result.planned_people} people"),
    )
    for panel, (column, rows, title) in zip(axes, views, strict=True):
        errors = np.maximum([rows["power"] - rows["lower"], rows["upper"] - rows["power"]], 0)
        panel.errorbar(rows[column], rows["power"], errors, linestyle="", **plots.styles(1)[0])
        for target in TARGETS:
            panel.axhline(target, color=plots.LIGHT, linestyle="--", linewidth=1, zorder=0)
        panel.set(title=title, xlabel=column.capitalize(), ylabel="Power")
        panel.set(ylim=(0, 1.03), xlim=(0, 1.1 * rows[column].max()))
    people = np.linspace(table["people"].min(), table["people"].max())
    axes[0].plot(people, ndtr(result.curve[0] + result.curve[1] * np.sqrt(people)), color=plots.BLUE, linewidth=1)
    return figure
