"""Everything that a fit or an export works on. No row goes uncounted."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from ...stimuli.ids import Id
from ...stimuli.quality import QualityRules
from ...stimuli.study import Study
from ...stimuli.tasks import Task
from ..cautions import Caution
from ..formats.tables import Table
from ..plan import AnalysisPlan
from ..store.log import History
from ..store.records import Person, RunRecord
from ..store.snapshot import Snapshot
from .verdicts import Verdicts, verdicts_of

# Follows a pilot's ID where a participant has the same one. No ID can hold a space.
PILOT_SUFFIX = " (pilot)"


@dataclass(frozen=True)
class Source:
    """A study whose records apply to a dataset."""

    snapshot: Snapshot
    history: History  # with today's plan; empty where only one person is read
    named: frozenset[Id]  # those of its people whose answers or reasons a report can hold
    namesakes: frozenset[Id]  # its IDs under which another study's people are analysed
    lends_only_its_plan: bool  # True if none of its people is in the data


@dataclass(frozen=True, kw_only=True)
class Dataset:
    trials: Mapping[Task, pd.DataFrame]
    runs: Sequence[RunRecord]
    sources: Sequence[Source]  # the first one's plan is followed
    excluded: Mapping[str, str]  # the reason, by person
    unenrolled: Sequence[tuple[str, str, str]]  # the ID, group and reason of each who was excluded from plain files
    covariates: Sequence[Table]  # from trial files
    covariate_files: Sequence[Path]  # each covariates.csv in a folder of trial files
    missing_codes: Collection[str]
    rows_in_files: Mapping[str, int]  # by task
    set_aside: Mapping[tuple[str, str, str], int]  # rows, by task, person and code
    notes: Sequence[Caution]  # cautions that the researcher should act on
    remarks: Sequence[Caution]  # cautions that the report only records

    @property
    def studies(self) -> list[Study]:
        return [source.snapshot.study for source in self.sources]

    @property
    def settings(self) -> Study:
        return self.studies[0] if self.sources else Study(seed=0)

    @property
    def named(self) -> dict[Snapshot, frozenset[Id]]:
        """For each study, the people whose answers or reasons a report can hold."""
        return {source.snapshot: source.named for source in self.sources}

    @cached_property
    def people(self) -> dict[Id, Person]:
        """Everyone who is enrolled and has not withdrawn. Of two with one ID, it is the one who is analysed."""
        return {
            name: person
            for source in self._with_people
            for name, person in source.snapshot.people.items()
            if name not in source.namesakes and name not in source.snapshot.withdrawn
        }

    @property
    def enrolment(self) -> pd.DataFrame:
        """The `participant`, `group`, `state` and any `reason` of everyone who was ever enrolled, or was excluded.

        The ID is empty where another study's person is analysed under it.
        """
        rows = [(name, group, "excluded", reason) for name, group, reason in self.unenrolled]
        for source in self._with_people:
            snapshot = source.snapshot
            for name, person in snapshot.people.items():
                shown = "" if name in source.namesakes else person.participant
                rows.append((shown, person.group, snapshot.state(name), snapshot.study.exclusion(name)))
        return pd.DataFrame(rows, columns=["participant", "group", "state", "reason"])

    @property
    def withdrawn(self) -> list[Id]:
        return [name for source in self._with_people for name in source.snapshot.withdrawn]

    def plan(self) -> AnalysisPlan:
        """The plan of analysis of the first study, or the default one for files that belong to none."""
        chosen = any(person.group_overridden for person in self.people.values())
        return AnalysisPlan.of(self.settings if self.sources else None, groups_chosen=chosen)

    def runs_of(self, task: str, visit: int | None = None) -> list[RunRecord]:
        return [run for run in self.runs if run.task == task and visit in (None, run.visit)]

    @property
    def blind(self) -> bool:
        """Whether any study is blind. Runs copied out of their study go by the settings they were made with."""
        return any(study.blind for study in self.studies or [run.settings for run in self.runs])

    def verdicts(self, rules: QualityRules) -> Verdicts:
        """Each session's verdict. It draws on a person's other runs, even if their files were not named."""
        stems = {run.stem for run in self.runs}
        people = {(run.participant, run.pilot) for run in self.runs}
        others = [run for source in self._with_people for run in source.snapshot.runs if run.stem not in stems]
        others = [run for run in others if (run.participant, run.pilot) in people]
        return verdicts_of(self.trials, [*self.runs, *others], rules)

    @property
    def _with_people(self) -> list[Source]:
        return [source for source in self.sources if not source.lends_only_its_plan]
