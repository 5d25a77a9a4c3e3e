"""A study's questions, put to one task's outcomes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ...stimuli.errors import UserError, did_you_mean
from ...stimuli.study import Primary
from ..formats.rows import plain_name
from ..inference.claims import Finding, Measure, decide_claim
from ..inference.classical import LEVEL, t_test
from ..inference.contrasts import compare
from ..inference.questions import BASELINE, CONTRASTS, Question
from ..inference.wide import OCCASION
from ..task import Cohort, PaperComparison, Results
from .covariates import KEY


def stacked(
    cohorts: Sequence[Cohort], measures: Sequence[Measure], covariates: pd.DataFrame | None = None
) -> pd.DataFrame:
    """The contrast step's data: one measure of each cohort, with what is known of each person."""
    frames = [
        pd.DataFrame(
            {
                "participant": cohort.people,
                "visit": cohort.visit,
                "condition": cohort.condition,
                "flagged": cohort.flagged,
            }
            | {column: cohort.labels(column) for column in ("group", *measure.balance)}
            | measure.columns
        )
        for cohort, measure in zip(cohorts, measures, strict=True)
    ]
    data = pd.concat(frames, ignore_index=True)
    return data if covariates is None else data.merge(covariates, how="left", on=KEY)


def question(contrast: str, adjust: Sequence[str], randomised: bool) -> Question:
    """Where groups were randomised, a later visit is compared given the first, not as a change from it."""
    contrast = ":".join(sorted(map(plain_name, contrast.split(":")), key=lambda part: part != "group"))
    baseline = [BASELINE] if randomised and contrast == "group:visit" else []
    return Question(contrast, tuple(dict.fromkeys([*map(plain_name, adjust), *baseline])))


def check_names(primary: Primary, covariates: pd.DataFrame) -> None:
    known = [str(name) for name in covariates.columns.drop(KEY)]
    asked = question(primary.contrast or "mean", primary.adjust, randomised=False)
    if asked.contrast not in (*CONTRASTS, *known):
        raise UserError(
            f"The contrast '{primary.contrast}' is neither one of ours nor a covariate that anyone has. "
            f"{did_you_mean(asked.contrast, [*CONTRASTS, *known])}"
        )
    for name in asked.adjust:
        if name not in (BASELINE, *known):
            raise UserError(f"Nobody has a covariate '{name}' to adjust for. {did_you_mean(name, [*known, BASELINE])}")


def possible(data: pd.DataFrame) -> list[str]:
    """The contrasts that these data can have."""
    varies = {name: data[name][data[name] != ""].nunique() > 1 for name in ("group", "visit", "condition")}
    if varies["condition"] and data.groupby("participant")["condition"].nunique().max() == 1:
        return [name for name in ("mean", "group", "visit", "condition") if varies.get(name, True)]
    return [name for name in CONTRASTS if all(varies.get(part, True) for part in name.split(":"))]


