"""The reports of `recover` and `power`."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure as Drawing
from scipy.special import ndtr

from ..formats.output import OutputFolder
from ..judgement.cautions import ridge_sentence
from ..report import plots, words
from ..report.document import Figure, Part, Section, Table, render
from ..report.words import number, plain_table
from .power import TARGETS, Power
from .recovery import MODERATELY, WELL, Recovery

_BANNER = "These are simulated people. The results are only as good as the assumptions listed under Detail."


def recovery_part(found: Recovery, assumed: pd.DataFrame, design: str) -> Part:
    paper = (found.summary["model"] == "lapse") & found.summary["parameter"].isin(["delta", "c_loss"])
    lead = (
        pd.concat([found.summary[found.summary["model"] == found.lead], found.summary[paper]])
        .drop_duplicates()
        .to_dict("records")
    )
    findings = [
        f"In the {row['model']} model, {row['parameter']} {row['verdict']} (r = {number(row['r'])}, bias "
        f"{number(row['bias'], 3)}, {row['coverage']:.0%} of intervals hold the truth)."
        for row in lead
    ]
    shares = (
        found.confusion[found.confusion["model"] == found.lead]
        .set_index("winner")["share"]
        .sort_values(ascending=False)
    )
    unit, rival = "people" if found.task == "belief" else "studies", shares.drop(found.lead)
    findings.append(
        f"When the {found.lead} model made the data, it won for {shares[found.lead]:.0%} of {unit}"
        + (f", and {rival.index[0]} for {rival.iloc[0]:.0%}." if rival.iloc[0] else ".")
    )
    cautions = [ridge_sentence(found.ridge)] if found.ridge and found.ridge.confounded else []
    if found.ridge and not cautions:
        findings.append(
            "delta and c_loss can be told apart: one person's log c_loss has a standard error of "
            f"{found.ridge.log_c_loss_se:.2f}."
        )
    elif found.ridge:
        cautions.append("A second contrast separates them: see low_contrast in study.toml.")
    headings = {
        "model": "Model",
        "parameter": "Parameter",
        "scale": "On the scale",
        "r": "r",
        "bias": "Bias",
        "rmse": "RMSE",
    }
    pairs = {
        "model": "Model",
        "parameter": "Parameter",
        "other": "With",
        "error_correlation": "Correlation of their errors",
    }
    winning = "the highest evidence for a person" if found.task == "belief" else "the best iBIC for a study"
    details = [
        Section(
            "Parameters",
            [
                Figure(
                    "recovery",
                    _scatter(found),
                    f"Estimates of the {found.lead} model against the truth, for up to 500 people.",
                ),
                plain_table(
                    found.summary,
                    headings | {"coverage": "Coverage", "verdict": "Verdict"},
                    f"Each model fitted to its own data. Well is r of {WELL} or more, moderately {MODERATELY} or more.",
                ),
            ],
        ),
        Section(
            "Trade-offs",
            [
                "Near 1 or −1, an error in one parameter is made up for by an error in the other.",
                plain_table(found.trade_offs[found.trade_offs["model"] == found.lead], pairs),
                plain_table(found.trade_offs, pairs, "In every model", folded=True),
            ],
        ),
        Section(
            "Confusion between models", [Figure("confusion", _confusion(found), f"How often each model had {winning}.")]
        ),
        _assumptions(assumed),
    ]
    methods = (
        f"{design} Each model in turn made the data, through the study's own schedule, and every model was fitted "
        "as the fit command does."
    )
    return Part("Recovery", findings, cautions, details=details, methods=methods)


def power_part(found: Power, assumed: pd.DataFrame, design: str, default_effect: bool) -> Part:
    question, table = found.question, found.table
    outcome = f"{question.parameter} in {question.population.model}"
    scale = {"sigma": "log ", "c_loss": "log ", "lapse": "logit "}.get(question.parameter, "")
    what = (
        f"a difference of {number(found.effect, 3)} in {scale}{outcome} between two equal groups"
        if question.groups
        else f"a mean {scale}{outcome} that lies {number(found.effect, 3)} from {question.null():g}"
    )
    planned = table[(table["people"] == found.planned_people) & (table["trials"] == found.planned_trials)].to_dict(
        "records"
    )

    def share(row: dict) -> str:
        return f"{row['power']:.1%} ({row['lower']:.1%} to {row['upper']:.1%})"

    in_all = " in all" * question.groups
    findings = [
        f"With {found.planned_people} people{in_all} and {found.planned_trials} trials, power is {share(planned[0])} "
        f"for {what}."
    ]
    valid = planned[-1]["lower"] < 2 * words.LEVEL  # a test that rejects far too often has no sample size
    for row in found.sample_sizes.to_dict("records") if found.effect and valid else []:
        if row["upper"] > 100_000:
            findings.append(
                f"Power is too low at these sizes to say where it reaches {row['power']:.0%}. Try larger --people."
            )
        else:
            findings.append(
                f"{row['power']:.0%} power needs {row['people']:.0f} people{in_all} ({row['lower']:.0f} to "
                f"{row['upper']:.0f})."
                + " That is outside what was simulated: confirm it with --people."
                * row["extrapolated"]
            )
    findings.append(
        f"With no effect, the test rejects in {share(planned[-1])} of studies; it should in {words.LEVEL:.0%}."
    )
    cautions = [
        "No --effect was given, so this one is a default. State the smallest effect that you would not want to miss."
    ] * default_effect
    if planned[-1]["lower"] > 1.2 * words.LEVEL:
        cautions.append("The test rejects too often with no effect, so its power overstates what it can show.")
    if question.parameter == "A" and not question.groups:
        cautions.append(
            "This is the t test's power. A claim of asymmetry must also pass the artefact check in the study's report."
        )
    if question.parameter in ("delta", "c_loss"):
        cautions.append(
            "A rejection does not show which of delta and c_loss changed, unless the recover command can tell them "
            "apart."
        )
    rows = [(row["people"], row["trials"], number(row["effect"], 3), share(row)) for row in table.to_dict("records")]
    blocks = [
        Figure("power", _power(found), "Simulated power with 95% intervals. Dashed lines mark 80% and 90%."),
        Table(pd.DataFrame(rows, columns=["People", "Trials", "Effect", "Studies that reject"])),
    ]
    test = (
        "A t test"
        if not question.groups
        else "Welch's test"
        if question.task == "belief"
        else "A permutation test under one common prior"
    )
    methods = (
        f"{design} {test} was made at {words.LEVEL:.0%}, two-tailed, as in the fit command. Intervals are Wilson's. "
        "Sample sizes come from a line through the probits of power against the root of the number of people, with a "
        "bootstrap over studies."
    )
    return Part("Power", findings, cautions, details=[Section("Power", blocks), _assumptions(assumed)], methods=methods)


def save(out: OutputFolder, kind: str, title: str, part: Part, tables: dict[str, pd.DataFrame]) -> None:
    out.text("report.html", render(title, [part], [_BANNER]))
    for figure in part.figures:
        out.text(f"figures/{figure.name}.svg", figure.svg)
    for name, table in tables.items():
        out.table(name, table)
    out.save(kind)


def _assumptions(assumed: pd.DataFrame) -> Section:
    caption = (
        "A name stands for a population mean, and sd_ for its SD. Change one as in --set sd_A=0.15, or use --pilot-fit."
    )
    caption = caption.replace("sd_A", next(name for name in assumed["name"] if name.startswith("sd_")))
    return Section("Assumptions", [plain_table(assumed, {"name": "Name", "value": "Value", "source": "From"}, caption)])


@plots.svg
def _scatter(found: Recovery) -> Drawing:
    parameters = found.estimates[found.estimates["model"] == found.lead].groupby(["parameter", "scale"], sort=False)
    figure, axes = plots.grid(len(parameters), 3, height_in=2.2)
    for panel, ((name, scale), rows) in zip(axes, parameters, strict=True):
        shown = rows.head(500)
        panel.plot(shown["true"], shown["estimate"], ".", color=plots.BLUE, alpha=0.4, markeredgewidth=0)
        ends = np.quantile(shown[["true", "estimate"]].to_numpy(), [0, 1])
        panel.plot(ends, ends, color=plots.GREY, linewidth=1)
        panel.set(title=f"{scale} {name}".strip(), xlabel="True", ylabel="Estimated")
    return figure


@plots.svg
def _confusion(found: Recovery) -> Drawing:
    models = list(found.confusion["model"].unique())
    shares = found.confusion.pivot(index="model", columns="winner", values="share").loc[models, models]
    figure, (panel,) = plots.panels(1, height_in=max(0.28 * len(models), 1.5), left_in=1.4, below_in=1)
    plots.heat_map(panel, shares.to_numpy(), models, models, signed=False)
    panel.set(xlabel="Model that won", ylabel="Model that made the data")
    return figure


@plots.svg
def _power(found: Power) -> Drawing:
    figure, axes = plots.panels(2)
    table = found.table[found.table["effect"] == found.effect]
    slices = table[table["trials"] == found.planned_trials], table[table["people"] == found.planned_people]
    titles = f"(A) With {found.planned_trials} trials", f"(B) With {found.planned_people} people"
    for panel, rows, column, title in zip(axes, slices, ("people", "trials"), titles, strict=True):
        errors = np.maximum([rows["power"] - rows["lower"], rows["upper"] - rows["power"]], 0)
        panel.errorbar(rows[column], rows["power"], errors, linestyle="", **plots.styles(1)[0])
        for target in TARGETS:
            panel.axhline(target, color=plots.LIGHT, linestyle="--", linewidth=1, zorder=0)
        panel.set(
            title=title, xlabel=column.capitalize(), ylabel="Power", ylim=(0, 1.03), xlim=(0, 1.1 * rows[column].max())
        )
    people = np.linspace(table["people"].min(), table["people"].max())
    axes[0].plot(people, ndtr(found.curve[0] + found.curve[1] * np.sqrt(people)), color=plots.BLUE, linewidth=1)
    return figure
