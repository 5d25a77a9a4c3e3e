"""The second paper's analysis of mood: groups over time, and the correlations of its Figure 8."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
import pandas as pd
from matplotlib.figure import Figure as Drawing
from scipy.linalg import helmert

from ...stimuli.basics import Array
from ...stimuli.questionnaires.design import MOOD_POINTS
from ..inference.anova import mixed_anova
from ..inference.classical import FEWEST, LEVEL, correlation, holm
from ..inference.linear import welch_james
from ..rendering import plots, words
from ..rendering.document import Block, Figure, Section, Table
from ..task import Results, Tables

_CORRELATIONS = ["group", "scale", "parameter", "n", "estimate", "lower", "upper", "p"]
_PAPERS = {
    "F": "F_paper",
    "p": "p_paper",
    **{name: name for name in ("epsilon", "p_uncorrected", "partial_eta_squared")},
}
_EFFECTS = ["scale", "effect", "n", "F", "df1", "df2", "p", *_PAPERS.values()]
METHODS = (
    "Mood was rated at the start of the judgement task and after sessions 1 and 3. Valence and activation come from "
    "the Affect Grid (Russell, Weiss & Mendelsohn, 1989), and other scales are sums of their items. Groups were "
    "compared over time by Welch-James tests, among people who gave every rating without a long gap between them."
)


def tables(scored: pd.DataFrame, fitted: Sequence[Results]) -> Tables:
    """`scored` is one visit's scores. `fitted` has the parameters that a change in mood is correlated with."""
    effects, correlations = [], []
    unbroken = scored[scored.groupby(["participant", "scale"])["stretch"].transform("nunique") == 1]
    for scale, wide in _by_scale(unbroken).items():
        if len(complete := wide.dropna()):
            found = _effects(complete.to_numpy(), complete.index.get_level_values("group").to_numpy())
            effects += [{"scale": scale, **row} for row in found]
        for one in fitted if wide.shape[1] > 1 else ():
            change = (wide.iloc[:, -1] - wide.iloc[:, 0]).droplevel("group").reindex(one.cohort.people).to_numpy()
            groups = one.cohort.groups
            for group in sorted(set(groups)):
                for measure in one.measures:
                    who = ", ".join(filter(None, [group, one.cohort.condition])) or "all"
                    labels = {"group": who, "scale": scale, "parameter": measure.name.partition(" in ")[0]}
                    related = correlation(change[groups == group], measure.values[groups == group])
                    correlations.append(labels | asdict(related))
    related = pd.DataFrame(correlations, columns=_CORRELATIONS).rename(columns={"estimate": "r"})
    related["p_corrected"] = holm(related["p"].to_numpy(float))
    kept = scored[["participant", "group", "point", "scale", "score"]]
    return {"scores": kept, "anova": pd.DataFrame(effects, columns=_EFFECTS), "correlations": related}


def _effects(values: Array, groups: Array) -> list[dict[str, object]]:
    """Welch and James's tests, each beside the paper's mixed ANOVA. `values` is people x times."""
    design = pd.get_dummies(groups).to_numpy(float)
    count, changes = design.shape[1], values @ helmert(values.shape[1]).T
    differences = np.eye(count)[:1] - np.eye(count)[1:]
    questions = {
        "group": (values.mean(axis=1, keepdims=True), differences),
        "time": (changes, np.full((1, count), 1 / count)),
        "group x time": (changes, differences),
    }
    rows = []
    for paper in mixed_anova(values, groups).to_dict("records") if design.sum(axis=0).min() >= FEWEST else []:
        outcome, hypothesis = questions[paper["effect"]]
        found = welch_james(outcome, design, hypothesis, groups)
        f, tested = (found.statistic, found.df_tested) if found.test == "F" else (found.statistic**2, 1.0)
        ours = {"effect": paper["effect"], "n": found.n, "F": f, "df1": tested, "df2": found.df, "p": found.p}
        rows.append(ours | {label: paper[name] for name, label in _PAPERS.items()})
    return rows


