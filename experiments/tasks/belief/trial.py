"""The steps that a belief trial is made of."""

import math
from collections.abc import Sequence
from functools import partial

from ....analysis.store.records import Row
from ....stimuli.belief import scenes
from ....stimuli.belief.design import RATING_STEPS
from ....stimuli.belief.schedule import BeliefTrial
from ....stimuli.keys import Dial
from ....stimuli.scenes import pages
from ....stimuli.scenes.elements import Scene
from ...sitting.run import Run
from .news import Rate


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

    def estimate(self, step: str, start: int | None, ends: Sequence[int] = ()) -> bool:
        """Let the person set and confirm a number, within the answer scale or these `ends`. False if time ran out."""
        run = self.run
        keys = run.study.keys
        low, high = ends or self.design.answer_range
        dial = Dial(start, (low, high), keys.up, keys.down, typing=self.design.typing and keys.can_type)
        hint = run.words("belief.typing_hint" if dial.typing else "belief.hint", lowest=low, highest=high)

        def draw(number: int | None) -> Scene:
            return scenes.trial_scene(run.words, self.trial, {**self.numbers, step: number}, step, hint)

        answer = run.stage.turn([dial], draw, self.design.deadline_s or math.inf)
        self.row[f"{step}_onset"] = run.onset(run.stage.onset)
        if answer is None:
            return False
        self.numbers[step] = answer.value[0]
        self.row[step] = answer.value[0]
        self.row[f"{step}_rt"] = round(answer.time - run.stage.onset, 4)
        return True

    def wait(self, seconds: float) -> None:
        """Leave the numbers so far standing."""
        if seconds:
            self.run.stage.hold(scenes.trial_scene(self.run.words, self.trial, self.numbers, "wait"), seconds)

    def show_rate(self, rate: Rate) -> None:
        """Show the base rate for its set time."""
        run = self.run
        self.numbers["br"] = rate.percent
        self.row |= {"br": rate.percent, "p_good": rate.p_good}
        # On disk before it is seen, so that even after a crash this event is not shown again with another rate.
        run.record.open_trial = run.labelled(self.trial, self.row | {"status": "interrupted"})
        run.save()
        scene = scenes.trial_scene(run.words, self.trial, self.numbers, "br")
        self.row["br_onset"] = run.onset(run.stage.hold(scene, self.design.base_rate_s))

    def rate(self, name: str) -> None:
        """Let the person rate the event on one scale."""
        run = self.run
        question, lowest, highest = run.words.each(f"belief.{name}")
        labels = [lowest, *[""] * (RATING_STEPS - 2), highest]
        draw = partial(pages.rating, question, self.trial.event, labels, run.words("mood.item_hint"))
        answer = run.stage.choose(draw, RATING_STEPS, (run.study.keys.left, run.study.keys.right), first=2)
        self.row[name] = answer.value + 1
