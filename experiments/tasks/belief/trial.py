"""The steps that a belief trial is made of."""

import math
from collections.abc import Sequence
from typing import Literal

from ....analysis.store.records import Row
from ....stimuli.belief import scenes
from ....stimuli.belief.design import RATING_STEPS
from ....stimuli.belief.schedule import BeliefTrial
from ....stimuli.dial import Dial
from ....stimuli.scenes import pages
from ....stimuli.scenes.elements import Scene
from ...sitting.run import Run
from ...sitting.scale import rate
from .news import Rate

Result = Literal["given", "missed", "back"]


class TrialScreen:
    """One event on the screen, with the numbers that stand below it and the row that they make."""

    def __init__(self, run: Run, trial: BeliefTrial) -> None:
        self.run = run
        self.trial = trial
        self.design = run.study.belief
        event = next(event for event in run.record.materials.events if event.text == trial.event)
        low, high = self.design.answer_range
        self.middle = (low + high) // 2
        self.numbers: dict[str, int] = {}
        self.row: Row = {
            "event": event.text,
            "valence": event.valence,
            "condition": event.condition or run.record.condition,
            "scale_low": low,
            "scale_high": high,
        }

    def estimate(
        self, step: str, start: int | None, ends: Sequence[int] = (), then_wait_s: float = 0, can_go_back: bool = False
    ) -> Result:
        """Let the person set and confirm a number, within the answer scale or these `ends`.

        During the wait after it they can still go back to it, and it then starts where they left it.
        """
        while True:
            result = self._ask(step, self.numbers.get(step, start), ends, can_go_back)
            if result != "given" or not then_wait_s:
                return result
            waiting = self._scene("wait", {}, self._back_hint)
            if self.run.stage.hold(waiting, then_wait_s, self._back_key):
                return result

    def _ask(self, step: str, start: int | None, ends: Sequence[int], can_go_back: bool) -> Result:
        run = self.run
        keys = run.study.keys
        low, high = ends or self.design.answer_range
        dial = Dial(start, (low, high), keys.up, keys.down, typing=self.design.typing and keys.can_type)
        back = self._back_key if can_go_back else ""
        hints = [run.words("belief.typing_hint" if dial.typing else "belief.hint", lowest=low, highest=high)]
        if back:
            hints.append(self._back_hint)

        def draw(time: float) -> Scene:
            scene = self._scene(step, {step: dial.number(time)}, "     ".join(hints), dial.text(time))
            if dial.refused:
                return pages.with_problem(scene, run.words("entry.refused", lowest=low, highest=high), y=-0.378)
            return scene

        answer = run.stage.turn([dial], draw, self.design.deadline_s or math.inf, back)
        if answer and answer.went_back:
            self.numbers.pop(step, None)
            return "back"
        self.row[f"{step}_onset"] = run.onset(run.stage.onset)
        if answer is None:
            return "missed"
        self.numbers[step] = answer.whole[0]
        self.row[step] = answer.whole[0]
        self.row[f"{step}_rt"] = round(answer.time - run.stage.onset, 4)
        return "given"

    def show_rate(self, rate: Rate) -> None:
        """Show the base rate for its set time."""
        run = self.run
        self.numbers["br"] = rate.percent
        self.row |= {"br": rate.percent, "p_good": rate.p_good}
        # On disk before it is seen, so that even after a crash this event is not shown again with another rate.
        run.record.open_trial = run.labelled(self.trial, self.row | {"status": "interrupted"})
        run.save()
        run.stage.hold(self._scene("br", {}), self.design.base_rate_s)
        self.row["br_onset"] = run.onset(run.stage.onset)

    def rate(self, name: str, can_go_back: bool) -> Result:
        """Let the person rate the event on one scale."""
        question, lowest, highest = self.run.words.each(f"belief.{name}")
        labels = [lowest, *[""] * (RATING_STEPS - 2), highest]
        place = self.trial.number, self.design.trials
        answer = rate(self.run.stage, question, self.trial.event, labels, place, can_go_back)
        if answer.went_back:
            return "back"
        self.row[name] = answer.whole[0]
        return "given"

    @property
    def _back_key(self) -> str:
        """None where answers have a deadline, which going back would start afresh."""
        keys = self.run.study.keys
        return "" if self.design.deadline_s else keys.spare or keys.left

    @property
    def _back_hint(self) -> str:
        words = self.run.words
        return words("entry.back", left=words.key(self._back_key)) if self._back_key else ""

    def _scene(self, step: str, being_set: scenes.Numbers, footer: str = "", typed: str = "") -> Scene:
        heading = self.run.optional("common.practice") if self.trial.session == "practice" else ""
        numbers = {**self.numbers, **being_set}
        return scenes.trial_scene(self.run.words, self.trial, numbers, step, footer, typed, heading)
