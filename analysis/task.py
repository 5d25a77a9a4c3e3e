"""What a task brings to the analysis. Shared code works through these classes, and never asks which task it has.

A task has a `TaskDefinition`, which loads quickly. That leads to its `TaskAnalysis` (task_analysis.py) and its
`TaskSimulation` (simulation.py), which need scipy and matplotlib. Its words stand in its own templates/ folder.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np
import pandas as pd

from ..stimuli.basics import Array
from ..stimuli.quality import QualityRules
from ..stimuli.study import Materials, Study
from ..stimuli.tasks import Task
from .cautions import Caution
from .formats.columns import HOW, Column, Columns, names, times_of
from .formats.options import Options
from .formats.tables import Table
from .history import TrialHistory
from .model import Model
from .quality import Inspection, Trials, Verdict
from .store.records import RunRecord

if TYPE_CHECKING:
    from .simulation import TaskSimulation
    from .task_analysis import TaskAnalysis

USED = "study.used"  # the code for a row that counts in full


@dataclass(frozen=True, kw_only=True)
class Cohort:
    """People who are fitted side by side: one visit, condition and session."""

    rows: pd.DataFrame  # the trials that count, by person
    people: list[str]  # those who have such a trial, in the order of every array
    quality: pd.DataFrame  # everyone's group and counts of trials, by ID
    verdicts: Mapping[str, Verdict] = field(default_factory=dict)  # by ID; none in a simulation
    session: str = ""  # empty in a task that fits only one
    people_in_study: int | None = None  # in all the task's cohorts; None in a simulation, which always has enough
    history: TrialHistory | None = None  # of their whole visit

    @cached_property
    def visit(self) -> int:
        return int(self.rows["visit"].iloc[0])

    @cached_property
    def condition(self) -> str:
        return str(self.rows["condition"].iloc[0])

    @cached_property
    def counts(self) -> dict[Any, dict[Any, Any]]:
        """Each person's row of `quality`."""
        return self.quality.to_dict("index")

    def labels(self, column: str) -> Array:
        """A column of `quality`, for the people who are fitted."""
        return self.quality[column].to_numpy()[self._in_quality]

    @cached_property
    def _in_quality(self) -> Array:
        return self.quality.index.get_indexer(pd.Index(self.people))

    @property
    def groups(self) -> Array:
        return self.labels("group")

    @property
    def flagged(self) -> Array:
        """A mask of the people whose session is doubtful or unusable."""
        return np.array([name in self.verdicts and self.verdicts[name].grade != "usable" for name in self.people])

    @property
    def trial_labels(self) -> pd.DataFrame:
        """The columns that identify each of the `rows`. Trials without numbers also get their row in the file."""
        labels = self.rows[["participant", *(["block"] if (self.rows["block"] != "").any() else [])]]
        if self.rows["trial"].isna().any():
            labels = labels.join(self.rows.filter(["row"]))
        return labels.assign(trial=self.rows["trial"].fillna(labels.groupby("participant").cumcount() + 1))

    def named(self, who: Array) -> list[str]:
        """The IDs of the people whom this mask marks."""
        return [self.people[index] for index in np.flatnonzero(who)]

    def on_implausible(self, model: Model, outside: Mapping[str, Array]) -> list[Caution]:
        """A caution that names the people whom `outside` marks as having implausible estimates, if there are any."""
        people = {name: self.named(who) for name, who in outside.items() if who.any()}
        limits = {name: model.outcomes[name].plausible for name in people}
        return [Caution("study.degenerate", model=model.name, people=people, limits=limits)] if people else []


OwnCohort = TypeVar("OwnCohort", bound=Cohort)


@dataclass(frozen=True)
class SortedTrials(Generic[OwnCohort]):
    """What became of each row of some trials, and the cohorts that the usable ones make."""

    reasons: pd.Series  # for each row, the code of a caution
    cohorts: Sequence[OwnCohort]


