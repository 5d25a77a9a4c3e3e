"""The second paper's analysis of mood: groups over time, and the correlations of its Figure 8."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd
from scipy.linalg import helmert

from ...stimuli.basics import Array
from ...stimuli.questionnaires.design import MOOD_POINTS
from ..inference.anova import mixed_anova
from ..inference.classical import FEWEST, LEVEL, correlation, holm
from ..inference.linear import welch_james
from ..task_analysis import CohortResult

_CORRELATIONS = ["group", "scale", "parameter", "n", "estimate", "lower", "upper", "p"]
# Our name for each column of the paper's mixed ANOVA.
_PAPERS = {
    "F": "F_paper",
    "p": "p_paper",
    "epsilon": "epsilon",
    "p_uncorrected": "p_uncorrected",
    "partial_eta_squared": "partial_eta_squared",
}
_EFFECTS = ["scale", "effect", "n", "F", "df1", "df2", "p", *_PAPERS.values()]


@dataclass(frozen=True, kw_only=True)
class MoodResult:
    """One visit's mood."""

    visit: int
    scores: pd.DataFrame
    effects: pd.DataFrame  # of group, time and both, on each scale
    correlations: pd.DataFrame  # between a change in mood and a parameter
    interrupted: list[str]  # who is left out of both, since a long gap came between their ratings
    task: str  # whose parameters those are; empty if there are none

    @property
    def check(self) -> pd.DataFrame:
        """Each scale's manipulation check: the test of group x time or, failing that, of time or else of group."""
        tested = self.effects.dropna(subset="p")
        effects = set(tested["effect"])
        wanted = next((effect for effect in ("group x time", "time", "group") if effect in effects), "")
        return tested[tested["effect"] == wanted]

    @property
    def clear_correlations(self) -> pd.DataFrame:
        return self.correlations[self.correlations["p_corrected"] < LEVEL]


def analyse_mood(visit: int, scored: pd.DataFrame, task: str, fitted: Sequence[CohortResult]) -> MoodResult:
    """Test one visit's scores over time, and correlate their change with the outcomes of the `fitted` cohorts."""
    interrupted = scored.groupby(["participant", "scale"])["stretch"].transform("nunique") > 1
    effects = []
    correlations = []
    for scale, wide in by_scale(scored[~interrupted]).items():
        complete = wide.dropna()
        if len(complete):
            rows = _effects(complete.to_numpy(), complete.index.get_level_values("group").to_numpy())
            effects += [{"scale": scale, **row} for row in rows]
        if wide.shape[1] > 1:
            change = (wide.iloc[:, -1] - wide.iloc[:, 0]).droplevel("group")
            correlations += [{"scale": scale, **row} for result in fitted for row in _correlations(change, result)]
    related = pd.DataFrame(correlations, columns=_CORRELATIONS).rename(columns={"estimate": "r"})
    return MoodResult(
        visit=visit,
        scores=scored[["participant", "group", "point", "scale", "score"]],
        effects=pd.DataFrame(effects, columns=_EFFECTS),
        correlations=related.assign(p_corrected=holm(related["p"].to_numpy(float))),
        interrupted=list(scored["participant"][interrupted].unique()),
        task=task,
    )


def by_scale(scored: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Each scale's scores as people x points, in the order of time."""
    tables = {}
    for scale, rows in scored.groupby("scale", sort=False):
        wide = rows.pivot(index=["participant", "group"], columns="point", values="score")
        tables[str(scale)] = wide[[point for point in MOOD_POINTS if point in wide]]
    return tables


def _effects(values: Array, groups: Array) -> list[dict[str, object]]:
    """Welch and James's tests, each beside the paper's mixed ANOVA. `values` is people x times."""
    design = pd.get_dummies(groups).to_numpy(float)
    if design.sum(axis=0).min() < FEWEST:
        return []
    count = design.shape[1]
    changes = values @ helmert(values.shape[1]).T
    between_groups = np.eye(count)[:1] - np.eye(count)[1:]
    questions = {
        "group": (values.mean(axis=1, keepdims=True), between_groups),
        "time": (changes, np.full((1, count), 1 / count)),
        "group x time": (changes, between_groups),
    }
    rows = []
    for paper in mixed_anova(values, groups).to_dict("records"):
        outcome, hypothesis = questions[paper["effect"]]
        test = welch_james(outcome, design, hypothesis, groups)
        row = {"effect": paper["effect"], "n": test.n, "df2": test.df, "p": test.p}
        if test.test == "F":
            row |= {"F": test.statistic, "df1": test.df_tested}
        else:
            row |= {"F": test.statistic**2, "df1": 1.0}
        rows.append(row | {ours: paper[theirs] for theirs, ours in _PAPERS.items()})
    return rows


def _correlations(change: pd.Series, result: CohortResult) -> list[dict[str, object]]:
    """Correlate the change in mood with each outcome, within each group."""
    cohort = result.cohort
    changes = change.reindex(cohort.people).to_numpy()
    rows = []
    for group in sorted(set(cohort.groups)):
        members = cohort.groups == group
        label = ", ".join(filter(None, [group, cohort.condition])) or "all"
        for measure in result.with_mood:
            related = correlation(changes[members], measure.values[members])
            rows.append({"group": label, "parameter": measure.symbol} | asdict(related))
    return rows
