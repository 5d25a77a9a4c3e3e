"""Asking the assistant for a number, in the window."""

from ...stimuli.dial import Dial
from ...stimuli.scenes.calibration import entry
from ...stimuli.scenes.elements import Scene
from ..sitting.stage import Stage

_FOOTER = "Type the number.     Backspace: correct     Enter: confirm"


def ask_number(stage: Stage, question: str, low: float, high: float, grey: int | None = None) -> float:
    """A number from `low` to `high`. `grey` is a patch for the photometer."""
    dial = Dial(None, (low, high), typing=True, decimals=True)

    def draw(time: float) -> Scene:
        problem = f"{dial.refused} cannot be right. Please type a number from {low:g} to {high:g}."
        return entry(question, dial.text(time), problem if dial.refused else "", _FOOTER, grey)

    return stage.ask([dial], draw).numbers[0] or 0.0
