"""The JSON files of a study: one for each person, and one beside each run's CSV."""

from datetime import date, datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from ...stimuli.assignment import Cell
from ...stimuli.basics import Side, Word
from ...stimuli.ids import Id
from ...stimuli.payment import Payment
from ...stimuli.study import Materials, Study
from ...stimuli.tasks import Task
from ..formats.profile import Physical, Profile, Refresh, ScreenFacts
from .checksums import Checksums, sha256

Value = str | int | float | None
Row = dict[str, Value]
Ending = Literal["complete", "ended", "paused", "planned stop", "crashed"]
# Entries of a sitting's log. START_PULSE is followed by a `scan_name`, and LOST_RECORDER by the fault.
START_PULSE = "start pulse of session "
LOST_FOCUS = "lost focus"
LOST_RECORDER = "lost the recorder: "
LONG_GAP_S = 30 * 60  # after a longer break, mood may have changed for other reasons


class Record(BaseModel):
    model_config = ConfigDict(extra="forbid", validate_assignment=True, defer_build=True)


class Details(Record):
    age: int | None = Field(default=None, ge=1, le=120)
    sex: Word[Literal["female", "male", "other"]] | None = None
    handedness: Word[Literal["left", "right", "ambidextrous"]] | None = None
    notes: list[str] = []

    def updated(self, new: "Details | None") -> "Details":
        """A copy with the values that `new` gives, and with its notes added."""
        if new is None:
            return self
        notes = [*self.notes, *(note for note in new.notes if note not in self.notes)]
        return self.model_copy(update=new.model_dump(exclude_none=True) | {"notes": notes})


class Regrouping(Record):
    day: date
    before: str
    reason: str


class Reassignment(Record):
    """A run that was moved to this person, or one of theirs that was discarded."""

    day: date
    run: str  # the name that its files had
    discarded: bool
    reason: str
    group: str = ""  # the run's group, if the person is in another


class Debriefing(Record):
    task: Task
    at: datetime


class Person(Record):
    format: Literal[4] = 4
    participant: str
    key: str = ""  # unique to this enrolment; empty for someone who was enrolled before format 4
    state: Literal["enrolled", "no-show", "withdrawn"] = "enrolled"
    since: date
    group: str
    win_side: Side
    order: tuple[str, ...] = ()
    first_cell: Cell | None = None  # the cell first assigned, if they have since taken that of a moved run
    group_overridden: bool = False
    regrouped: list[Regrouping] = []
    reassigned: list[Reassignment] = []
    details: Details = Details()
    runs: list[str] = []  # their runs' names, so that the loss of both of a run's files is noticed
    debriefings: list[Debriefing] = []  # given apart from a run, whose record is then left as it is
    paid: int | None = None  # kept here only after a withdrawal
    undebriefed: bool = False  # True if they withdrew while a debriefing was owed
    handed_over: int = 0  # how much of their payment they have received
    stopped: datetime | None = None  # when they said, apart from a run, that they would do no more
    done: list[str] = []  # the steps that the assistant has done by hand, by their keys

    @property
    def id(self) -> Id:
        return Id(self.participant)

    @property
    def cell(self) -> Cell:
        return Cell(self.group, self.win_side, self.order)

    @property
    def groups(self) -> list[str]:
        """Their current group, each group that they were moved out of, and that of any run moved to them."""
        of_runs = [one.group for one in self.reassigned if one.group]
        return [self.group, *(change.before for change in self.regrouped), *of_runs]

    @property
    def dealt_cell(self) -> Cell:
        """Their cell before any correction."""
        return self.first_cell or self.cell._replace(group=self.regrouped[0].before if self.regrouped else self.group)

    def merged_with(self, copy: "Person") -> "Person":
        """This record plus whatever another computer added to its copy. Where they disagree, this one wins."""
        if "withdrawn" in (self.state, copy.state):
            return self if self.state == "withdrawn" else copy
        merged = self.model_copy(deep=True)
        for name in ("reassigned", "runs", "debriefings", "done"):
            getattr(merged, name).extend(entry for entry in getattr(copy, name) if entry not in getattr(self, name))
        if len(copy.regrouped) > len(self.regrouped):
            merged.group, merged.regrouped = copy.group, copy.regrouped
        if set(copy.runs) - set(self.runs):
            merged.state = copy.state
        merged.details = self.details.updated(copy.details).updated(self.details)
        merged.handed_over = max(self.handed_over, copy.handed_over)
        merged.stopped = self.stopped or copy.stopped
        return merged

    def place(self, study: Study, blind: bool = False) -> str:
        """Their group, order of conditions and WIN side in words, where they apply. `blind` gives only the side."""
        parts = [f"group {self.group}" if self.group else "", " then ".join(self.order)]
        side = f"WIN side {self.win_side}" if study.applies("win_side") else ""
        return ", ".join(filter(None, [side] if blind else [*parts, side]))


class Geometry(Record):
    """The screen's size, distance and background, from which the stimulus was computed."""

    calibrated: bool
    width_cm: float
    distance_cm: float
    px_per_deg: float
    background_grey: int


