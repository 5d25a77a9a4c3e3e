"""A study's questions, put to one task's outcomes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ...stimuli.errors import UserError, did_you_mean
from ..cautions import Caution
from ..inference.claims import VALUE, Finding, Measure, decide_claim
from ..inference.classical import t_test
from ..inference.contrasts import tested_values
from ..inference.people import OCCASION, changes_within_people, has_levels
from ..inference.questions import BASELINE, CONTRASTS, ORDER, Question
from ..loading.covariates import KEY
from ..plan import AnalysisPlan
from ..rendering.templates import worded
from ..task import Cohort
from ..task_analysis import CohortResult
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


def check_names(plan: AnalysisPlan, covariates: pd.DataFrame, unknown_ids: Sequence[Caution] = ()) -> None:
    """Refuse a plan that names a covariate which nobody has. The cause may be IDs that match nobody's."""
    causes = "".join(f"\n{worded(caution)}" for caution in unknown_ids)
    known = [str(name) for name in covariates.columns.drop(KEY)]
    question = plan.main_question(())
    if question.contrast not in (*CONTRASTS, *known):
        raise UserError(
            f"The contrast '{plan.primary.contrast}' is neither one of ours nor a covariate that anyone has. "
            f"{did_you_mean(question.contrast, [*CONTRASTS, *known])}{causes}"
        )
    for name in question.adjust:
        if name not in (BASELINE, *known):
            likely = did_you_mean(name, [*known, BASELINE])
            raise UserError(f"Nobody has a covariate '{name}' to adjust for. {likely}{causes}")


