"""A study's questions, put to one task's outcomes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ...stimuli.errors import UserError, did_you_mean
from ..inference.claims import VALUE, Finding, Measure, decide_claim
from ..inference.classical import LEVEL, t_test
from ..inference.contrasts import compare
from ..inference.people import OCCASION, changes_within_people, has_levels
from ..inference.questions import BASELINE, CONTRASTS, ORDER, Question
from ..plan import AnalysisPlan
from ..task import Cohort, CohortResult, PaperComparison
from .covariates import KEY
from .result import Disagreement, first_of_each_question


def table_of_estimates(
    cohorts: Sequence[Cohort], measures: Sequence[Measure], covariates: pd.DataFrame | None = None
) -> pd.DataFrame:
    """A row for each person of each cohort: their value of that cohort's measure, and what is known of them."""
    frames = []
    for cohort, measure in zip(cohorts, measures, strict=True):
        place = {"participant": cohort.people, "visit": cohort.visit, "condition": cohort.condition}
        labels = {column: cohort.labels(column) for column in ("group", *measure.balance)}
        frames.append(pd.DataFrame(place | {"flagged": cohort.flagged} | labels | measure.columns))
    estimates = pd.concat(frames, ignore_index=True)
    if covariates is None:
        return estimates
    return estimates.merge(covariates, how="left", on=KEY)


def check_names(plan: AnalysisPlan, covariates: pd.DataFrame) -> None:
    """Refuse a plan that names a covariate which nobody has."""
    known = [str(name) for name in covariates.columns.drop(KEY)]
    question = plan.main_question(())
    if question.contrast not in (*CONTRASTS, *known):
        raise UserError(
            f"The contrast '{plan.primary.contrast}' is neither one of ours nor a covariate that anyone has. "
            f"{did_you_mean(question.contrast, [*CONTRASTS, *known])}"
        )
    for name in question.adjust:
        if name not in (BASELINE, *known):
            raise UserError(f"Nobody has a covariate '{name}' to adjust for. {did_you_mean(name, [*known, BASELINE])}")


def possible_contrasts(estimates: pd.DataFrame) -> list[str]:
    """The contrasts that these estimates can have."""
    factors = {"mean"}
    for name in ("group", *OCCASION):
        if estimates[name][estimates[name] != ""].nunique() > 1:
            factors.add(name)
    if "condition" in factors and not changes_within_people(estimates, "condition"):
        return [contrast for contrast in CONTRASTS if contrast in factors]
    return [contrast for contrast in CONTRASTS if set(contrast.split(":")) <= factors]


