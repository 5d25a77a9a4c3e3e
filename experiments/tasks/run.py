"""A run in progress: what both tasks' scripts share."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from ...analysis.formats.records import Note, Row
from ...stimuli.belief_design import BeliefTrial
from ...stimuli.judgement_design import JudgementTrial
from ...stimuli.scenes import pages
from ...stimuli.scenes.elements import Element, Scene, Text
from ..stage import BLANK, Page, Stage
from ..study.recording import Recording, now

Trial = TypeVar("Trial", BeliefTrial, JudgementTrial)
_ATTEMPTS, _TOO_SLOW_S = 4, 1.5


@dataclass
class Run:
    stage: Stage
    recording: Recording
    simulated: bool
    leaving: bool = False

    def __post_init__(self) -> None:
        self.record, self.study = self.recording.record, self.recording.record.settings
        self.words, self.sitting = self.stage.words, self.record.sittings[-1]
        self.stage.note = lambda what: self.sitting.log.append(Note(at=now(), what=what))
        self._origin, self._holds = self.stage.screen.now(), 0

    def onset(self, time: float) -> float:
        """From the start of the sitting, or from the last scanner pulse that was waited for."""
        return round(time - self._origin, 4)

    def instruct(self, instructions: Sequence[str | Page], deadline_s: float) -> None:
        """In full at the start, and on request after a resume."""
        done = len(self.recording.trials)
        if done >= self.record.planned_trials:
            return
        if done and self.stage.option(
            self.words("common.welcome_back"), self.words.each("common.welcome_back_options")
        ):
            return
        limit = f"{deadline_s:g}".replace(".", self.words("common.decimal_mark"))
        self.stage.read(*instructions, *[self.words("common.deadline", deadline=limit)] * bool(deadline_s))

    def remaining(
        self, trials: Sequence[Trial], intro: Sequence[str], break_every: int, picture: Sequence[Element] = ()
    ) -> Iterator[Trial]:
        """The trials of a session that are still to do, with its introduction, start pulse and breaks."""
        left = [trial for trial in trials if (trial.session, trial.number) not in self.recording.trials]
        for trial in left:
            progress = {"done": trial.number - 1, "total": len(trials)}
            if trial is left[0]:
                texts = intro if trial.number == 1 else [self.words("common.carry_on", **progress)]
                self.stage.read(*((text, picture) for text in texts))
                if self.study.keys.wait_for_pulse and trial.session != "practice":
                    waiting = pages.page(self.words("common.wait_for_pulse"), kind="pulse")
                    self._origin = self.stage.press(waiting, [self.study.keys.pulse]).time
                    self.stage.note(f"start pulse of session {trial.session}")
            elif break_every and (trial.number - 1) % break_every == 0:
                self.stage.read((self.words("common.rest", **progress), picture))
            if trial.interval_s:
                self.stage.hold(BLANK, trial.interval_s)
            self._holds = self.stage.holds
            yield trial

    def labelled(self, trial: BeliefTrial | JudgementTrial, answers: Row) -> Row:
        record = self.record
        return {
            **{"participant": record.participant, "group": record.group, "visit": record.visit},
            **{"session": trial.session, "trial": trial.number, **answers},
            **{"paused": self.stage.holds > self._holds, "sitting": len(record.sittings)},
            **{"pilot": record.pilot, "simulated": self.simulated},
        }

    def finish(self, trial: BeliefTrial | JudgementTrial, answers: Row, in_time: bool) -> None:
        self.recording.add(self.labelled(trial, answers))
        self.save()
        if not in_time:
            self.stage.hold(Scene("too slow", (Text(self.words("common.too_slow"), height=0.3),)), _TOO_SLOW_S)

    def save(self) -> None:
        """Return only once everything is on disk. Until then the task is on hold, unless the person is leaving."""
        while (error := self.try_to_save()) and not self.leaving:
            self.stage.note(f"could not save: {error.strerror}")
            text = self.words("experimenter.cannot_save", problem=error.strerror or error)
            self.stage.press(pages.page(text, kind="cannot save"))

    def try_to_save(self) -> OSError | None:
        """A few times, since a virus scanner or a sync client can hold a file for a moment."""
        self.sitting.last_active, fault = now(), None
        for _ in range(_ATTEMPTS):
            try:
                self.recording.save()
                return None
            except OSError as error:
                fault = error
                self.stage.screen.wait(0.1)
        return fault