@dataclass(frozen=True)
class Contrasts:
    """The cohorts of one session over all visits and conditions, and what is asked of them."""

    results: Sequence[Results]
    primary: Primary
    covariates: pd.DataFrame
    randomised: bool

    @property
    def measure(self) -> Measure:
        return self.results[0].measures[0]

    def data_of(self, measures: Sequence[Measure]) -> pd.DataFrame:
        return stacked([one.cohort for one in self.results], measures, self.covariates)

    @cached_property
    def data(self) -> pd.DataFrame:
        measures = [one.measures[0] for one in self.results]
        if len({(measure.name, len(measure.guards), measure.null_range is None) for measure in measures}) > 1:
            raise UserError("The visits or conditions followed different protocols. Fit them apart, with --where.")
        return self.data_of(measures)

    def asking(self, contrast: str) -> Question:
        return question(contrast, self.primary.adjust, self.randomised)

    @cached_property
    def questions(self) -> list[Question]:
        usual = [name for name in possible(self.data) if name in ("mean", "group", "condition")]
        return [self.asking(name) for name in ([self.primary.contrast] if self.primary.contrast else usual)]

    @cached_property
    def findings(self) -> list[Finding]:
        return [finding for asked in self.questions for finding in decide_claim(self.data, self.measure, asked)]

    @cached_property
    def without_flagged(self) -> list[Finding]:
        """Nothing if nobody is flagged, or everyone is."""
        flagged = self.data.groupby("participant")["flagged"].transform("any")
        if flagged.all() or not flagged.any():
            return []
        return [
            finding for asked in self.questions for finding in decide_claim(self.data[~flagged], self.measure, asked)
        ]

    @cached_property
    def exploratory(self) -> list[Finding]:
        """Every contrast that the design has, on every outcome that all its cohorts have."""
        contrasts = dict.fromkeys([*(asked.contrast for asked in self.questions), *possible(self.data)])
        found = []
        for measure in self.results[0].measures:
            alike = [other for one in self.results for other in one.measures if other.name == measure.name]
            if len(alike) == len(self.results):
                data = self.data_of(alike)
                found += [finding for name in contrasts for finding in decide_claim(data, measure, self.asking(name))]
        return found

    @property
    def not_compared(self) -> list[str]:
        compared = {name for asked in self.questions for name in (asked.between, asked.within)}
        return [name for name in OCCASION if self.data[name].nunique() > 1 and name not in compared]

    @cached_property
    def means(self) -> pd.DataFrame:
        return self.means_over([])

    def means_over(self, averaged: Sequence[str]) -> pd.DataFrame:
        """Where the contrast is a covariate with levels, such as a site, those stand in the place of the groups."""
        rows, data, factor = [], self.data, self.questions[-1].between
        if self.questions[-1].of_a_covariate and factor in data and not pd.api.types.is_numeric_dtype(data[factor]):
            data = data.assign(group=f"{factor} " + data[factor])
        data = data.assign(**dict.fromkeys(averaged, "all"))
        for (group, visit, condition), some in data.groupby(["group", *OCCASION]):
            values = some.groupby("participant")[" value"].mean()
            found = t_test(values.to_numpy())
            labels = {"outcome": self.measure.name, "group": group, "visit": visit, "condition": condition}
            spread = {"sd": values.std(), "lower": found.lower, "upper": found.upper}
            rows.append(labels | {"n": found.n, "mean": found.estimate} | spread)
        return pd.DataFrame(rows)

    @property
    def leading(self) -> list[Finding]:
        """The first for each question: the omnibus test, if there is one."""
        return [next(one for one in self.findings if one.question.contrast == q.contrast) for q in self.questions]

    def lacking(self, finding: Finding) -> dict[str, list[str]]:
        """Who is left out of this test, by the first thing that they lack."""
        data, asked = self.data, finding.question
        lacks = {"an estimate": data[" value"].isna()}
        for name in (name for name in (asked.between, *asked.adjust) if name in data):
            lacks[f"a value of {name}"] = data[name].isna() | (data[name] == "")
        if asked.within:
            lacks[f"a {asked.within}"] = (
                data.groupby("participant")[asked.within].transform("nunique") < data[asked.within].nunique()
            )
        lacks[f"anyone else with their {asked.between}"] = pd.Series(True, data.index)
        left, found = set(data["participant"]) - finding.comparison.people, {}
        for what, rows in lacks.items():
            if who := sorted(left.intersection(data["participant"][rows])):
                found[what] = who
                left -= set(who)
        return found

    def partly_used(self, finding: Finding) -> list[str]:
        """Who is in this test, but without a visit or condition at which a value is missing."""
        needed = [name for name in (" value", finding.question.between) if name in self.data]
        return sorted(
            finding.comparison.people.intersection(self.data["participant"][self.data[needed].isna().any(axis=1)])
        )

    def disagreements(self) -> list[tuple[Finding, Finding, str]]:
        """Where the paper's estimate and ours give different answers: both findings, and the largest cause."""
        disputes = [paper_comparison for one in self.results if (paper_comparison := one.paper_comparison)]
        if len(disputes) < len(self.results) or self.measure.meaning != disputes[0].ours.meaning:
            return []
        found = []
        papers, ours = (self.data_of([getattr(one, side) for one in disputes]) for side in ("paper", "ours"))
        for asked in self.questions:
            both = zip(
                decide_claim(papers, disputes[0].paper, asked),
                decide_claim(ours, disputes[0].ours, asked),
                strict=False,
            )
            for index, (paper, own) in enumerate(both):
                opposite = paper.result.statistic * own.result.statistic < 0
                differ = (paper.p_corrected < LEVEL) != own.claimed or (own.claimed and opposite)
                if differ and not paper.comparison.omnibus and np.isfinite(paper.result.p + own.result.p):
                    gap = paper.result.estimate - own.result.estimate
                    found.append((paper, own, _largest_cause(disputes, ours, asked, index, gap)))
        return found


def _largest_cause(
    disputes: Sequence[PaperComparison], data: pd.DataFrame, asked: Question, index: int, gap: float
) -> str:
    causes = {cause: np.concatenate([one.causes[cause] for one in disputes]) for cause in disputes[0].causes}
    if not causes:
        return ""
    results = compare(data.assign(**causes), [" value", *causes], asked, [0] * (len(causes) + 1))[index].results
    return list(causes)[int(np.argmax([np.sign(gap) * result.estimate for result in results[1:]]))]
