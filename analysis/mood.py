"""Mood: scale scores, the mixed ANOVAs, and the correlations of the second paper's Figure 8."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
import pandas as pd
from matplotlib.figure import Figure as Drawing

from ..stimuli.mood import POINTS
from .formats.records import RunRecord
from .inference.anova import COLUMNS, mixed_anova
from .inference.classical import correlation, holm
from .judgement.results import JudgementResults
from .report import plots, words
from .report.document import Block, Figure, Part, Section, Table

_CORRELATIONS = ["group", "scale", "parameter", "n", "estimate", "lower", "upper", "p"]


def scores(runs: Sequence[RunRecord]) -> pd.DataFrame:
    """The sum over each scale's items. A scale that was not answered to the end has no score."""
    rows = []
    for run in runs:
        for point, scale in dict.fromkeys((answer.point, answer.scale) for answer in run.mood):
            given = [answer.score for answer in run.mood if (answer.point, answer.scale) == (point, scale)]
            if len(given) >= sum(item.scale == scale for item in run.materials.mood_items):
                rows.append((run.participant, run.group, point, scale, sum(given)))
    return pd.DataFrame(rows, columns=["participant", "group", "point", "scale", "score"])


def tables(scored: pd.DataFrame, fitted: JudgementResults | None) -> dict[str, pd.DataFrame]:
    anovas, correlations = [], []
    for scale, wide in _by_scale(scored).items():
        complete = wide.dropna()
        if len(complete):
            found = mixed_anova(complete.to_numpy(), complete.index.get_level_values("group").to_numpy())
            anovas += [{"scale": scale, **row} for row in found.to_dict("records")]
        if fitted and wide.shape[1] > 1:
            change = (wide.iloc[:, -1] - wide.iloc[:, 0]).droplevel("group").reindex(fitted.cohort.people).to_numpy()
            fit, groups = fitted.together[fitted.paper_model], fitted.cohort.groups
            for group in sorted(set(groups)):
                for name, values in fit.outcomes.items():
                    if name not in fit.model.names or not fit.fit.collapsed[fit.model.names.index(name)]:
                        labels = {"group": group or "all", "scale": scale, "parameter": fit.parameter(name).fitted_name}
                        correlations.append(
                            labels | asdict(correlation(change[groups == group], values[groups == group]))
                        )
    related = pd.DataFrame(correlations, columns=_CORRELATIONS).rename(columns={"estimate": "r"})
    related["p_corrected"] = holm(related["p"].to_numpy(float))
    return {"scores": scored, "anova": pd.DataFrame(anovas, columns=["scale", *COLUMNS]), "correlations": related}


def part(title: str, visit: int, found: dict[str, pd.DataFrame], fitted: JudgementResults | None) -> Part:
    anova, related = found["anova"], found["correlations"].dropna(subset="p")
    clear = [
        f"{row['effect']} on {row['scale']} ({words.p_equals(row['p'])})"
        for row in anova.to_dict("records")
        if row["p"] < 0.05
    ]
    findings = [
        "There are too few complete mood ratings, or they vary too little, to test."
        if anova.empty
        else f"Exploratory: of {len(anova)} effects tested on mood, {len(clear) or 'none'} had p below 0.05"
        + (f", uncorrected for their number: {words.listed(clear, 12)}." if clear else ".")
    ]
    headings = {
        "scale": "Scale",
        "effect": "Effect",
        "n": "n",
        "F": "F",
        "df1": "df",
        "df2": "Error df",
        "epsilon": "ε",
    }
    blocks: list[Block] = [
        Figure(f"mood_visit{visit}", _over_time(found["scores"]), "Mood scores: means with 95% intervals."),
        words.plain_table(
            anova,
            headings | {"p": "p", "partial_eta_squared": "Partial η²"},
            "Mixed ANOVAs, Greenhouse-Geisser corrected.",
        ),
    ]
    details = [Section("Mood over time (exploratory)", blocks)]
    if fitted and len(related):
        survivors = related[related["p_corrected"] < 0.05]
        pairs = words.listed(
            f"{r['parameter']} with {r['scale']} in {r['group']} (r = {words.number(r['r'])})"
            for r in survivors.to_dict("records")
        )
        findings.append(
            f"Of {len(related)} correlations between a change in mood and a parameter, "
            + (f"these survive Holm's correction: {pairs}." if pairs else "none survives Holm's correction.")
        )
        caption = (
            f"Pearson's r between the change in mood (last rating minus first) and session {fitted.cohort.session}'s "
            f"{fitted.paper_model} estimates. A parameter whose variance collapsed is left out."
        )
        headings = {
            "group": "Group",
            "scale": "Scale",
            "parameter": "Parameter",
            "n": "n",
            "r": "r",
            "lower": "From",
            "upper": "To",
        }
        table = words.plain_table(
            related, headings | {"p": "p", "p_corrected": "Holm p"}, "Every correlation", folded=True
        )
        details.append(
            Section(
                "Mood and parameters (exploratory)",
                [Figure(f"mood_visit{visit}_correlations", _correlations(related), caption), table],
            )
        )
    methods = (
        "Mood scales were scored as the sum of their items; valence and activation come from the Affect Grid (Russell, "
        "Weiss & Mendelsohn 1989). People with every rating entered mixed ANOVAs (type III sums of squares, "
        "Greenhouse-Geisser correction). Correlations were corrected together by Holm's method."
    )
    return Part(title, findings, details=details, methods=methods)


def person_section(scored: pd.DataFrame) -> Section:
    rows = [{"Scale": scale, **wide.iloc[0].astype(int).rename(POINTS)} for scale, wide in _by_scale(scored).items()]
    return Section("Mood", [Table(pd.DataFrame(rows, dtype=object).fillna(""), "The sum of each scale's ratings.")])


def _by_scale(scored: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """People x points, in the order of time."""
    wide = {
        str(s): rows.pivot(index=["participant", "group"], columns="point", values="score")
        for s, rows in scored.groupby("scale", sort=False)
    }
    return {scale: table[[point for point in POINTS if point in table]] for scale, table in wide.items()}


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
            range(wide.shape[1]), [POINTS[str(point)].replace(" ", "\n", 1) for point in wide], fontsize=7.5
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
