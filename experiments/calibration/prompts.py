"""Asking the assistant in the window, with a way back from every step."""

from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from ...stimuli.dial import Dial
from ...stimuli.scenes.calibration import entry
from ...stimuli.scenes.elements import Scene
from ..sitting.stage import GoBack, Stage

Done = TypeVar("Done")
_FOOTER = "Type the number.     Enter: confirm     Esc: go back or stop"


def ask_number(stage: Stage, question: str, low: float, high: float, grey: int | None = None) -> float:
    """Ask for a number from `low` to `high`. With `grey`, a patch of that grey is shown for the photometer."""
    dial = Dial(None, (low, high), typing=True, decimals=True)

    def draw(time: float) -> Scene:
        problem = f"{dial.refused} cannot be right. Please type a number from {low:g} to {high:g}."
        return entry(question, dial.text(time), problem if dial.refused else "", _FOOTER, grey)

    return stage.ask([dial], draw).numbers[0] or 0.0


def in_turn(count: int, step: Callable[[list[Done]], Done]) -> list[Done]:
    """Call `step` `count` times, giving it the results so far. Going back undoes the last result.

    Going back from the first step is left to the caller.
    """
    results: list[Done] = []
    while len(results) < count:
        try:
            results.append(step(results))
        except GoBack:
            if not results:
                raise
            results.pop()
    return results


def until_done(step: Callable[[], Done]) -> Done:
    """Run a step, and restart it if the assistant goes back: there is no earlier step, or none to be undone."""
    while True:
        with suppress(GoBack):
            return step()
