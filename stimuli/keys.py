"""Which keys do what."""

import string
from dataclasses import dataclass
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from .basics import Settings, Word
from .errors import did_you_mean

# The experimenter's keys.
MENU = "escape"
PAUSE = "p"
END = "e"
REALLY_END = "x"
# A key has the name of what is printed on it, on Windows, macOS and Linux alike.
KEY_NAMES = (
    *("return", "space", "tab", "backspace", "up", "down", "left", "right", "pageup", "pagedown", "home", "end"),
    *("comma", "period", "slash", "semicolon", "minus", "equal", "lctrl"),
    *string.ascii_lowercase,
    *string.digits,
    *(f"num_{digit}" for digit in string.digits),
    *(f"f{number}" for number in range(1, 13)),
)


def _known(name: str) -> str:
    name = {"enter": "return"}.get(name, name)
    if name not in KEY_NAMES:
        raise ValueError(f"'{name}' is no key name. {did_you_mean(name, KEY_NAMES)}")
    return name


Key = Annotated[Word[str], AfterValidator(_known)]


class KeyMap(Settings):
    """[keys] in study.toml."""

    confirm: Key = Field(
        default="return", description='Confirms, turns pages and starts a flash. Both Enter keys are "return".'
    )
    up: Key = Field(default="up", description="Raises a number, moves up, and goes back to the last item.")
    down: Key = Field(default="down", description="Lowers a number, and moves down.")
    left: Key = Field(default="left", description="Moves left on a scale, and back a page or a question.")
    right: Key = Field(default="right", description="Moves right on a scale.")
    rew: Key = Field(default="up", description="The risky choice. Up and down favour neither direction of tilt.")
    safe: Key = Field(default="down", description="The safe choice.")
    pulse: Key = Field(default="5", description="What the scanner sends. It counts only with wait_for_pulse.")
    wait_for_pulse: bool = Field(
        default=False, description="Start each session after the practice on a pulse, and count onsets from it."
    )

    @model_validator(mode="after")
    def _no_key_has_two_jobs(self) -> Self:
        pulse = ("pulse",) if self.wait_for_pulse else ()
        for jobs in (("confirm", "up", "down", "left", "right", *pulse), ("confirm", "rew", "safe", *pulse)):
            taken: dict[str, str] = {}
            for job in jobs:
                key = getattr(self, job)
                if key in taken:
                    raise ValueError(f"{taken[key]} and {job} are both '{key}'; give each its own key")
                taken[key] = job
        for job in ("confirm", *pulse):
            if getattr(self, job) in (PAUSE, END, REALLY_END):
                raise ValueError(f"{job} cannot be '{getattr(self, job)}', which the quit menu uses")
        return self

    @property
    def in_use(self) -> set[str]:
        pulse = [self.pulse] if self.wait_for_pulse else []
        return {self.confirm, self.up, self.down, self.left, self.right, self.rew, self.safe, *pulse}

    @property
    def can_type(self) -> bool:
        """Not if a button box or a scanner sends digits."""
        return not any(key[-1].isdigit() and not key.startswith("f") for key in self.in_use)


# A keypad key means its digit, unless that is of no use and the arrow beside it is.
KEYPAD_ARROWS = {"num_8": "up", "num_2": "down", "num_4": "left", "num_6": "right"}


@dataclass(frozen=True)
class KeyEvent:
    """A key going down or up, at a time in seconds on the screen's clock."""

    key: str
    time: float
    down: bool = True
    num_lock: bool = True
    early: bool = False  # it came before its screen could have been seen
