"""A run in progress, and what a task's script brings to one."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Protocol, TypeVar

from ...analysis.formats.folder import StudyFolder
from ...analysis.formats.records import LONG_GAP_S, START_PULSE, Note, Row, RunRecord
from ...analysis.task import SimulatedPeople, SimulationSetup
from ...stimuli.display import Display
from ...stimuli.scenes import pages
from ...stimuli.scenes.elements import Element, Scene, Text
from ...stimuli.study import Study
from ..devices.interface import Recorder
from ..study.recording import Recording, now
from .display_check import Checked
from .stage import BLANK, Stage

_TOO_SLOW_S = 1.5


class Scheduled(Protocol):
    @property
    def session(self) -> str: ...
    @property
    def number(self) -> int: ...
    @property
    def interval_s(self) -> float: ...


Trial = TypeVar("Trial", bound=Scheduled)
# From a scene's kind and facts to a simulated participant's keys; None if the scene is not this task's.
Answerer = Callable[[str, Mapping[str, Any]], list[str] | None]


@dataclass(frozen=True, kw_only=True)
class Script:
    label: str  # for the launcher, where it must not give away the purpose
    present: Callable[["Run"], None]
    codes: Mapping[str, int]  # of its markers
    answerer: Callable[[SimulationSetup, SimulatedPeople], Answerer]
    # The names of the debriefing's text and of the question that follows it.
    debriefing: Callable[[Study], tuple[str, str]]
    before_debriefing: Callable[["Run", Study], None] = lambda _run, _study: None
    # For a task that pays: works out the amount from the rows so far, and gives the screen that shows it.
    settle: Callable[[Recording], None] = lambda _recording: None
    payslip: Callable[["Run"], Scene | None] = lambda _run: None
    # For a task that needs a calibrated display: what keeps its stimulus from this one, if anything.
    display_problem: Callable[[Study, Display], str] | None = None
    sensor_patch: Callable[[Study], bool] = lambda _study: False


@dataclass(kw_only=True)
class Run:
    stage: Stage
    folder: StudyFolder
    recording: Recording
    recorder: Recorder
    others: Sequence[RunRecord]  # the person's
    display: Checked | None
    simulated: bool
    leaving: bool = False

    def __post_init__(self) -> None:
        self.record, self.study = self.recording.record, self.recording.record.settings
        self.words, self.sitting = self.stage.words, self.record.sittings[-1]
        self.stage.note = lambda what: self.sitting.log.append(Note(at=now(), what=what))
        self.stage.on_pulse = self._log_pulse
        self._origin, self._holds, self._scanning = self.stage.screen.now(), 0, ""
        if (self.sitting.gap_s or 0) > LONG_GAP_S:
            self.record.long_gaps += 1

    def onset(self, time: float) -> float:
        """From the start of the sitting, or from the last scanner pulse that was waited for."""
        return round(time - self._origin, 4)

    def remaining(
        self,
        trials: Sequence[Trial],
        intro: Sequence[str],
        break_every: int = 0,
        picture: Sequence[Element] = (),
        scanned: bool = True,
    ) -> Iterator[Trial]:
        """Those of these trials that are still to do, with their introduction, start pulse and breaks."""
        left = [trial for trial in trials if (trial.session, trial.number) not in self.recording.trials]
        for trial in left:
            total = max(self.study.design(self.record.task).lengths[trial.session], trials[-1].number)
            progress = {"done": trial.number - 1, "total": total}
            if trial is left[0]:
                texts = intro if trial is trials[0] else [self.words("common.carry_on", **progress)]
                self.stage.read(*((text, picture) for text in texts))
                self._begin(trial.session, scanned)
            elif break_every and (trial.number - 1) % break_every == 0:
                self.stage.read((self.words("common.rest", **progress), picture))
            self._wait_for_recorder()
            if trial.interval_s:
                self.stage.hold(BLANK, trial.interval_s)
            self._holds = self.stage.holds
            yield trial

    def add_to_schedule(self, trials: Sequence[Any]) -> None:
        """They follow the last trial of their session."""
        place = max(index for index, row in enumerate(self.record.schedule) if row["session"] == trials[0].session) + 1
        self.record.schedule[place:place] = [asdict(trial) for trial in trials]

    def labelled(self, trial: Scheduled, answers: Row) -> Row:
        record = self.record
        return {
            **{"participant": record.participant, "group": record.group, "visit": record.visit},
            **{"condition": record.condition, "session": trial.session, "trial": trial.number, **answers},
            **{"paused": self.stage.holds > self._holds, "sitting": len(record.sittings)},
            **{"pilot": record.pilot, "simulated": self.simulated},
        }

    def finish(self, trial: Scheduled, answers: Row, in_time: bool = True) -> None:
        self.recording.add(self.labelled(trial, answers))
        self.save()
        if not in_time:
            self.stage.hold(Scene("too slow", (Text(self.words("common.too_slow"), height=0.3),)), _TOO_SLOW_S)

    def fetch_experimenter(self, text: str) -> None:
        self.stage.fetch_experimenter(self.words(text), self.words("common.pilot_hint") if self.record.pilot else "")

    def stretch(self) -> int:
        """How many long gaps the run has had by now, between sittings or on hold."""
        if (now() - self.sitting.last_active).total_seconds() > LONG_GAP_S:
            self.record.long_gaps += 1
        self.sitting.last_active = now()
        return self.record.long_gaps

    def save(self) -> None:
        """Return only once everything is on disk. Until then the task is on hold, unless the person is leaving."""
        while (error := self.try_to_save()) and not self.leaving:
            self.stage.note(f"could not save: {error.strerror}")
            text = self.words("experimenter.cannot_save", problem=error.strerror or error)
            self.stage.press(pages.page(text, kind="cannot save"))

    def try_to_save(self) -> OSError | None:
        self.stretch()
        try:
            self.recording.save()
        except OSError as error:
            return error
        return None

    def _begin(self, session: str, scanned: bool) -> None:
        """A session that goes on after an interlude keeps its clock."""
        if not (scanned and self.study.keys.wait_for_pulse and session != self._scanning):
            self.stage.announce("session")
            return
        self._scanning = ""
        waiting = pages.page(self.words("common.wait_for_pulse"), kind="pulse")
        self._origin, self._scanning = self.stage.press(waiting, [self.study.keys.pulse]).time, session
        self.stage.note(START_PULSE + session)
        self._log_pulse(self._origin)

    def _log_pulse(self, time: float) -> None:
        if self._scanning:
            self.sitting.pulses.setdefault(self._scanning, []).append(self.onset(time))

    def _wait_for_recorder(self) -> None:
        while fault := self.recorder.fault():
            self.stage.note(f"lost the recorder: {fault}")
            self.save()
            self.stage.press(pages.page(self.words("experimenter.lost_recorder", problem=fault), kind="lost recorder"))
