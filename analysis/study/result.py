"""What a fit gives: tables, outcomes as records, and cautions as codes. Every report is made from this alone."""

from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType

import pandas as pd

from ..cautions import Caution
from ..inference.claims import Finding, Measure
from ..inference.people import OCCASION, changes_within_people, has_levels
from ..inference.questions import ORDER
from ..loading.dataset import Dataset
from ..loading.verdicts import Verdicts
from ..model import Model
from ..plan import AnalysisPlan, Outcome
from ..questionnaires.mood import MoodResult
from ..task import TaskDefinition
from ..task_analysis import CohortResult


@dataclass(frozen=True)
class Disagreement:
    """A question to which the paper's estimate and ours give different answers."""

    paper: Finding
    ours: Finding

    @property
    def only_in_certainty(self) -> bool:
        """Whether the paper's estimate shows an effect, and ours is within a third of it."""
        paper = self.paper.result.estimate
        return self.paper.significant and abs(paper - self.ours.result.estimate) < abs(paper) / 3


@dataclass(frozen=True, kw_only=True)
class TaskResult:
    """One task's fits, and its answers to the study's questions."""

    task: TaskDefinition
    cohorts: tuple[CohortResult, ...]  # by session, with that of the primary outcome first
    session: str  # of the primary outcome
    names_its_session: bool  # False where the planned session is the only one
    measure: Measure  # the primary outcome
    planned: Outcome  # the planned outcome, which the trials may be unable to give
    models: Mapping[str, Model]  # ours and the user's, as they were declared
    estimates: pd.DataFrame  # of that outcome: a row for each person, visit and condition, with covariates
    covariates: tuple[str, ...]
    findings: tuple[Finding, ...]
    main: Finding  # the one of them that answers the main question
    set_aside: tuple[CohortResult, ...]  # of the unusable sessions, if they were left out
    other_ways: Mapping[str, tuple[Finding, ...]]  # the findings in each other sample, as `Samples` names them
    exploratory: Mapping[str, tuple[Finding, ...]]  # every contrast on every outcome, by session
    further: tuple[Finding, ...]  # those of them that are told beside the primary ones
    disagreements: tuple[Disagreement, ...]
    means: pd.DataFrame  # of each group, visit and condition
    tested: pd.DataFrame  # the main question's people and values, as `tested_values` gives them
    tested_means: pd.DataFrame
    reliability: pd.DataFrame
    left_out: tuple[Caution, ...]  # who is missing from a test, and why
    cautions: tuple[Caution, ...]

    @property
    def as_planned(self) -> bool:
        return self.planned == (self.measure.model, self.measure.parameter)

    @property
    def further_models(self) -> dict[str, Model]:
        """The models that were fitted beyond the usual ones, as this design had them."""
        return dict(self.cohorts[0].further_models)

    @property
    def columns_read(self) -> list[str]:
        """The columns that the further models read by name."""
        histories = [result.cohort.history for result in self.cohorts]
        return sorted({name for history in histories if history for name in history.columns_read})

    @property
    def primary_cohorts(self) -> list[CohortResult]:
        return [result for result in self.cohorts if result.cohort.session == self.session]

    @property
    def leading(self) -> list[Finding]:
        """The first finding of each question: the omnibus test, if there is one."""
        return first_of_each_question(self.findings)

    @property
    def headlines(self) -> list[Finding]:
        """The leading findings and any significant pair. Differences, the likelier question, precede the mean."""
        leading = {id(finding) for finding in self.leading}
        told = [finding for finding in self.findings if id(finding) in leading or finding.significant]
        return sorted(told, key=lambda finding: finding.question.contrast == "mean")

    def differences_in(self, outcome: str) -> list[Finding]:
        """What is claimed about another outcome, on the study's own questions apart from the mean."""
        asked = {finding.question.contrast for finding in self.findings} - {"mean"}
        theirs = tuple(finding for finding in self.exploratory[self.session] if finding.measure.name == outcome)
        return [one for one in first_of_each_question(theirs) if one.claimed and one.question.contrast in asked]

    def claims_differ(self, sample: str) -> bool:
        """Whether the claims would differ in the named sample of `other_ways`."""
        return _claims(self.other_ways[sample]) != _claims(self.findings)

    def leading_in(self, sample: str) -> list[Finding]:
        """The first finding of each question, in the named sample of `other_ways`."""
        return first_of_each_question(self.other_ways[sample])

    @property
    def people_in_a_test(self) -> set[str]:
        """Everyone in a test of the primary outcome or, if no test could be made, everyone with an estimate."""
        tested = {name for finding in self.findings for name in finding.comparison.people}
        return tested or set(self.estimates["participant"])

    @property
    def people_tested(self) -> int:
        return max(finding.result.n for finding in self.leading) or self.estimates["participant"].nunique()

    @property
    def allowed_for(self) -> list[str]:
        """The names of the terms that at least one test adjusts for."""
        return list(dict.fromkeys(name for finding in self.findings for name in finding.comparison.allowed_for))

    @property
    def averaged(self) -> list[str]:
        """The factors that every test averages over."""
        return [name for name in OCCASION if all(name in finding.comparison.averaged for finding in self.findings)]

    @property
    def crossover(self) -> bool:
        return ORDER in self.allowed_for

    @property
    def is_slope(self) -> bool:
        """Whether the contrast is a score, and not a factor with levels."""
        between = self.main.question.between
        return bool(between) and not has_levels(self.estimates, between)

    @property
    def score_changes(self) -> bool:
        """Whether the contrast is a score that changes between visits."""
        question = self.main.question
        return question.of_a_covariate and changes_within_people(self.estimates, question.between)

    def levels(self, factor: str) -> list[object]:
        """The visits or the conditions that were fitted."""
        return sorted(set(self.estimates[factor]))


