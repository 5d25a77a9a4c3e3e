"""The JSON files of a study: one for each person, and one beside each run's CSV."""

from datetime import date, datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from ...stimuli.assignment import Cell
from ...stimuli.basics import Side, Task, Word
from ...stimuli.judgement_design import SESSIONS
from ...stimuli.payment import Payment
from .materials import Materials
from .profile import Profile, Refresh, ScreenFacts
from .study import Study

Value = str | int | float | None
Row = dict[str, Value]
Ending = Literal["complete", "ended", "paused", "planned stop", "crashed"]


class Record(BaseModel):
    model_config = ConfigDict(extra="forbid", validate_assignment=True)


class Details(Record):
    age: int | None = Field(default=None, ge=1, le=120)
    sex: Word[Literal["female", "male", "other"]] | None = None
    handedness: Word[Literal["left", "right", "ambidextrous"]] | None = None
    notes: list[str] = []


class Person(Record):
    format: Literal[1] = 1
    participant: str
    state: Literal["enrolled", "no-show", "withdrawn"] = "enrolled"
    since: date
    group: str
    win_side: Side
    group_overridden: bool = False
    details: Details = Details()
    paid: int | None = None  # kept here only after a withdrawal

    @property
    def cell(self) -> Cell:
        return Cell(self.group, self.win_side)

    @property
    def described(self) -> str:
        return f"{self.participant}: {f'group {self.group}, ' * bool(self.group)}WIN side {self.win_side}."


class Geometry(Record):
    """The description from which the Gabor was computed."""

    calibrated: bool
    width_cm: float
    distance_cm: float
    px_per_deg: float
    background_grey: int


class Note(Record):
    at: datetime
    what: str


class Sitting(Record):
    started: datetime
    last_active: datetime
    ending: Ending | None = None  # stays empty if the process was killed
    gap_s: float | None = None
    computer: str
    software: dict[str, str]
    screen: ScreenFacts
    refresh: Refresh | None = None
    geometry: Geometry | None = None
    profile: Profile | None = None
    confirmed: list[str] = []
    log: list[Note] = []


class MoodAnswer(Record):
    point: str
    scale: str
    item: str
    response: int
    score: int
    rt: float


class FunnelAnswer(Record):
    question: str
    answer: str
    suspicious: bool


class RunRecord(Record):
    format: Literal[1] = 1
    participant: str
    task: Task
    visit: int
    pilot: bool
    simulated: bool
    seed: int
    group: str
    win_side: Side
    group_overridden: bool = False
    status: Literal["started", "complete", "ended"] = "started"
    trials_saved: int = 0
    sittings: list[Sitting] = []
    stops_made: list[str] = []
    open_trial: Row | None = None  # the last belief trial whose base rate was shown
    earlier_rates: dict[str, int] = {}
    mood: list[MoodAnswer] = []
    funnel: list[FunnelAnswer] = []
    payment: Payment | None = None
    debriefed: dict[Task, datetime] = {}
    settings: Study
    materials: Materials

    @property
    def stem(self) -> str:
        return run_stem(self.participant, self.task, self.visit, self.pilot)

    @property
    def planned_trials(self) -> int:
        if self.task == "belief":
            return self.settings.belief.practice_trials + self.settings.belief.trials
        return sum(map(self.settings.judgement.length, SESSIONS))

    @property
    def interruptions(self) -> int:
        return sum(sitting.ending != "planned stop" for sitting in self.sittings[:-1])

    def protocol(self) -> dict[str, object]:
        return protocol(self.settings, self.materials, self.task, self.visit)


def run_stem(participant: str, task: Task, visit: int, pilot: bool) -> str:
    return f"{participant}_{task}_visit{visit}{'_pilot' if pilot else ''}"


def protocol(settings: Study, materials: Materials, task: Task, visit: int) -> dict[str, object]:
    """Everything that must stay the same for runs of one task to be comparable."""
    other = ("judgement.", "mood.") if task == "belief" else ("belief.", "funnel.")
    texts = {name: text for name, text in materials.texts.items() if not name.startswith(other)}
    lists = {f"the event list of visit {visit}": materials.events, "the mood items": materials.mood_items}
    return {**settings.protocol(task), "the texts": texts, **lists}


def protocol_changes(protocols: dict[str, dict[str, object]]) -> list[str]:
    """A sentence for each setting that differs among these labelled protocols."""
    changes = []
    for name in dict.fromkeys(name for settings in protocols.values() for name in settings):
        variants: list[tuple[object, list[str]]] = []
        for label, settings in protocols.items():
            if name in settings:
                same = [labels for value, labels in variants if value == settings[name]]
                same[0].append(label) if same else variants.append((settings[name], [label]))
        if len(variants) > 1:
            told = [
                f"{f'version {number}' if name.startswith('the ') else value} for {_some(labels)}"
                for number, (value, labels) in enumerate(variants, 1)
            ]
            changes.append(f"The protocol changed in {name}: {'; '.join(told)}.")
    return changes


def _some(labels: list[str]) -> str:
    return ", ".join(labels) if len(labels) <= 4 else f"{', '.join(labels[:3])} and {len(labels) - 3} more"
