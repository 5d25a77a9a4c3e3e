"""Asking the assistant for a number, in the window."""

from ...stimuli.keys import TYPED
from ...stimuli.scenes.calibration import entry
from ...stimuli.scenes.elements import Scene
from ..sitting.stage import Stage

_MODIFIERS = ("lshift", "rshift", "capslock", "numlock", "lalt", "ralt")
_FOOTER = "Type the number.     Backspace: correct     Enter: confirm"


def ask_number(
    stage: Stage, question: str, low: float, high: float, problem: str = "", grey: int | None = None
) -> float:
    """A number from `low` to `high`. `problem` is shown at first, and `grey` is a patch for the photometer."""
    typed = ""

    def draw(_: float) -> Scene:
        return entry(question, typed, problem, _FOOTER, grey)

    for event in stage.watch(draw, keypad="digits"):
        letter = TYPED.get(event.key, "")
        if not event.down:
            continue
        if event.key == "backspace":
            typed = typed[:-1]
        elif letter and len(typed) < 8 and not (letter == "." and "." in typed):
            typed += letter
        elif event.key == stage.keymap.confirm and typed.strip("."):
            if low <= float(typed) <= high:
                return float(typed)
            problem = f"{typed} cannot be right: it must be from {low:g} to {high:g}."
            typed = ""
        elif event.key not in (*_MODIFIERS, stage.keymap.confirm):  # passing over it could turn 36,5 into 365
            problem = "Please type digits only, and a decimal point if needed. Start the number again."
            typed = ""
    raise AssertionError("watching has no end without a deadline")