@dataclass(frozen=True, kw_only=True)
class StudyResult:
    """Everything that one fit found."""

    dataset: Dataset  # what was read
    plan: AnalysisPlan
    verdicts: Verdicts
    tasks: tuple[TaskResult, ...] = ()  # none in a blind study
    mood: tuple[MoodResult, ...] = ()  # for each visit
    people: tuple[str, ...]  # everyone who has a page, in the order of their IDs
    every_table: dict[str, pd.DataFrame]  # by file name, without ".csv"
    cautions: tuple[Caution, ...] = ()  # about the data as a whole, which the researcher should act on
    remarks: tuple[Caution, ...]  # cautions that a report only records
    changes_of_plan: tuple[Caution, ...]

    @property
    def tables(self) -> Mapping[str, pd.DataFrame]:
        """A read-only view of `every_table`."""
        return MappingProxyType(self.every_table)

    @property
    def blind(self) -> bool:
        return not self.tasks

    def sessions(self, task: str, grade: str = "") -> Verdicts:
        """A task's verdicts, or those of one grade."""
        return {one: found for one, found in self.verdicts.items() if one.task == task and grade in ("", found.grade)}

    @property
    def people_analysed(self) -> int:
        """How many are in a primary test of any task."""
        return len({name for task in self.tasks for name in task.people_in_a_test})


def first_of_each_question(findings: tuple[Finding, ...]) -> list[Finding]:
    """The omnibus test of each contrast, or its only one."""
    first: dict[str, Finding] = {}
    for finding in findings:
        first.setdefault(finding.question.contrast, finding)
    return list(first.values())


def _claims(findings: tuple[Finding, ...]) -> set[tuple[str, str, str, bool]]:
    """The decided findings' conclusions and directions, in a form that can be compared between samples."""
    decided = [finding for finding in findings if finding.conclusion != "undecided"]
    return {
        (one.question.contrast, one.comparison.label, one.conclusion, not one.ruled_out and one.result.statistic > 0)
        for one in decided
    }
