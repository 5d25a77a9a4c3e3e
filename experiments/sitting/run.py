"""A run in progress: its trials that remain, its clock, and saving it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Protocol, TypeVar

import numpy as np

from ...analysis.loading.materials import wording
from ...analysis.store.folder import StudyFolder
from ...analysis.store.log import now
from ...analysis.store.records import LONG_GAP_S, LOST_RECORDER, START_PULSE, Note, Row, RunRecord, scan_name
from ...stimuli.assignment import Cell
from ...stimuli.scenes import pages
from ...stimuli.scenes.elements import Element, Scene, Text
from ...stimuli.wording import Wording
from ..devices.interface import Recorder
from ..study.recording import Recording
from .display_check import Checked
from .stage import BLANK, Answer, Stage

_TOO_SLOW_S = 1.5


class Scheduled(Protocol):
    @property
    def session(self) -> str: ...
    @property
    def number(self) -> int: ...
    @property
    def interval_s(self) -> float: ...


Trial = TypeVar("Trial", bound=Scheduled)


@dataclass(kw_only=True)
class Run:
    """What a task's procedure works with."""

    stage: Stage
    folder: StudyFolder
    recording: Recording
    recorder: Recorder
    others: Sequence[RunRecord]  # the person's other runs
    display: Checked | None
    simulated: bool
    leaving: bool = False

    def __post_init__(self) -> None:
        self.record = self.recording.record
        self.study = self.record.settings
        self.sitting = self.record.sittings[-1]
        self.stage.note = lambda what: self.sitting.log.append(Note(at=now(), what=what))
        self.stage.on_pulse = self._log_pulse
        self.stage.on_call = self._call
        self._origin = self.stage.screen.now()  # the time from which onsets are counted
        self._holds = 0  # the stage's count of holds when this trial began
        self._scanning = ""  # the name of the scan whose pulses are being logged
        self._scan: int | None = None  # the number of this trial's scan within its session
        if (self.sitting.gap_s or 0) > LONG_GAP_S:
            self.record.long_gaps += 1

    @property
    def words(self) -> Wording:
        return self.stage.words

    @property
    def pilot_hint(self) -> str:
        return self.words("common.pilot_hint") if self.record.pilot else ""

    def optional(self, name: str, **values: object) -> str:
        """The named text, or "" if the study began before that text existed: a study keeps its wording."""
        return self.words(name, **values) if name in self.record.materials.texts else ""

    def read_as(self, cell: Cell) -> None:
        """From now on, fill in the texts as for someone in this cell."""
        self.stage.words = wording(self.record.materials.texts, self.study, cell)

    def onset(self, time: float) -> float:
        """Seconds to `time` from the start of the sitting, or from the last scanner pulse that was waited for."""
        return round(time - self._origin, 4)

    def remaining(
        self,
        trials: Sequence[Trial],
        intro: Sequence[str],
        trial_keys: Sequence[str],
        break_every: int = 0,
        picture: Sequence[Element] = (),
        scanned: bool = True,
    ) -> Iterator[Trial]:
        """Yield the trials that are still to do, and show their introduction, wait for a pulse and give breaks.

        A page follows the last trial, which the participant cannot turn by accident with the `trial_keys`.
        """
        left = [trial for trial in trials if (trial.session, trial.number) not in self.recording.trials]
        scan_trials = self.study.scan_trials(self.record.task)
        for trial in left:
            total = max(self.study.design(self.record.task).lengths[trial.session], trials[-1].number)
            progress = {"done": trial.number - 1, "total": total}
            scan_before = self._scan
            self._scan = math.ceil(trial.number / (scan_trials or total)) if scanned else None
            if trial is left[0]:
                texts = intro if trial is trials[0] else [self.words("common.carry_on", **progress)]
                self.stage.read(*((text, picture) for text in texts))
                self._begin(trial.session)
            elif self._scan != scan_before:
                self.stage.stop(self.words("common.rest", **progress), trial_keys, picture)
                self._begin(trial.session)
            elif break_every and (trial.number - 1) % break_every == 0:
                self.stage.stop(self.words("common.rest", **progress), trial_keys, picture)
            self._wait_for_recorder()
            if trial.interval_s:
                self.stage.hold(BLANK, trial.interval_s)
            self._holds = self.stage.holds
            yield trial
            if trial is left[-1]:
                self.stage.stop(self.words("common.carry_on", done=trial.number, total=total), trial_keys)

    def add_to_schedule(self, trials: Sequence[Any]) -> None:
        """Insert these trials into the schedule, after the last trial of their session."""
        place = max(index for index, row in enumerate(self.record.schedule) if row["session"] == trials[0].session) + 1
        self.record.schedule[place:place] = [asdict(trial) for trial in trials]

    def labelled(self, trial: Scheduled, answers: Row) -> Row:
        """A trial's whole row: the answers, plus the columns that identify the person, trial and sitting."""
        return {
            "participant": self.record.participant,
            "group": self.record.group,
            "visit": self.record.visit,
            "condition": self.record.condition,
            "session": trial.session,
            "trial": trial.number,
            **answers,
            **({"scan": self._scan} if self.study.scan_trials(self.record.task) else {}),
            "paused": self.stage.holds > self._holds,
            "sitting": len(self.record.sittings),
            "pilot": self.record.pilot,
            "simulated": self.simulated,
        }

    def answer_columns(self, name: str, answer: Answer | None) -> Row:
        """The onset of the screen that has just been shown, and the answer to it with its time, if there was one."""
        columns: Row = {f"{name}_onset": self.onset(self.stage.onset)}
        if answer:
            columns |= {name: answer.whole[0], f"{name}_rt": round(answer.time - self.stage.onset, 4)}
        return columns

    def save_open_trial(self, trial: Scheduled, answers: Row) -> None:
        """Save an unfinished trial, so that it is never repeated. If the run stops now, these answers are its row."""
        self.record.open_trial = self.labelled(trial, answers)
        self.save()

    def finish(self, trial: Scheduled, answers: Row) -> None:
        """Save the trial's row."""
        self.recording.add(self.labelled(trial, answers))
        self.save()

    def too_slow(self) -> None:
        """Tell a person that they missed the deadline."""
        self.stage.hold(Scene("too slow", (Text(self.words("common.too_slow"), height=0.3),)), _TOO_SLOW_S)
        self.stage.typed_ahead.clear()  # it belongs to the answer that was missed

    def fetch_experimenter(self, text: str, why: str, note: str = "") -> None:
        """Show the text of this name until the assistant comes, who then reads the `note`."""
        self.stage.fetch_experimenter(self.words(text), why, self.pilot_hint, note)

    def _call(self, why: str) -> None:
        """Save why the experimenter is wanted, for any launcher to show. This happens only while the task waits."""
        self.sitting.calling = why
        self.try_to_save()

    def stretch(self) -> int:
        """Note activity now, and return the number of long gaps so far, whether between sittings or on hold."""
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
        """Save once, and return any fault."""
        self.stretch()
        try:
            self.recording.save()
        except OSError as error:
            return error
        return None

    def _begin(self, session: str) -> None:
        """Start a session or a scan. One that goes on after an interlude keeps its clock."""
        scan = scan_name(session, self._scan or 1)
        if not (self._scan and self.study.keys.wait_for_pulse and scan != self._scanning):
            self.stage.announce("session")
            return
        self._origin = self._start_pulse()
        self._scanning = scan
        self.stage.note(START_PULSE + scan)
        self._log_pulse(self._origin)

    def _start_pulse(self) -> float:
        """Wait for a scan's first pulse, and return its time.

        Where the study has separate scans, pulses that keep up the rhythm of the scan before still belong to that.
        """
        waiting = pages.page(self.words("common.wait_for_pulse"), kind="pulse")
        before = self.sitting.pulses.get(self._scanning, [])
        if not self.study.scan_trials(self.record.task):
            self._scanning = ""
        while True:
            time = self.stage.press(waiting, [self.study.keys.pulse]).time
            if not self._scanning:
                return time
            gaps = np.diff(before)
            if len(gaps) < 3 or gaps[-1] > 2.5 * np.median(gaps):  # so that one lost pulse is no pause
                before.pop()
                return time

    def _log_pulse(self, time: float) -> None:
        if self._scanning:
            self.sitting.pulses.setdefault(self._scanning, []).append(self.onset(time))

    def _wait_for_recorder(self) -> None:
        while fault := self.recorder.fault():
            self.stage.note(LOST_RECORDER + fault)
            self._call("lost recorder")
            self.stage.press(pages.page(self.words("experimenter.lost_recorder", problem=fault), kind="lost recorder"))
            self._call("")
