"""The screens of a belief trial's steps, and the row that they make."""

import math
from collections.abc import Sequence
from typing import Literal

from ....analysis.store.records import Row
from ....stimuli.belief import scenes
from ....stimuli.belief.schedule import BeliefTrial
from ....stimuli.belief.steps import STEPS, reverse_if
from ....stimuli.dial import Dial
from ....stimuli.scenes import pages
from ....stimuli.scenes.elements import Scene
from ...sitting.run import Run
from ...sitting.scale import rate
from ...sitting.stage import Answer
from .news import Rate


class TrialScreen:
    """One event on the screen, with the numbers that stand below it and the row that they make."""

    def __init__(self, run: Run, trial: BeliefTrial, steps: Sequence[str]) -> None:
        self.run = run
        self.trial = trial
        self._steps = steps
        self._design = design = run.study.belief
        event = next(event for event in run.record.materials.events if event.text == trial.event)
        condition = trial.condition or run.record.condition
        self._words = scenes.in_condition(run.words, run.study, condition)
        self._ends = sorted(reverse_if(end, design.is_reversed(condition)) for end in design.answer_range)
        # A pass that has nothing but ratings is self-paced.
        self._deadline_s = design.deadline_s if STEPS.keys() & steps else 0
        self._numbers: dict[str, int] = {}
        self.row: Row = {
            "event": event.text,
            "valence": event.valence,
            "condition": condition,
            "scale_low": self._ends[0],
            "scale_high": self._ends[1],
        }
        if design.has_reversed:
            self.row["reversed"] = design.is_reversed(condition)

    def ask(self, step: str, can_go_back: bool) -> Literal["given", "missed", "back"]:
        """Ask for an estimate or a rating."""
        can_go_back &= not self._deadline_s  # going back would restart the deadline
        answer = self._estimate(step, can_go_back) if step in STEPS else self._rating(step, can_go_back)
        if answer and answer.went_back:
            self._numbers.pop(step, None)
            return "back"
        self.row |= self.run.answer_columns(step, answer)
        if answer is None:
            return "missed"
        if step in STEPS:
            self._numbers[step] = answer.whole[0]
        if self.row.keys() & {"br", "e2", "ebr2", "recalled"} and step != self._steps[-1]:
            self._save_as_interrupted()
        return "given"

    def show_rate(self, rate: Rate) -> None:
        """Show the base rate for its set time."""
        run = self.run
        self._numbers["br"] = rate.percent
        self.row |= {"br": rate.percent, "p_good": rate.p_good}
        self._save_as_interrupted()
        run.stage.hold(self._scene("br", {}), self._design.base_rate_s)
        self.row["br_onset"] = run.onset(run.stage.onset)

    def wait(self, seconds: float, can_go_back: bool) -> bool:
        """Leave the numbers on the screen for this time. False if the person went back to their last answer."""
        if not seconds:
            return True
        back = self._back_key if can_go_back and not self._deadline_s else ""
        return self.run.stage.hold(self._scene("wait", {}, self._hint_for(back)), seconds, back)

    def _save_as_interrupted(self) -> None:
        """Save the row so far, so that after a crash no event gets a second rate and no later estimate is lost."""
        self.run.save_open_trial(self.trial, self.row | {"status": "interrupted"})

    def _estimate(self, step: str, can_go_back: bool) -> Answer | None:
        run = self.run
        keys = run.study.keys
        low, high = (1, 99) if step == "recalled" else self._ends
        dial = Dial(self._start(step), (low, high), keys.up, keys.down, typing=self._design.typing and keys.can_type)
        back = self._back_key if can_go_back else ""
        hint = run.words("belief.typing_hint" if dial.typing else "belief.hint", lowest=low, highest=high)
        hints = "     ".join(filter(None, [hint, self._hint_for(back)]))

        def draw(time: float) -> Scene:
            scene = self._scene(step, {step: dial.number(time)}, hints, dial.text(time))
            if dial.refused:
                return pages.with_problem(scene, run.words("entry.refused", lowest=low, highest=high), y=-0.378)
            return scene

        return run.stage.turn([dial], draw, self._deadline_s or math.inf, back)

    def _start(self, step: str) -> int | None:
        """The number at which an estimate's dial starts, or None if it starts empty.

        As in the paper, eBR starts in the middle of the scale and each later estimate at the one before.
        An estimate whose forerunner is not on the screen starts empty, as does eBR where E2 is left for a later pass.
        """
        if step in self._numbers:  # they have gone back to it
            return self._numbers[step]
        if step == "ebr" and not self._numbers and "e2" in self._steps:
            return sum(self._ends) // 2
        return self._numbers.get(STEPS[step].starts_at)

    def _rating(self, step: str, can_go_back: bool) -> Answer | None:
        labels = scenes.rating_labels(self._words, self.run.study, step)
        place = self.trial.number, self._design.lengths[self.trial.session]
        question, item = self._words(f"step.{step}"), self.trial.event
        if "br" in self._numbers:  # the question may be about the rate
            item += f"\n{self._words('step.br')} {self._words('belief.percent', number=self._numbers['br'])}"
        return rate(self.run.stage, question, item, labels, place, can_go_back, seconds=self._deadline_s)

    @property
    def _back_key(self) -> str:
        keys = self.run.study.keys
        return keys.spare or keys.left

    def _hint_for(self, back: str) -> str:
        return self._words("entry.back", left=self._words.key(back)) if back else ""

    def _scene(self, step: str, being_set: scenes.Numbers, footer: str = "", typed: str = "") -> Scene:
        heading = self.run.optional("common.practice") if self.trial.session == "practice" else ""
        numbers = {**self._numbers, **being_set}
        return scenes.trial_scene(self._words, self.trial, numbers, step, footer, typed, heading)