@dataclass(frozen=True)
class Contrasts:
    """The cohorts of one session over all visits and conditions, and what the plan asks of them."""

    results: Sequence[CohortResult]
    plan: AnalysisPlan
    covariates: pd.DataFrame

    @cached_property
    def _measures(self) -> list[list[Measure]]:
        return [result.measures for result in self.results]

    @property
    def measure(self) -> Measure:
        """The leading outcome."""
        return self._measures[0][0]

    def _estimates_of(self, measures: Sequence[Measure]) -> pd.DataFrame:
        return table_of_estimates([result.cohort for result in self.results], measures, self.covariates)

    @cached_property
    def estimates(self) -> pd.DataFrame:
        """Of the leading outcome."""
        leading = [measures[0] for measures in self._measures]
        if len({(measure.name, len(measure.guards), measure.null_range is None) for measure in leading}) > 1:
            raise UserError("The visits or conditions followed different protocols. Fit them apart, with --where.")
        return self._estimates_of(leading)

    @cached_property
    def possible(self) -> list[str]:
        return possible_contrasts(self.estimates)

    @cached_property
    def questions(self) -> list[Question]:
        return self.plan.questions(self.possible)

    def _answers(self, estimates: pd.DataFrame, measure: Measure, questions: Sequence[Question]) -> tuple[Finding, ...]:
        return tuple(finding for question in questions for finding in decide_claim(estimates, measure, question))

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        return self._answers(self.estimates, self.measure, self.questions)

    def without_flagged(self) -> tuple[Finding, ...]:
        """The same findings without anyone who is flagged on any occasion. None if nobody is, or everyone."""
        flagged = self.estimates.groupby("participant")["flagged"].transform("any")
        if flagged.all() or not flagged.any():
            return ()
        return self._answers(self.estimates[~flagged], self.measure, self.questions)

    @cached_property
    def exploratory(self) -> tuple[Finding, ...]:
        """Every contrast that the design has, on every outcome that all its cohorts have."""
        contrasts = dict.fromkeys([*(question.contrast for question in self.questions), *self.possible])
        questions = [self.plan.question(contrast) for contrast in contrasts]
        findings = []
        for measure in self._measures[0]:
            alike = [other for measures in self._measures for other in measures if other.name == measure.name]
            if len(alike) == len(self.results):
                findings += self._answers(self._estimates_of(alike), measure, questions)
        return tuple(findings)

    def further(self) -> tuple[Finding, ...]:
        """A crossover's period effect, or changes over visits where the study has not said what it asks."""
        if any(ORDER in finding.comparison.allowed_for for finding in self.findings):
            wanted = {"visit"}
        elif not self.plan.primary.contrast:
            wanted = {"visit", "group:visit"}
        else:
            return ()
        wanted -= {question.contrast for question in self.questions}
        if not wanted.intersection(self.possible):
            return ()
        return tuple(one for one in first_of_each_question(self.exploratory) if one.question.contrast in wanted)

    def means(self, averaged: Sequence[str] = ()) -> pd.DataFrame:
        """The plain mean of each group, visit and condition, except for the factors that are `averaged` over.

        Where the contrast is a covariate with levels, such as a site, those stand in the place of the groups.
        """
        estimates = self.estimates.assign(**dict.fromkeys(averaged, "all"))
        question = self.plan.main_question(self.possible)
        if question.of_a_covariate and has_levels(estimates, question.between):
            estimates = estimates.assign(group=f"{question.between} " + estimates[question.between])
        rows = []
        for (group, visit, condition), members in estimates.groupby(["group", *OCCASION]):
            values = members.groupby("participant")[VALUE].mean()
            mean = t_test(values.to_numpy())
            labels = {"outcome": self.measure.name, "group": group, "visit": visit, "condition": condition}
            rows.append(
                labels
                | {"n": mean.n, "mean": mean.estimate, "sd": values.std(), "lower": mean.lower, "upper": mean.upper}
            )
        return pd.DataFrame(rows)

    def pooled_means(self) -> pd.DataFrame:
        """The means over any visits or conditions that no question compares."""
        compared = {factor for question in self.questions for factor in (question.between, question.within)}
        averaged = [name for name in OCCASION if self.estimates[name].nunique() > 1 and name not in compared]
        return self.means(averaged) if averaged else pd.DataFrame()

    def disagreements(self) -> tuple[Disagreement, ...]:
        """Where the paper's estimate and ours give different answers."""
        both = [comparison for result in self.results if (comparison := result.paper_comparison)]
        if len(both) < len(self.results) or self.measure.meaning != both[0].ours.meaning:
            return ()
        papers = self._estimates_of([comparison.paper for comparison in both])
        ours = self._estimates_of([comparison.ours for comparison in both])
        disagreements = []
        for question in self.questions:
            theirs = decide_claim(papers, both[0].paper, question)
            for index, (paper, own) in enumerate(zip(theirs, decide_claim(ours, both[0].ours, question), strict=False)):
                if _disagree(paper, own):
                    gap = paper.result.estimate - own.result.estimate
                    disagreements.append(Disagreement(paper, own, _largest_cause(both, ours, question, index, gap)))
        return tuple(disagreements)


def _disagree(paper: Finding, ours: Finding) -> bool:
    if paper.comparison.omnibus or not np.isfinite(paper.result.p + ours.result.p):
        return False
    opposite = paper.result.statistic * ours.result.statistic < 0
    return (paper.p_corrected < LEVEL) != ours.claimed or (ours.claimed and opposite)


def _largest_cause(
    both: Sequence[PaperComparison], estimates: pd.DataFrame, question: Question, index: int, gap: float
) -> str:
    """Each cause is put to the same contrast, to see which moves the paper's estimate furthest the way of the gap."""
    causes = {cause: np.concatenate([comparison.causes[cause] for comparison in both]) for cause in both[0].causes}
    if not causes:
        return ""
    columns = [VALUE, *causes]
    results = compare(estimates.assign(**causes), columns, question, [0] * len(columns))[index].results
    return list(causes)[int(np.argmax([np.sign(gap) * result.estimate for result in results[1:]]))]
