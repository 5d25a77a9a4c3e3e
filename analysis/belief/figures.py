"""The content of the first paper's Figures 2 and 3, the artefact check, predictions, and one person's fit."""

import numpy as np
from matplotlib.figure import Figure

from ..inference.paper_tests import group_names
from ..rendering import plots
from ..rendering.plots import BLUE, GREY, ORANGE, panels, svg
from ..rendering.sketch import Mark, Panel, sketch
from .adjusted_results import RAW, AdjustedResults
from .artefact import MEASURES, NULLS
from .models import M2, OPTIMISTIC_BAYES
from .paper_results import PaperResults

TITLES = {
    "bayes": "Bayesian",
    "rl": "Reinforcement learning",
    "m1_vs_m2": "m1 against m2",
    "m2": "Versions of m2",
    "m2_vs_bayes": "m2 against Bayes",
    "added_vs_m2": "Added models",
}


@svg
def updates(results: PaperResults) -> Figure:
    figure, axes = panels(3, 2)
    actual, bayes, fitted = (
        np.array(results.by_news[n]) for n in (RAW, "Bayesian update", "Update fitted by bayes_S+A")
    )
    plots.dots(axes[0], [*actual, *bayes], ["Actual\ngood", "Actual\nbad", "Bayes\ngood", "Bayes\nbad"], 0, repeat=2)
    axes[0].set(title="(A) Updates", ylabel="Percentage points")
    plots.dots(axes[1], list(bayes - actual), ["Good news", "Bad news"], 0)
    axes[1].set(title="(B) Bayesian minus actual update", ylabel="Percentage points")
    gaps = [good - bad for good, bad in (actual, bayes, fitted)]
    plots.dots(axes[2], [gaps[0], gaps[1], gaps[0] - gaps[1]], ["Actual", "Bayes", "Actual\n− Bayes"], 0, repeat=1)
    axes[2].set(title="(C) Asymmetry", ylabel="Good minus bad (points)")
    order, labels = np.argsort(gaps[0]), ("Actual", "Rational Bayes", OPTIMISTIC_BAYES)
    rows = [[values[0] for values in (actual, bayes, fitted)], [values[1] for values in (actual, bayes, fitted)], gaps]
    titles = "(D) Good news", "(E) Bad news", "(F) Good minus bad"
    looks = ("-", GREY), ("^", plots.GREEN), ("x", "#cc79a7")
    for panel, title, series in zip(axes[3:], titles, rows, strict=True):
        for values, label, (mark, colour) in zip(series, labels, looks, strict=True):
            panel.plot(np.arange(len(order)) + 1, values[order], mark, color=colour, markersize=3.5, label=label)
        panel.set(title=title, xlabel="People, by actual asymmetry", ylabel="Mean update (points)")
        panel.locator_params(axis="x", integer=True)
    low, high = axes[5].get_ylim()
    axes[5].set_ylim(top=high + 0.35 * (high - low))  # room for the legend
    axes[5].legend(loc="upper left")
    return figure


@svg
def comparisons(results: PaperResults) -> Figure:
    count = len(results.comparisons)
    figure = Figure(figsize=(10, 5))
    widths = [len(models) + 1 for models in results.comparisons.values()]
    spacing = {"left": 0.07, "right": 0.92, "bottom": 0.2, "top": 0.94, "hspace": 0.1, "wspace": 0.22}
    grid = figure.subplots(2, count, width_ratios=widths, sharex="col", sharey="row", gridspec_kw=spacing)
    for (above, below), (name, found) in zip(grid.T, results.selections.items(), strict=True):
        models, people = results.comparisons[name], len(found.attribution)
        edges = np.arange(len(models) + 1) - 0.5, np.arange(people + 1) + 0.5
        cells = above.pcolormesh(*edges, found.attribution, cmap="Blues", vmin=0, vmax=1, rasterized=people > 100)
        above.set_title(TITLES[name], fontsize=8.5)
        below.bar(range(len(models)), found.frequency, yerr=found.frequency_sd, color=BLUE)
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
    figure, axes = panels(4)
    alpha, a, groups = results.fits.estimate(M2, "alpha"), results.fits.estimate(M2, "A"), results.cohort.groups
    names = group_names(groups)
    for panel, values, title, null in ((axes[0], alpha, "(A) Learning rate", 1), (axes[1], a, "(B) Asymmetry", 0)):
        plots.dots(panel, [values[groups == name] for name in names] or [values], names or ["Everyone"], null)
        panel.set(title=title, ylabel="alpha" if null else "A")
    plots.dots(axes[2], [alpha + a, alpha - a], ["Good news", "Bad news"])
    axes[2].set(title="(C) Learning rate by news", ylabel="alpha ± A")
    axes[3].plot(results.asymmetries.observed["raw"], a, "o", color=GREY, markersize=3.5)
    axes[3].set(title="(D) A and the raw data", xlabel="Raw asymmetry (points)", ylabel="A")
    return figure


