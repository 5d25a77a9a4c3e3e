"""The reports of `recover` and `power`."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure as Drawing
from scipy.special import ndtr

from ..formats.output import OutputFolder
from ..inference.classical import LEVEL
from ..rendering import plots
from ..rendering.document import Figure, Part, Section, Table, render
from ..rendering.words import number, plain_table
from .power import TARGETS, Power
from .recovery import MODERATELY, WELL, Recovery

_FEWEST_STUDIES = 20
_BANNER = "These are simulated people. The results are only as good as the assumptions listed under Detail."


def recovery_part(found: Recovery, assumed: pd.DataFrame, design: str) -> Part:
    summary, tied = found.summary, {name for _, *pair in found.limits.tied for name in pair}
    shown = summary[summary["model"].isin([found.lead, *found.added])]
    shown = pd.concat([shown, summary[summary["parameter"].isin(tied - set(shown["parameter"]))].tail(len(tied))])
    findings = [
        f"In the {row['model']} model, {row['parameter']} {row['verdict']} (r = {number(row['r'])}, bias "
        f"{number(row['bias'], 3)}, {row['coverage']:.0%} of intervals hold the truth)."
        for row in shown.to_dict("records")
    ]
    shares = found.confusion[found.confusion["model"] == found.lead].set_index("winner")["share"]
    if len(shares):
        rival = shares.drop(found.lead).sort_values(ascending=False)
        unit = "people" if found.winner_of == "person" else "studies"
        other = f", and {rival.index[0]} for {rival.iloc[0]:.0%}" if rival.iloc[0] else ""
        findings.append(
            f"When the {found.lead} model made the data, it won for {shares[found.lead]:.0%} of {unit}{other}."
        )
    findings += found.limits.findings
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
                    headings | {"coverage": "Coverage", "verdict": "Verdict", "claimed": "Claimed"},
                    f"Each model fitted to its own data. Well is r of {WELL} or more, moderately {MODERATELY} or "
                    "more. Claimed is the share of its studies in which `fit` would claim a mean effect in the "
                    "primary outcome.",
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
        _assumptions(assumed),
    ]
    if len(found.confusion):
        figure = Figure(
            "confusion", _confusion(found), f"How often each model had the most evidence for a {found.winner_of}."
        )
        details.insert(2, Section("Confusion between models", [figure]))
    methods = (
        f"{design} Each model in turn made the data, through the study's own schedule, and every model was fitted "
        "as the fit command does."
    )
    return Part("Recovery", findings, list(found.limits.cautions), details=details, methods=methods)


def power_part(found: Power, assumed: pd.DataFrame, design: str, default_effect: bool) -> Part:
    table, scenario = found.table, found.inquiry.scenario
    at_plan = table[(table["people"] == found.planned_people) & (table["trials"] == found.planned_trials)]
    planned, null = at_plan.iloc[0].to_dict(), at_plan.iloc[-1].to_dict()
    lost = f", of whom {scenario.dropout:.0%} drop out after each visit," if scenario.dropout else ""
    findings = [
        f"With {found.planned_people} people in all{lost} and {found.planned_trials} trials, power is "
        f"{_share(planned)} for {_effect(found)}."
    ]
    others = table[(table["people"] != found.planned_people) & (table["effect"] == found.effect)].to_dict("records")
    if others:
        findings.append("It is " + ", and ".join(f"{_share(row)} with {row['people']} people" for row in others) + ".")
    enough = planned["studies"] >= _FEWEST_STUDIES
    if enough and found.effect and null["lower"] < 2 * LEVEL:  # a test that rejects far too often has no sample size
        findings += map(_sample_size, found.sample_sizes.to_dict("records"))
    if len(found.noise) > 1:
        lower, *_, higher = found.noise.to_dict("records")
        findings.append(
            f"If people's answers have half as much noise as assumed, power is {lower['power']:.0%}; with twice as "
            f"much, {higher['power']:.0%}."
        )
    findings.append(
        f"With no effect, one is claimed in {_share(null)} of studies; it should be in at most {LEVEL:.0%}."
    )
    cautions = []
    if default_effect:
        cautions.append(
            "No --effect was given, so this one is a default. State the smallest effect that you would not want to "
            "miss."
        )
    if not enough:
        cautions.append(f"A sample size needs at least {_FEWEST_STUDIES} simulated studies. Raise --studies.")
    elif null["lower"] > 1.2 * LEVEL:
        cautions.append(
            "An effect is claimed too often where there is none, so this power overstates what the study can show."
        )
    rows = [
        {
            "People": row["people"],
            "Trials": row["trials"],
            "Effect": number(row["effect"], 3),
            "Studies with a claim": _share(row),
        }
        for row in table.to_dict("records")
    ]
    blocks = [
        Figure("power", _power(found), "Simulated power with 95% intervals. Dashed lines mark 80% and 90%."),
        Table(rows),
    ]
    methods = (
        f"{design} Each was fitted and judged as the fit command does, with every guard on a claim; with three or more "
        "levels, power is that of the omnibus test. Intervals are Wilson's. Sample sizes come from a line through the "
        "probits of power against the root of the number of people, with a bootstrap over studies."
    )
    return Part("Power", findings, cautions, details=[Section("Power", blocks), _assumptions(assumed)], methods=methods)


def _share(row: dict) -> str:
    return f"{row['power']:.1%} ({row['lower']:.1%} to {row['upper']:.1%})"


def _effect(found: Power) -> str:
    measure, size = found.inquiry.measure, number(found.effect, 3)
    match found.inquiry.scenario.question.contrast.split(":"):
        case ["mean"]:
            return f"a mean {measure.name} that lies {size} from {measure.null:g}"
        case ["group" | "visit" | "condition" as factor]:
            return f"a difference of {size} in {measure.name} between two {factor}s"
        case ["group", factor]:
            return f"a change in {measure.name} between {factor}s that is {size} larger in one group than in another"
        case other:
            return f"a slope of {size} in {measure.name} for each SD of {other[0]}"


def _sample_size(row: dict) -> str:
    if row["upper"] > 100_000:
        return f"Power is too low at these sizes to say where it reaches {row['power']:.0%}. Try larger --people."
    if row["extrapolated"] and row["lower"] == row["upper"]:
        return f"Power is too high at these sizes to say where it reaches {row['power']:.0%}. Try smaller --people."
    beyond = " That is outside what was simulated: confirm it with --people." if row["extrapolated"] else ""
    return (
        f"{row['power']:.0%} power needs {row['people']:.0f} people ({row['lower']:.0f} to {row['upper']:.0f}).{beyond}"
    )


def save(out: OutputFolder, kind: str, title: str, part: Part, tables: dict[str, pd.DataFrame]) -> None:
    out.add("report.html", render(title, [part], [_BANNER]))
    for figure in part.figures:
        out.add(f"figures/{figure.name}.svg", figure.svg)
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