class TaskDefinition(ABC):
    """A task's data: its columns, its schedule, and which of its trials count."""

    name: Task
    title: str
    source: str  # the paper, for an export
    columns: Columns
    usual_models: Collection[str]  # the names of those that every fit has
    vital: tuple[str, ...] = ()  # columns that may be absent, but whose absence changes the analysis
    item: str = ""  # a column that tells a person's trials apart where they are not numbered
    person_columns: Columns = ()  # of the task's own counterbalancing, which run records hold
    derived_columns: Columns = ()  # which an export adds
    timing_columns: tuple[str, ...] = ()
    used_reasons: tuple[str, ...] = (USED,)  # the codes of rows that count in any fit

    @staticmethod
    @abstractmethod
    def check(table: Table, trials: pd.DataFrame, options: Options) -> None:
        """Refuse invalid values that the columns' types allow, and fill in the derived cells of `trials`."""

    @staticmethod
    def check_unexplained(trials: pd.DataFrame, unexplained: pd.DataFrame) -> None:
        """Refuse an unknown column in another program's file if the answers show that it must not be ignored."""
        return

    @abstractmethod
    def schedule(self, run: RunRecord) -> Sequence[Any]:
        """The run's trials in their order. Each has a `session` and a `number`."""

    @staticmethod
    @abstractmethod
    def trials_for_quality_check(rows: pd.DataFrame) -> pd.DataFrame:
        """Select the trials of one visit by which sessions are graded, in their order and with `participant`."""

    @staticmethod
    @abstractmethod
    def inspect(trials: Trials, rules: QualityRules) -> Inspection:
        """Look for signs of poor quality in one person's rows of `trials_for_quality_check`."""

    @staticmethod
    @abstractmethod
    def exclude_trials(rows: pd.DataFrame, history: TrialHistory | None = None) -> SortedTrials[Any]:
        """Sort the checked trials of one visit and condition into those that are fitted and those that are not."""

    @staticmethod
    @abstractmethod
    def trials_for_history(rows: pd.DataFrame) -> pd.DataFrame:
        """One visit's checked trials as a `TrialHistory` takes them, with the task's own measures as numbers."""

    def history(self, rows: pd.DataFrame) -> TrialHistory:
        """What models can read of one visit's checked trials."""
        return TrialHistory(partial(self.trials_for_history, rows))

    @abstractmethod
    def models(self) -> dict[str, Model]:
        """The task's built-in models, by name."""

    @abstractmethod
    def analysis(self) -> TaskAnalysis[Any, Any]:
        """Load the task's fits and figures."""

    @abstractmethod
    def simulation(self) -> TaskSimulation[Any, Any]:
        """Load the task's simulated people."""

    def derived(self, cohort: Any) -> pd.DataFrame:
        """The `derived_columns` of a cohort's rows, for an export."""
        return cohort.rows[[]]

    def doubts(self, run: RunRecord, their_runs: Sequence[RunRecord]) -> list[Caution]:
        """The task's own cautions about one run, from the records of all that person's runs."""
        return []

    @staticmethod
    def timing(rows: pd.DataFrame) -> object:
        """How the stimuli were really shown, from the `timing_columns`. `presentation` in findings.txt words it."""
        return None

    def materials(self, folder: Path, study: Study, visit: int, earlier: Sequence[RunRecord]) -> dict[str, Any]:
        """The task's own fields of a new run's `Materials`, given the study's earlier runs of it."""
        return {}

    @staticmethod
    def check_new_study(folder: Path, study: Study) -> None:
        """Refuse a design that should not be begun."""
        return

    def editable_lists(self, folder: Path, study: Study, earlier: Sequence[RunRecord]) -> dict[str, str]:
        """The built-in lists that the study shows, as CSV text by file name, for `valencelab texts`."""
        return {}

    def protocol(self, materials: Materials, visit: int) -> dict[str, object]:
        """The parts of the materials that must match in runs that are fitted together."""
        return {}

    def conditions(self, study: Study, materials: Materials) -> set[str]:
        """The conditions that vary within a run with these settings and materials."""
        return set()

    def condition_of_rows(self, run: RunRecord, table: Table) -> pd.Series | str:
        """The condition that each row of a run's CSV should have."""
        return run.condition

    @abstractmethod
    def optional_columns(self, study: Study) -> list[str]:
        """The task's optional columns that this study's runs fill."""

    def columns_in(self, *studies: Study) -> Columns:
        """The task's columns, with those of these studies' own questions."""
        questions = {name: one for study in studies for name, one in study.questions_in(self.name).items()}
        own = []
        for name, question in questions.items():
            meaning = f"“{question.text}”, from 1 ({question.ends[0]}) to {question.points} ({question.ends[1]})"
            own += [Column(name, "number", meaning, optional=True), *times_of(name, name)]
        return (*self.columns[: -len(HOW)], *own, *HOW)

    def written_columns(self, study: Study) -> list[str]:
        """The header of a run's CSV."""
        wanted = {*self.optional_columns(study), *(["scan"] if study.scan_trials(self.name) else [])}
        unused = {column.name for column in self.columns if column.optional} - wanted
        return [name for name in names(self.columns_in(study)) if name not in unused]