@svg
def artefact(results: PaperResults) -> Figure:
    figure, axes = panels(3, left_in=0.35)
    everyone = np.ones(len(results.cohort.people), bool)
    for panel, (measure, title) in zip(axes, MEASURES.items(), strict=True):
        for (null, label), colour, line in zip(NULLS.items(), (BLUE, ORANGE), ("-", "--"), strict=True):
            observed, simulated = results.asymmetries.means(measure, null, everyone)
            if np.isfinite(observed):
                panel.stairs(
                    *np.histogram(simulated, 25, density=True), color=colour, linestyle=line, label=f"Blind {label}"
                )
                panel.axvline(observed, color="black", label="Observed" if line == "--" else None)
        panel.set(title=title, xlabel="Mean A" if measure == "A" else "Mean of good minus bad (points)", yticks=[])
        panel.set_ylim(top=1.45 * panel.get_ylim()[1])
    plots.legend(axes[0], loc="upper left", frameon=True, edgecolor="none", framealpha=0.9)
    return figure


@svg
def predictions(results: AdjustedResults) -> Figure:
    """Mean updates by where the first estimate lay, which is where the two models part."""
    updates, fits = results.cohort.updates, results.fits
    trials, parts = updates.trials, fits.adjusted.contributions
    models = {"Adjusted": fits.adjusted.predicted(updates)}
    models["Adjusted, with A at 0"] = fits.adjusted.predicted(updates, without=parts["A"])
    views = {"Size of the news, EE (points)": trials.error, "First estimate, E1 (%)": trials.e1}
    if not results.cohort.classic:
        models["The paper's m2"] = fits.models[M2].predict(trials, fits[M2].mean)
        views["E1 minus eBR (points)"] = trials.e1 - trials.ebr
    figure, axes = panels(len(views), 2, height_in=1.9)
    looks = ({"color": BLUE}, {"color": GREY, "linestyle": ":"}, {"color": ORANGE, "linestyle": "--"})
    cells = [(news, label) for news in ("good", "bad") for label in views]
    for panel, (news, label) in zip(axes, cells, strict=True):
        kept = getattr(updates, news)
        if kept.any():
            x = views[label][kept]
            bins = np.unique(np.searchsorted(np.quantile(x, np.linspace(0, 1, 7)[1:-1]), x), return_inverse=True)[1]
            centres, observed, *predicted = (
                np.bincount(bins, values[kept]) / np.bincount(bins)
                for values in (views[label], updates.update, *models.values())
            )
            panel.plot(centres, observed, "o", color="black", label="Observed", zorder=3)
            for name, means, look in zip(models, predicted, looks, strict=False):
                panel.plot(centres, means, label=name)[0].set(**look)
        panel.set(title=f"{news.capitalize()} news", xlabel=label, ylabel="Mean update (points)")
        if panel is not axes[0]:
            panel.sharey(axes[0])
    axes[0].autoscale()
    plots.legend(axes[0], loc="upper left")
    return figure


def person(results: AdjustedResults, index: int) -> str:
    updates, fit = results.cohort.updates, results.fits.adjusted
    surprise, update = fit.likelihood.terms[index, :, 0], updates.update[index]
    marks = []
    for name, colour in (("good", BLUE), ("bad", ORANGE)):
        if (kept := getattr(updates, name)[index]).any():
            x, y = surprise[kept], update[kept]
            ends, slope = np.array([0, x.max()]), x @ y / max(x @ x, 1e-9)
            marks += [
                Mark("dots" if name == "good" else "squares", x, y, colour, f"{name.capitalize()} news"),
                Mark("line" if name == "good" else "dashes", ends, slope * ends, colour),
            ]
    labels = "Size of the news for this person (points)", "Update towards the news (points)"
    return sketch([Panel("", *labels, marks)], 1, height=190)
