"""Where a study stands: each person's runs, the balance of the cells, and what is wrong with its files."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from ...stimuli.assignment import Cell
from ...stimuli.errors import UserError, nearest
from ...stimuli.ids import Id
from ...stimuli.study import Study
from ...stimuli.tasks import Task
from ..formats.files import without_conflict
from ..formats.tables import read_table
from ..inference.questions import refuse_mistyped
from ..loading import protocols
from ..loading.materials import check_new_study, read_materials
from ..loading.tasks import TASKS
from ..loading.verdicts import Verdicts, verdicts_of_saved
from ..loading.verification import read_runs
from ..plan import AnalysisPlan
from ..rendering.templates import worded
from ..store.folder import StudyFolder, named_owner
from ..store.format1 import as_it_began
from ..store.records import RunRecord
from ..store.snapshot import NOBODY, Problem, Snapshot
from ..study.added_models import check_outcome
from .person_files import Search
from .steps import ParticipantStatus, Slot

Label = TypeVar("Label")


@dataclass(frozen=True)
class Overview:
    """The state of a study and of each person in it."""

    snapshot: Snapshot
    statuses: Sequence[ParticipantStatus] = ()  # people first, then pilots

    @property
    def folder(self) -> StudyFolder:
        return self.snapshot.folder

    @property
    def study(self) -> Study:
        return self.snapshot.study

    @cached_property
    def slots(self) -> list[Slot]:
        begun = (slot for one in self.statuses for slot in one.runs)
        return list(dict.fromkeys([*self.study.slots, *begun]))

    def read_again(self, participants: Collection[str]) -> "Overview":
        """A new overview with the settings and these people's files read afresh. Nobody else's are read."""
        snapshot = Snapshot(self.folder, NOBODY)
        ids = set(map(Id, participants))
        statuses = [one for one in self.statuses if Id(one.participant) not in ids]
        if snapshot.study != self.study:
            statuses = [one.under(snapshot.study) for one in statuses]
        statuses += [one for name in ids for one in overview(self.folder, name).statuses]
        return Overview(snapshot, sorted(statuses, key=lambda one: (one.person is None, Id(one.participant))))

    def pay(self, one: ParticipantStatus) -> str:
        return "" if one.earned is None else self.study.payment.money(one.earned)

    def balance(self, label: Callable[[Cell], Label]) -> dict[Label, tuple[int, int]]:
        """For the cells with each label: how many people are enrolled, and how many have completed everything."""
        holding = [one for one in self.statuses if one.state == "enrolled"]
        held = Counter(label(one.cell) for one in holding)
        done = Counter(label(one.cell) for one in self._complete)
        return {name: (held[name], done[name]) for name in [*map(label, self.study.cells), *held]}

    def towards_the_plan(self, verdicts: Verdicts) -> str:
        """How near the study is to its planned number of people. Empty if it has none."""
        planned = self.study.primary.people
        if not planned:
            return ""
        unusable = {session.participant for session, verdict in verdicts.items() if verdict.grade == "unusable"}
        complete = sum(not (self.study.quality.leave_out and one.participant in unusable) for one in self._complete)
        if complete >= planned:
            return f"{complete} complete: the planned {planned} are reached."
        return f"{complete} of the planned {planned} are complete."

    @cached_property
    def _complete(self) -> list[ParticipantStatus]:
        holding = [one for one in self.statuses if one.state == "enrolled"]
        return [one for one in holding if all(one.progress(*slot) == "complete" for slot in self.slots)]

    @cached_property
    def _counted(self) -> list[RunRecord]:
        """The runs of enrolled people, without pilots or anyone excluded."""
        return [run for one in self.statuses if one.state == "enrolled" for run in one.runs.values()]

    @cached_property
    def _judged(self) -> list[RunRecord]:
        """The runs that get a verdict: all but the pilots'."""
        return [run for one in self.statuses if one.person for run in one.runs.values()]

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

    def inspect(self) -> tuple[list[Problem], Verdicts]:
        """Every problem with the study's files, and each session's verdict. Each run is read, and nothing fitted."""
        snapshot = self.snapshot
        problems = list(snapshot.problems)
        for check in (
            self.folder.settings,
            lambda: without_conflict(self.folder.covariates, numbered=True),
            snapshot.refuse_unknown_exclusions,
            self._refuse_mistyped_contrast,
            self._refuse_mistyped_outcomes,
            lambda: self._counted or check_new_study(self.folder.root, self.study),
            lambda: [self._todays_protocol(*slot) for slot in self.slots],
            lambda: problems.extend(Problem(NOBODY, change) for change in self.changes()),
        ):
            try:
                check()
            except UserError as error:
                problems.append(Problem(NOBODY, str(error)))
        problems += [Problem(NOBODY, text) for text in self._left_of_the_withdrawn()]

        read = read_runs((self.folder.trials_file(run), run) for run in self._judged)
        problems += [Problem(named_owner(path), str(fault)) for path, fault in read.faults.items()]
        to_mend = [one for one in dict.fromkeys(problems) if snapshot.state(one.participant) != "excluded"]
        return to_mend, verdicts_of_saved(read.saved, self._judged, self.study.quality)

    def _left_of_the_withdrawn(self) -> Iterator[str]:
        """What a withdrawal has still to remove, and what it has left to the user."""
        search = Search(self.folder, self.snapshot)
        for name in sorted(self.snapshot.withdrawn - self.snapshot.shared_ids):
            found = search.find(name)
            person = self.snapshot.people.get(name)
            if found.can_remove_any or (person and person.state != "withdrawn"):
                yield (
                    f"{name} withdrew, but files with their data remain or were restored. Their data are not fitted "
                    f"or exported. To finish, run: valencelab withdraw {name}"
                )
            elif found.left:
                yield (
                    f"{name} withdrew, but these files may still hold their data. {' '.join(found.reasons)} "
                    f"Delete those that do. To mark the rest as checked, run: valencelab withdraw {name} --dealt-with"
                )

    def _todays_protocol(self, task: Task, visit: int) -> protocols.Protocol:
        """The protocol that a run begun now would have. A fault in its materials is raised."""
        study = as_it_began(self.study, self._counted[-1:])
        materials = read_materials(self.folder.root, study, task, visit, self._counted)
        return protocols.protocol(study, materials, task, visit)

    def _refuse_mistyped_outcomes(self) -> None:
        """Check an outcome whose model is named like one of ours. Any other may be the user's, known only to `fit`."""
        plan = AnalysisPlan.of(self.study)
        for task in map(TASKS.__getitem__, self.study.tasks):
            name = plan.outcome(task.name).model
            likely = nearest(name, task.models(), likeness=0.92)
            if likely and (name == likely or not name.startswith(likely)):
                check_outcome(task, plan)

    def _refuse_mistyped_contrast(self) -> None:
        path = self.folder.covariates
        known = list(read_table(path, ["participant"]).cells.columns) if path.is_file() else []
        refuse_mistyped(self.study.primary.contrast, known)