@dataclass(frozen=True)
class Contrasts:
    """The cohorts of one session over all visits and conditions, and what the plan asks of them."""

    task: str
    results: Sequence[CohortResult]
    plan: AnalysisPlan
    covariates: pd.DataFrame

    @cached_property
    def _measures(self) -> list[list[Measure]]:
        """Each outcome that all the cohorts have, with its measure in each. Any that nobody has is dropped."""
        by_cohort = [{measure.name: measure for measure in result.measures} for result in self.results]
        first = [next(iter(measures.values())) for measures in by_cohort]
        if len({(measure.name, measure.doubt, *measure.columns) for measure in first}) > 1:
            raise UserError(
                "The visits or conditions followed different protocols, so they must be fitted apart. Pick one with "
                "--where."
            )
        shared = [name for name in by_cohort[0] if all(name in measures for measures in by_cohort)]
        outcomes = [[measures[name] for measures in by_cohort] for name in shared]
        return [alike for alike in outcomes if any(np.isfinite(one.values).any() for one in alike)] or outcomes[:1]

    @property
    def measure(self) -> Measure:
        """The leading outcome."""
        return _common_measure(self._measures[0])

    def _estimates_of(self, measures: Sequence[Measure]) -> pd.DataFrame:
        return table_of_estimates([result.cohort for result in self.results], measures, self.covariates)

    @cached_property
    def estimates(self) -> pd.DataFrame:
        """The leading outcome's estimates, with a row for each person of each cohort."""
        return self._estimates_of(self._measures[0])

    @cached_property
    def possible(self) -> list[str]:
        """The contrasts that these estimates can have."""
        estimates = self.estimates
        factors = {"mean"}
        for name in ("group", *OCCASION):
            if estimates[name][estimates[name] != ""].nunique() > 1:
                factors.add(name)
        if "condition" in factors and not changes_within_people(estimates, "condition"):
            return [contrast for contrast in CONTRASTS if contrast in factors]
        return [contrast for contrast in CONTRASTS if set(contrast.split(":")) <= factors]

    @cached_property
    def questions(self) -> list[Question]:
        """The planned questions. All get the smallest effect of interest, but only the main one a direction."""
        main = self.main_question
        asked = self.plan.questions(self.possible)
        return [main if one.contrast == main.contrast else replace(one, smallest=main.smallest) for one in asked]

    @cached_property
    def main_question(self) -> Question:
        """The main question. Its direction and smallest effect apply only to the outcome that was planned."""
        as_planned = self.plan.outcome(self.task) == (self.measure.model, self.measure.parameter)
        return self.plan.main_question(self.possible, self.task if as_planned else "")

    def _answers(self, estimates: pd.DataFrame, measure: Measure, questions: Sequence[Question]) -> tuple[Finding, ...]:
        return tuple(finding for question in questions for finding in decide_claim(estimates, measure, question))

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        return self._answers(self.estimates, self.measure, self.questions)

    @cached_property
    def main(self) -> Finding:
        """The answer to the main question: its omnibus test, if it has one."""
        return next(one for one in self.findings if one.question.contrast == self.main_question.contrast)

    def findings_in(self, cohorts: Sequence[Cohort], measures: Sequence[Measure]) -> tuple[Finding, ...]:
        """The answers to the same questions in other cohorts, each with its measure."""
        estimates = table_of_estimates(cohorts, measures, self.covariates)
        return self._answers(estimates, _common_measure(measures), self.questions)

    @cached_property
    def exploratory(self) -> tuple[Finding, ...]:
        """Every contrast that the design has, on every outcome that all its cohorts have."""
        contrasts = dict.fromkeys([*(question.contrast for question in self.questions), *self.possible])
        findings = []
        for alike in self._measures:
            smallest = self.main_question.smallest if alike is self._measures[0] else 0
            questions = [replace(self.plan.question(contrast), smallest=smallest) for contrast in contrasts]
            findings += self._answers(self._estimates_of(alike), _common_measure(alike), questions)
        return tuple(findings)

    def further(self) -> tuple[Finding, ...]:
        """Exploratory findings to report too: a crossover's period effect or, with no contrast set, visit effects."""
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

    def means(self) -> pd.DataFrame:
        """The plain mean of each group, visit and condition.

        Where the contrast is a covariate with levels, such as a site, those stand in the place of the groups.
        """
        estimates = self.estimates
        question = self.main_question
        if question.of_a_covariate and has_levels(estimates, question.between):
            estimates = estimates.assign(group=f"{question.between} " + estimates[question.between])
        return self._means_by(estimates, ["group", *OCCASION], VALUE)

    @cached_property
    def tested(self) -> pd.DataFrame:
        """The people of the main question's first test, with their values as that test saw them."""
        # Where there was no test, nothing is allowed for.
        question = self.main.question if np.isfinite(self.main.result.p) else Question(self.main.question.contrast)
        theirs = self.estimates[self.estimates["participant"].isin(self.main.comparison.people)]
        return tested_values(theirs, VALUE, question, self.main.comparison.unshared)

    def tested_means(self) -> pd.DataFrame:
        """The means of the `tested` values, whose difference is the test's estimate."""
        return self._means_by(self.tested, ["between", "within"], "value")

    def _means_by(self, table: pd.DataFrame, factors: list[str], column: str) -> pd.DataFrame:
        rows = []
        for levels, members in table.groupby(factors):
            values = members.groupby("participant")[column].mean()
            mean = t_test(values.to_numpy())
            rows.append((self.measure.name, *levels, mean.n, mean.estimate, values.std(), mean.lower, mean.upper))
        return pd.DataFrame(rows, columns=["outcome", *factors, "n", "mean", "sd", "lower", "upper"])

    def disagreements(self) -> tuple[Disagreement, ...]:
        """Where the paper's estimate and ours give different answers."""
        both = [comparison for result in self.results if (comparison := result.paper_comparison)]
        if len(both) < len(self.results) or self.measure.parameter != both[0].ours.parameter:
            return ()
        papers = [comparison.paper for comparison in both]
        ours = [comparison.ours for comparison in both]
        disagreements = []
        for question in self.questions:
            answers = [decide_claim(self._estimates_of(one), _common_measure(one), question) for one in (papers, ours)]
            disagreements += [Disagreement(*pair) for pair in zip(*answers, strict=False) if _disagree(*pair)]
        return tuple(disagreements)


def _common_measure(alike: Sequence[Measure]) -> Measure:
    """One measure to stand for an outcome in several cohorts. If meanings differ, the parameter's name is used."""
    if len({measure.meaning for measure in alike}) > 1:
        return replace(alike[0], meaning=alike[0].parameter)
    return alike[0]


def _disagree(paper: Finding, ours: Finding) -> bool:
    if paper.comparison.omnibus or ours.confounded or not np.isfinite(paper.result.p + ours.result.p):
        return False
    opposite = paper.result.statistic * ours.result.statistic < 0
    return paper.significant != ours.significant or (ours.significant and opposite)