def sections(stem: str, suffix: str, scored: pd.DataFrame, found: Tables, fitted: Results | None) -> list[Section]:
    """`stem` begins the name of each figure's file, and `suffix` ends each title."""
    effects, related = found["anova"].dropna(subset="p"), found["correlations"].dropna(subset="p")
    clear = effects[effects["p"] < LEVEL].to_dict("records")
    told = [f"{row['effect']} on {row['scale']} ({words.p_equals(row['p'])})" for row in clear]
    if effects.empty:
        summary = "There are too few complete mood ratings, or they vary too little, to test."
    elif told:
        summary = (
            f"Of {len(effects)} effects, these have p below 0.05, uncorrected for their number: "
            f"{words.listed(told, 12)}."
        )
    else:
        summary = f"None of the {len(effects)} effects on mood has p below 0.05."
    broken = scored["participant"][scored.groupby(["participant", "scale"])["stretch"].transform("nunique") > 1]
    if len(broken):
        summary += (
            f" Left out of the tests, since a long gap came between their ratings: {words.listed(broken.unique(), 20)}."
        )
    headings = {"scale": "Scale", "effect": "Effect", "n": "n", "F": "F", "df1": "df", "df2": "Error df", "p": "p"}
    headings |= {"F_paper": "Paper's F", "p_paper": "Paper's p", "partial_eta_squared": "Partial η²"}
    caption = (
        "Welch-James tests, beside the paper's mixed ANOVA, which finds too much if groups differ in size and spread."
    )
    over_time = Figure(stem, _over_time(found["scores"]), "Mood scores: means with 95% intervals.")
    made = [
        Section(f"Mood over time{suffix}", [summary, over_time, words.plain_table(effects, headings, caption), METHODS])
    ]
    if fitted and len(related):
        made.append(Section(f"Mood and parameters{suffix}", _related(stem, related, fitted)))
    return made


def _related(stem: str, related: pd.DataFrame, fitted: Results) -> list[Block]:
    pairs = words.listed(
        f"{row['parameter']} with {row['scale']} in {row['group']} (r = {words.number(row['r'])})"
        for row in related[related["p_corrected"] < LEVEL].to_dict("records")
    )
    survivors = f"these survive Holm's correction: {pairs}" if pairs else "none survives Holm's correction"
    caption = (
        f"Pearson's r between the change in mood (last rating minus first) and session {fitted.cohort.session}'s "
        f"estimates in the {fitted.measures[0].name.partition(' in ')[2]} model."
    )
    headings = {"group": "Group", "scale": "Scale", "parameter": "Parameter", "n": "n", "r": "r", "lower": "From"}
    headings |= {"upper": "To", "p": "p", "p_corrected": "Holm p"}
    return [
        f"Of {len(related)} correlations between a change in mood and a parameter, {survivors}.",
        Figure(f"{stem}_correlations", _correlations(related), caption),
        words.plain_table(related, headings, "Every correlation", folded=True),
    ]


def person_section(scored: pd.DataFrame) -> Section:
    rows = [
        {"Scale": scale} | {MOOD_POINTS[str(point)]: f"{score:g}" for point, score in wide.iloc[0].items()}
        for scale, wide in _by_scale(scored).items()
    ]
    return Section("Mood", [Table(rows, "The sum of each scale's ratings.")])


def _by_scale(scored: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """People x points, in the order of time."""
    wide = {
        str(s): rows.pivot(index=["participant", "group"], columns="point", values="score")
        for s, rows in scored.groupby("scale", sort=False)
    }
    return {scale: table[[point for point in MOOD_POINTS if point in table]] for scale, table in wide.items()}


@plots.svg
def _over_time(scored: pd.DataFrame) -> Drawing:
    scales, groups = _by_scale(scored), sorted(set(scored["group"]))
    figure, axes = plots.grid(len(scales), 4, height_in=2, left_in=0.6)
    for panel, (scale, wide) in zip(axes, scales.items(), strict=False):
        for shift, (group, style) in enumerate(zip(groups, plots.styles(len(groups)), strict=True)):
            values = wide[wide.index.get_level_values("group") == group].to_numpy(float)
            panel.errorbar(
                np.arange(wide.shape[1]) + 0.05 * shift, *plots.mean_and_margin(values), label=group or None, **style
            )
        panel.set_xticks(
            range(wide.shape[1]), [MOOD_POINTS[str(point)].replace(" ", "\n", 1) for point in wide], fontsize=7.5
        )
        panel.set(title=scale, xlim=(-0.4, wide.shape[1] - 0.6))
    low, high = axes[0].get_ylim()
    axes[0].set_ylim(top=high + 0.12 * len(groups) * (high - low))  # room for the legend
    plots.legend(axes[0], loc="upper left")
    return figure


@plots.svg
def _correlations(related: pd.DataFrame) -> Drawing:
    groups = related.groupby("group")
    figure, axes = plots.grid(len(groups), 2, height_in=1.8, left_in=1.3, below_in=0.8)
    for panel, (group, rows) in zip(axes, groups, strict=False):
        wide = rows.pivot(index="scale", columns="parameter", values="r")
        plots.heat_map(panel, wide.to_numpy(), list(wide.index), list(wide.columns), signed=True)
        panel.set(title=str(group))
    return figure