def overview(folder: StudyFolder, only: Id | None = None) -> Overview:
    """Where everyone in a study stands, or `only` one person, for `status` and the launcher."""
    snapshot = Snapshot(folder, only)
    study = snapshot.study  # a fault in study.toml is told first
    runs: dict[tuple[str, bool], dict[Slot, RunRecord]] = defaultdict(dict)
    for run in snapshot.runs:
        runs[run.participant, run.pilot][run.task, run.visit] = run
    statuses = [
        ParticipantStatus(
            study, person.participant, person.cell, snapshot.state(name), runs[person.participant, False], person
        )
        for name, person in snapshot.people.items()
    ]
    for (participant, pilot), theirs in runs.items():
        if pilot:
            first = next(iter(theirs.values()))
            statuses.append(ParticipantStatus(study, participant, first.cell, "pilot", theirs))
    return Overview(snapshot, statuses)


def status_of(folder: StudyFolder, participant: str, pilot: bool = False) -> ParticipantStatus:
    """Where one person stands, or a pilot with that ID."""
    found = overview(folder, Id(participant))
    found.snapshot.sound_runs()
    for one in found.statuses:
        if (one.person is None) == pilot:
            return one
    raise UserError(f"{participant} is not enrolled in {folder.root}. To see who is, run: valencelab status")
