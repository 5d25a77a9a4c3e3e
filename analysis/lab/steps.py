"""What is done and what comes next for one person. The launcher, `status` and the end of a run all go by this.

It follows from the settings and the person's records alone.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from ...stimuli.assignment import Cell
from ...stimuli.study import Study
from ...stimuli.tasks import Task
from ..questionnaires.scores import alerts
from ..store.records import Person, RunRecord, owed_debriefings
from ..store.snapshot import State

Slot = tuple[Task, int]  # a task at a visit
Kind = Literal["enrol", "alert", "start", "resume", "move", "debrief", "talk", "details", "pay"]
TALK = "Tell them whether the room, or anything else, was meant to affect their mood. The debriefing promises that."
_PROMPTED_FROM = 3  # the format from which runs are followed by the steps "talk" and "details"


@dataclass(frozen=True)
class Step:
    kind: Kind
    done: bool
    slot: Slot | None = None
    note: str = ""  # an alert's words, the amount to pay, or how far a run has come
    key: str = ""  # of a step that is done by hand: what the person's record gets once it is


@dataclass(frozen=True)
class ParticipantStatus:
    """One person's records, or a pilot's."""

    study: Study
    participant: str
    cell: Cell
    state: State | Literal["pilot"]
    runs: Mapping[Slot, RunRecord]
    person: Person | None = None

    @cached_property
    def steps(self) -> list[Step]:
        """Every step, in its order. The tasks that someone will never do are not among them."""
        if self.state == "no-show":
            return [Step("enrol", done=False)]
        slots = list(self.runs) if self.state == "pilot" or self.stopped else self.study.slots
        slots = sorted(dict.fromkeys([*slots, *self.runs]), key=lambda slot: slot[1])
        visit = max((visit for _, visit in self.runs), default=1)
        so_far = [self._task(slot) for slot in slots if slot[1] <= visit]
        to_come = [self._task(slot) for slot in slots if slot[1] > visit]
        if self.person is None:
            return [*so_far, *to_come]
        begun = [Step("enrol", done=True), *self._alerts, *so_far]
        closing = self._closing(all(step.done for step in [*so_far, *to_come]))
        if to_come:
            return [*begun, *self._end_of_visit, *to_come, *closing]
        return [*begun, *closing, *self._end_of_visit]

    @property
    def next_step(self) -> Step | None:
        """The next step: any alert first, then a paused run, then the rest in order. None if all are done."""
        left = [step for step in self.steps if not step.done]
        urgent = [step for step in left if step.kind in ("alert", "resume", "move")]
        return next(iter(urgent or left), None)

    @property
    def stopped(self) -> bool:
        """Whether they will do no more tasks. Beginning another one takes that back."""
        if self.state in ("excluded", "withdrawn"):
            return True
        said = self.person and self.person.stopped
        if not self.runs:
            return bool(said)
        latest = self.latest_run
        sitting = latest.sittings[-1]
        return latest.status == "ended" or sitting.ending == "ended" or bool(said and said >= sitting.started)

    @property
    def latest_run(self) -> RunRecord:
        return max(self.runs.values(), key=lambda run: run.sittings[-1].started)

    @property
    def unfinished(self) -> list[RunRecord]:
        return [run for run in self.runs.values() if run.status == "started"]

    @property
    def owed(self) -> list[Task]:
        """The tasks that they have met, and have not been debriefed about."""
        return owed_debriefings(list(self.runs.values()))

    def debriefings_due(self, ending: RunRecord) -> list[Task]:
        """The debriefings to give as this run ends: none while trials remain, though a pilot is told at once."""
        paused = {run.task for run in self.unfinished if run is not ending}
        over = {task for task, visit in self.runs if visit >= self.study.visits} - paused
        due: list[Task] = []
        for task in self.owed:
            needed = set(self.study.tasks) if self.study.debriefing == "study" else {task}
            if task not in paused and (self.state == "pilot" or self.stopped or needed <= over):
                due.append(task)
        return due

    @property
    def earned(self) -> int | None:
        """The person's total pay, or None. Someone who stops before a task that pays gets the least total."""
        if self.person is None or self.person.state == "withdrawn":
            return self.person.paid if self.person else None
        if totals := [run.payment.total for run in self.runs.values() if run.payment]:
            return sum(totals)
        took_part = any(run.trials_saved for run in self.runs.values())
        if self.stopped and took_part and self.study.applies("payment"):
            return self.study.payment.least_total
        return self.person.handed_over or None

    def under(self, study: Study) -> "ParticipantStatus":
        """A copy of this status under changed settings and exclusions."""
        if self.person is None or self.state == "withdrawn":
            return replace(self, study=study)
        return replace(self, study=study, state="excluded" if study.exclusion(self.participant) else self.person.state)

    def progress(self, task: Task, visit: int) -> str:
        run = self.runs.get((task, visit))
        if run is None or run.status == "complete":
            return "complete" if run else ""
        how = "planned stop" if run.sittings[-1].ending == "planned stop" else "partial"
        return f"{'ended' if run.status == 'ended' else how} ({run.trials_saved} of {run.planned_trials})"

    def _task(self, slot: Slot) -> Step:
        run = self.runs.get(slot)
        if run is None:
            return Step("start", False, slot)
        kind = "move" if run.sittings[-1].ending == "planned stop" else "resume"
        return Step(kind, run.status != "started" or self.stopped, slot, self.progress(*slot))

    @property
    def _alerts(self) -> list[Step]:
        told = {key: text for run in self.runs.values() for key, text in alerts(run).items()}
        return [self._by_hand("alert", key, text) for key, text in told.items()]

    def _closing(self, tasks_over: bool) -> list[Step]:
        """The debriefing and any talk. The debriefing also ends a stopped person's open run, settling its pay."""
        if self.person and self.person.state == "withdrawn":
            return [self._by_hand("debrief", "debrief")] if self.person.undebriefed else []
        left_open = any(run.trials_saved or run.open_trial for run in self.unfinished)
        steps = [Step("debrief", tasks_over and not self.owed and not left_open)]
        if any(self.study.design(run.task).promises_talk for run in self._prompted):
            steps.append(self._by_hand("talk", "talk"))
        return steps

    @property
    def _end_of_visit(self) -> list[Step]:
        assert self.person
        steps = []
        if self._prompted and self.state == "enrolled" and not (self.person.details.age and self.person.details.sex):
            steps.append(self._by_hand("details", "details"))
        if self.earned:
            due = self.earned - self.person.handed_over
            steps.append(Step("pay", due <= 0, note=self.study.payment.money(due if due > 0 else self.earned)))
        return steps

    @property
    def _prompted(self) -> list[RunRecord]:
        """The runs with trials whose format is recent enough for the steps "talk" and "details"."""
        return [run for run in self.runs.values() if run.trials_saved and run.began_in >= _PROMPTED_FROM]

    def _by_hand(self, kind: Kind, key: str, note: str = "") -> Step:
        """A step that the assistant does, which is done once the person's record has its `key`."""
        return Step(kind, bool(self.person and key in self.person.done), note=note, key=key)


def by_slot(runs: Iterable[RunRecord]) -> dict[Slot, RunRecord]:
    """One person's runs, as a `ParticipantStatus` has them."""
    return {(run.task, run.visit): run for run in runs}
