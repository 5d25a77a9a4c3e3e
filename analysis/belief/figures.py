"""The content of the first paper's Figures 2 and 3, the artefact check, predictions, and one person's fit."""

from itertools import product

import numpy as np
from matplotlib.figure import Figure

from ...stimuli.basics import Array
from ..inference.arrays import bin_means
from ..inference.paper_tests import group_names
from ..rendering import plots
from ..rendering.plots import BLUE, GREY, ORANGE, panels, svg
from ..rendering.sketch import Kind, Mark, Panel, sketch
from ..rendering.templates import sentences
from .adjusted_results import AdjustedResults
from .artefact import MEASURES, NULLS
from .models import M2, OPTIMISTIC_BAYES
from .paper_results import PaperResults

_POINTS = "Percentage points"
_BINS = 6


@svg
def updates(results: PaperResults) -> Figure:
    """The paper's Figure 2: actual updates against a Bayesian's."""
    figure, axes = panels(3, 2)
    actual = _with_gap(*results.mean_updates)
    bayes = _with_gap(*results.bayesian_updates)
    fitted = _with_gap(*results.optimistic_bayesian_updates)

    labels = ["Actual\ngood", "Actual\nbad", "Bayes\ngood", "Bayes\nbad"]
    plots.dots(axes[0], [*actual[:2], *bayes[:2]], labels, 0, repeat=2)
    axes[0].set(title="(A) Updates", ylabel=_POINTS)
    plots.dots(axes[1], list(bayes[:2] - actual[:2]), ["Good news", "Bad news"], 0)
    axes[1].set(title="(B) Bayesian minus actual update", ylabel=_POINTS)
    plots.dots(
        axes[2], [actual[2], bayes[2], actual[2] - bayes[2]], ["Actual", "Bayes", "Actual\n− Bayes"], 0, repeat=1
    )
    axes[2].set(title="(C) Asymmetry", ylabel="Good minus bad (points)")

    order = np.argsort(actual[2])
    people = np.arange(len(order)) + 1
    for row, title in enumerate(["(D) Good news", "(E) Bad news", "(F) Good minus bad"]):
        panel = axes[3 + row]
        panel.plot(people, actual[row, order], "-", color=GREY, markersize=3.5, label="Actual")
        panel.plot(people, bayes[row, order], "^", color=plots.GREEN, markersize=3.5, label="Rational Bayes")
        panel.plot(people, fitted[row, order], "x", color=plots.PINK, markersize=3.5, label=OPTIMISTIC_BAYES)
        panel.set(title=title, xlabel="People, by actual asymmetry", ylabel="Mean update (points)")
        panel.locator_params(axis="x", integer=True)
    low, high = axes[5].get_ylim()
    axes[5].set_ylim(top=high + 0.35 * (high - low))  # room for the legend
    axes[5].legend(loc="upper left")
    return figure


def _with_gap(good: Array, bad: Array) -> Array:
    return np.array([good, bad, good - bad])


@svg
def comparisons(results: PaperResults) -> Figure:
    """The paper's Figure 3: each person's attribution to each model, above the models' frequencies."""
    figure = Figure(figsize=(10, 5))
    widths = [len(models) + 1 for models in results.comparisons.values()]
    spacing = {"left": 0.07, "right": 0.92, "bottom": 0.2, "top": 0.94, "hspace": 0.1, "wspace": 0.22}
    grid = figure.subplots(2, len(widths), width_ratios=widths, sharex="col", sharey="row", gridspec_kw=spacing)
    people = len(results.cohort.people)
    for (above, below), (name, selection) in zip(grid.T, results.selections["all"].items(), strict=True):
        models = results.comparisons[name]
        edges = np.arange(len(models) + 1) - 0.5, np.arange(people + 1) + 0.5
        cells = above.pcolormesh(*edges, selection.attribution, cmap="Blues", vmin=0, vmax=1, rasterized=people > 100)
        above.set_title(sentences("belief/names").comparisons[name], fontsize=8.5)
        below.bar(range(len(models)), selection.frequency, yerr=selection.frequency_sd, color=BLUE)
        below.axhline(1 / len(models), color=GREY, linestyle="--", linewidth=1)
        below.set_xticks(range(len(models)), models, rotation=50, ha="right", rotation_mode="anchor", fontsize=8)
        if name == "bayes":
            figure.colorbar(cells, figure.add_axes((0.935, 0.59, 0.01, 0.35)), label="Attribution")
    grid[0, 0].set(ylabel="Person")
    grid[0, 0].locator_params(axis="y", integer=True)
    grid[1, 0].set(ylabel="Estimated frequency", ylim=(0, 1.05))
    return figure


