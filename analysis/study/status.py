"""Where a study stands: each person's runs, the balance of the cells, and what is wrong with its files."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

import pandas as pd

from ...stimuli.assignment import Cell
from ...stimuli.errors import UserError
from ...stimuli.study import Study
from ...stimuli.tasks import Task
from ..formats.tables import read_table
from ..inference.questions import refuse_mistyped
from ..questionnaires.scores import alerts
from ..rendering.templates import worded
from ..store.folder import Contents, Problem, StudyFolder, owed_debriefings, total_paid
from ..store.records import Person, RunRecord
from ..store.settings import read_study
from . import protocols
from .dataset import flags_from_records, refuse_unknown_exclusions
from .materials import as_it_began, read_materials
from .person_files import find_person_files
from .tasks import TASKS
from .verification import read_run

Slot = tuple[Task, int]
UNFINISHED_WITHDRAWAL = "withdrawal unfinished"


@dataclass(frozen=True)
class ParticipantStatus:
    participant: str
    cell: Cell
    state: str  # enrolled, no-show, withdrawn, excluded, pilot or UNFINISHED_WITHDRAWAL
    runs: dict[Slot, RunRecord]
    person: Person | None = None

    @property
    def owed(self) -> list[Task]:
        return owed_debriefings(list(self.runs.values()))

    @property
    def paid(self) -> int | None:
        withdrawn = self.person.paid if self.person else None
        return total_paid(self.runs.values()) if withdrawn is None else withdrawn

    @property
    def alerts(self) -> list[str]:
        return list(dict.fromkeys(alert for run in self.runs.values() for alert in alerts(run)))

    def progress(self, task: Task, visit: int) -> str:
        run = self.runs.get((task, visit))
        if run is None or run.status == "complete":
            return "complete" if run else ""
        how = "planned stop" if run.sittings[-1].ending == "planned stop" else "partial"
        return f"{'ended' if run.status == 'ended' else how} ({run.trials_saved} of {run.planned_trials})"


@dataclass(frozen=True)
class Overview:
    folder: StudyFolder
    study: Study
    contents: Contents
    statuses: list[ParticipantStatus] = field(default_factory=list)  # people first, then pilots

    @property
    def slots(self) -> list[Slot]:
        planned: list[Slot] = [(task, visit) for visit in range(1, self.study.visits + 1) for task in self.study.tasks]
        return list(dict.fromkeys([*planned, *(slot for standing in self.statuses for slot in standing.runs)]))

    def pay(self, standing: ParticipantStatus) -> str:
        return "" if standing.paid is None else self.study.payment.money(standing.paid)

    def balance(self) -> dict[Cell, tuple[int, int]]:
        """For each cell: how many hold a place in it, and how many of those have completed everything."""
        holding = [standing for standing in self.statuses if standing.state == "enrolled"]
        slots = self.slots
        done = Counter(one.cell for one in holding if all(one.progress(*slot) == "complete" for slot in slots))
        held = Counter(standing.cell for standing in holding)
        return {cell: (held[cell], done[cell]) for cell in dict.fromkeys([*self.study.cells, *held])}

    @property
    def _counted(self) -> list[RunRecord]:
        return [run for one in self.statuses if one.state == "enrolled" for run in one.runs.values()]

    def changes(self) -> list[str]:
        """Differences among the protocols of the real runs, and between those and today's files."""
        items = []
        for task in TASKS:
            runs = [run for run in self._counted if run.task == task]
            each = protocols.of_runs(runs)
            for visit in sorted({run.visit for run in runs}):
                label = f"new runs of visit {visit}" if self.study.visits > 1 else "new runs"
                each[label] = self._todays_protocol(task, visit)
            for difference in protocols.differences(each):
                if difference.name not in self.study.pool:
                    told = worded(difference.caution)
                    items.append(f'{told} Undo that, or add "{difference.name}" to pool in study.toml.')
        return list(dict.fromkeys(items))

    def inspect(self) -> tuple[list[Problem], dict[str, list[str]]]:
        """Every problem with the study's files, and what a fit would flag.

        Each run's CSV is read, and nothing fitted.
        """
        problems = list(self.contents.problems)
        for check in (
            self.folder.settings,
            lambda: self.folder.note_plan(self.study, self.contents.runs),
            lambda: refuse_unknown_exclusions(self.folder, self.study, self.contents),
            self._refuse_mistyped_contrast,
            lambda: [self._todays_protocol(*slot) for slot in self.slots],
            lambda: problems.extend(Problem("", change) for change in self.changes()),
        ):
            try:
                check()
            except UserError as error:
                problems.append(Problem("", str(error)))
        half_withdrawn = [one for one in self.statuses if one.state == UNFINISHED_WITHDRAWAL]
        for one in half_withdrawn:
            remedy = f"Nothing of them is fitted or exported. To finish, run: valencelab withdraw {one.participant}"
            problems.append(
                Problem("", f"{one.participant} withdrew, but files with their data are still or again there. {remedy}")
            )

        frames: dict[Slot, list[pd.DataFrame]] = defaultdict(list)
        for run in self._counted:
            try:
                if saved := read_run(self.folder.trials_file(run), run):
                    frames[run.task, run.visit].append(saved[1])
            except UserError as error:
                problems.append(Problem(run.participant.casefold(), str(error)))
        to_mend = [one for one in dict.fromkeys(problems) if not self.study.exclusion(one.participant)]
        return to_mend, self._flags(frames)

    def _todays_protocol(self, task: Task, visit: int) -> protocols.Protocol:
        """That of a run begun now. A fault in its materials is raised."""
        study = as_it_began(self.study, self._counted[-1:])
        materials = read_materials(self.folder.root, study, task, visit, self._counted)
        return protocols.protocol(study, materials, task, visit)

    def _refuse_mistyped_contrast(self) -> None:
        path = self.folder.covariates
        known = list(read_table(path, ["participant"]).cells.columns) if path.is_file() else []
        refuse_mistyped(self.study.primary.contrast, known)

    def _flags(self, frames: dict[Slot, list[pd.DataFrame]]) -> dict[str, list[str]]:
        flags = defaultdict(list)
        for (task, visit), some in frames.items():
            known = flags_from_records(self._counted, task, visit)
            trials = pd.concat(some, ignore_index=True).sort_values("participant", kind="stable")
            try:
                cohorts = [
                    c
                    for _, rows in trials.groupby("condition")
                    for c in TASKS[task].exclude_trials(rows, known).cohorts
                ]
            except UserError:  # runs that cannot be pooled, which `changes` tells
                continue
            for cohort in cohorts:
                labels = [
                    task,
                    cohort.session and f"session {cohort.session}",
                    cohort.condition if not self.study.blind else "",
                ]
                where = " ".join(filter(None, [*labels, f"visit {visit}" if self.study.visits > 1 else ""]))
                for name, theirs in cohort.flags.items():
                    if theirs:
                        flags[name].append(f"{where}: {'; '.join(map(worded, theirs))}")
        return flags


def overview(folder: StudyFolder) -> Overview:
    """Where everyone in a study stands, for `status` and the launcher."""
    whole_study = Overview(folder, read_study(folder.root), folder.contents())
    runs: dict[tuple[str, bool], dict[Slot, RunRecord]] = defaultdict(dict)
    for run in whole_study.contents.runs:
        runs[run.participant, run.pilot][run.task, run.visit] = run
    for name, person in whole_study.contents.people.items():
        state = "excluded" if person.state == "enrolled" and whole_study.study.exclusion(name) else person.state
        if name in whole_study.contents.withdrawn:
            done = person.state == "withdrawn" and not find_person_files(folder, name).reachable
            state = "withdrawn" if done else UNFINISHED_WITHDRAWAL
        whole_study.statuses.append(
            ParticipantStatus(person.participant, person.cell, state, runs[person.participant, False], person)
        )
    for (participant, pilot), theirs in runs.items():
        if pilot:
            first = next(iter(theirs.values()))
            whole_study.statuses.append(ParticipantStatus(participant, first.cell, "pilot", theirs))
    return whole_study