class Note(Record):
    at: datetime
    what: str


class Sitting(Record):
    """The part of a run between one start or resume and the next stop."""

    started: datetime
    last_active: datetime
    ending: Ending | None = None  # stays empty if the process was killed
    calling: str = ""  # why the experimenter is wanted just now
    gap_s: float | None = None
    computer: str
    software: dict[str, str]
    screen: ScreenFacts
    refresh: Refresh | None = None
    geometry: Geometry | None = None
    profile: Profile | None = None
    physical: Physical | None = None  # the latest that a light sensor had found on that display
    confirmed: list[str] = []
    log: list[Note] = []
    pulses: dict[str, list[float]] = {}  # the scanner's, by `scan_name`, on the clock of that scan's onsets


class ItemAnswer(Record):
    questionnaire: str
    point: str
    scale: str
    item: str
    response: int | None  # counted from 1; empty if it was skipped
    score: float | None
    rt: float
    stretch: int | None = 0  # how many long gaps the run had had; format 1 did not say
    abandoned: bool = False  # they went back to it, or a gap came before the end, so it was asked afresh


class FunnelAnswer(Record):
    question: str
    answer: str
    suspicious: bool


class Attempt(Record):
    """One go at a comprehension question, or one round of practice."""

    check: str
    passed: bool
    detail: str


class RunRecord(Record):
    format: Literal[4] = 4
    began_in: int = 4  # the format of the release that began the run
    participant: str
    task: Task
    visit: int
    pilot: bool
    simulated: bool
    enrolment: str = ""  # the person's key
    seed: int
    first_seed: int = 0  # of their first run of this task, by which events are dealt to their visits
    group: str
    win_side: Side
    condition: str = ""
    group_overridden: bool = False
    status: Literal["started", "complete", "ended"] = "started"
    trials_saved: int = 0
    sittings: list[Sitting] = []
    stops_made: list[str] = []
    long_gaps: int = 0
    open_trial: Row | None = None  # a trial that must not be shown twice, as it stood when that became so
    earlier_rates: dict[str, int] = {}
    answers: list[ItemAnswer] = []
    funnel: list[FunnelAnswer] = []
    attempts: list[Attempt] = []
    payment: Payment | None = None
    debriefed: dict[Task, datetime] = {}
    checksums: Checksums | None = None
    seal: str = ""  # the value of `current_seal` when the record was saved
    settings: Study
    materials: Materials
    schedule: list[dict[str, Value | bool | list[float]]] = []

    @property
    def id(self) -> Id:
        return Id(self.participant)

    @property
    def stem(self) -> str:
        return run_stem(self.participant, self.task, self.visit, self.pilot)

    @property
    def key(self) -> str:
        """A hash that identifies this run, and stays the same if the run is moved to another ID."""
        return sha256(f"{self.seed} {self.sittings[0].started.timestamp()}".encode())[:16]

    @property
    def cell(self) -> Cell:
        """The person's place in the design, without their order of conditions."""
        return Cell(self.group, self.win_side)

    def take_place(self, cell: Cell) -> None:
        """Give this run the group, WIN side and condition of `cell`."""
        self.group = cell.group
        self.win_side = cell.win_side
        self.condition = cell.condition(self.visit)

    @property
    def planned_trials(self) -> int:
        return len(self.schedule)

    @property
    def interruptions(self) -> int:
        return sum(sitting.ending != "planned stop" for sitting in self.sittings[:-1])

    @property
    def current_seal(self) -> str:
        """A checksum of what only this record holds. Defaults are omitted, so that new fields do not change it."""
        held = {
            "participant",
            "visit",
            "group",
            "win_side",
            "condition",
            "trials_saved",
            "answers",
            "funnel",
            "payment",
        }
        return sha256(self.model_dump_json(include=held, exclude_defaults=True).encode())[:16]


def run_stem(participant: str, task: str, visit: int, pilot: bool) -> str:
    return f"{participant}_{task}_visit{visit}{'_pilot' if pilot else ''}"


def scan_name(session: str, scan: int) -> str:
    """The name of a scan within a session. The first has the session's own name."""
    return session if scan == 1 else f"{session}, scan {scan}"


class FirstSeen(Record):
    """A format 1 run, as it was when a later release first read it."""

    last_active: datetime
    seal: str
    checksums: Checksums


class Format1Checksums(Record):
    format: Literal[3] = 3
    runs: dict[str, FirstSeen] = {}  # by the name of their files


def owed_debriefings(runs: list[RunRecord]) -> list[Task]:
    """The tasks that one person has met since they were last debriefed about them."""
    owed: list[Task] = []
    for run in runs:
        told = [other.debriefed[run.task] for other in runs if run.task in other.debriefed and other is not run]
        met = run.trials_saved or run.open_trial
        if met and run.task not in run.debriefed and not any(when > run.sittings[-1].started for when in told):
            owed.append(run.task)
    return list(dict.fromkeys(owed))