@svg
def parameters(results: PaperResults) -> Figure:
    """Each person's estimates in m2."""
    figure, axes = panels(4)
    groups = results.cohort.groups
    names = group_names(groups)
    shown = (axes[0], "alpha", "(A) Learning rate", 1), (axes[1], "A", "(B) Asymmetry", 0)
    for panel, parameter, title, null in shown:
        values = results.fits.estimate(M2, parameter)
        plots.dots(panel, [values[groups == name] for name in names] or [values], names or ["Everyone"], null)
        panel.set(title=title, ylabel=parameter)
    plots.dots(axes[2], results.learning_rates, ["Good news", "Bad news"])
    axes[2].set(title="(C) Learning rate by news", ylabel="alpha ± A")
    axes[3].plot(results.asymmetries.observed["raw"], results.fits.estimate(M2, "A"), "o", color=GREY, markersize=3.5)
    axes[3].set(title="(D) A and the raw data", xlabel="Raw asymmetry (points)", ylabel="A")
    return figure


@svg
def artefact(results: PaperResults) -> Figure:
    """Each mean asymmetry beside its distributions among valence-blind learners."""
    figure, axes = panels(3, left_in=0.35)
    everyone = np.ones(len(results.cohort.people), bool)
    for panel, (measure, title) in zip(axes, MEASURES.items(), strict=True):
        for (null, label), colour, line in zip(NULLS.items(), (BLUE, ORANGE), ("-", "--"), strict=True):
            observed, simulated = results.asymmetries.means(measure, null, everyone)
            if np.isfinite(observed):
                panel.stairs(
                    *np.histogram(simulated, 25, density=True),
                    color=colour,
                    linestyle=line,
                    label=f"Valence-blind {label}",
                )
                panel.axvline(observed, color="black", label="Observed" if line == "--" else None)
        panel.set(title=title, xlabel="Mean A" if measure == "A" else "Mean of good minus bad (points)", yticks=[])
        panel.set_ylim(top=1.45 * panel.get_ylim()[1])
    plots.legend(axes[0], loc="upper left", frameon=True, edgecolor="none", framealpha=0.9)
    return figure


@svg
def predictions(results: AdjustedResults) -> Figure:
    """What the adjusted model allowed for: mean updates beside the surface that is blind to valence."""
    updates = results.cohort.updates
    trials = updates.trials
    blind = results.fits.adjusted.blind
    models = [("Blind to valence", blind, BLUE, "-")]
    views = {"Size of the news, EE (points)": trials.error, "First estimate, E1 (%)": trials.e1}
    if isinstance(results, PaperResults):
        models.append(("The paper's m2", results.predicted_by_m2, ORANGE, "--"))
        views["E1 minus eBR (points)"] = trials.e1 - trials.ebr

    figure, axes = panels(len(views), 2, height_in=1.9)
    fitted = np.isfinite(blind)
    kinds = {"Good news": fitted & (trials.valence > 0), "Bad news": fitted & (trials.valence < 0)}
    for panel, (title, label) in zip(axes, product(kinds, views), strict=True):
        kept = kinds[title]
        if kept.any():
            x = views[label][kept]
            bins = np.searchsorted(np.quantile(x, np.linspace(0, 1, _BINS + 1)[1:-1]), x)
            centres = bin_means(bins, x)
            panel.plot(centres, bin_means(bins, updates.update[kept]), "o", color="black", label="Observed", zorder=3)
            for name, predicted, colour, line in models:
                panel.plot(centres, bin_means(bins, predicted[kept]), label=name, color=colour, linestyle=line)
        panel.set(title=title, xlabel=label, ylabel="Mean update (points)")
        if panel is not axes[0]:
            panel.sharey(axes[0])
    axes[0].autoscale()
    plots.legend(axes[0], loc="upper left")
    return figure


def person(results: AdjustedResults, index: int) -> str:
    """One person's updates against the size of their news, with the lines of their fitted m2 where there is eBR."""
    updates = results.cohort.updates
    surprise = updates.trials.surprise[index]
    kinds: list[tuple[str, Array, str, Kind, Kind]] = [
        ("Good news", updates.good[index], BLUE, "dots", "line"),
        ("Bad news", updates.bad[index], ORANGE, "squares", "dashes"),
        ("Neutral events", (updates.used[index] & ~updates.good[index] & ~updates.bad[index]), GREY, "dots", "line"),
    ]
    marks = []
    for label, kept, colour, points, line in kinds:
        if kept.any():
            marks.append(Mark(points, surprise[kept], updates.update[index, kept], colour, label))
            if isinstance(results, PaperResults):
                largest = surprise[kept].argmax()
                x = np.array([0, surprise[kept][largest]])
                y = np.array([0, results.predicted_by_m2[index, kept][largest]])
                marks.append(Mark(line, x, y, colour))
    labels = "Size of the news for this person (points)", "Update towards the news (points)"
    return sketch([Panel("", *labels, marks)], 1, height=170)
