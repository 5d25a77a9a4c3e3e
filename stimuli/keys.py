"""Which keys do what."""

import string
from collections.abc import Sequence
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
GO_BACK = "b"
_FOUR_BUTTONS = "With four buttons, make right the same as up and left the same as down, and name the fourth as spare"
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
        raise ValueError(f"'{name}' is not a key name. {did_you_mean(name, KEY_NAMES)}")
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
    spare: Annotated[Word[str], AfterValidator(lambda name: name and _known(name))] = Field(
        default="",
        description="For a box of four buttons, make right the same as up, and left as down. This fourth button\n"
        "then goes back, or leaves an item unanswered where that is allowed.",
    )
    rew: Key = Field(default="up", description="The risky choice. Up and down favour neither direction of tilt.")
    safe: Key = Field(default="down", description="The safe choice.")
    pulse: Key = Field(default="5", description="What the scanner sends. It counts only with wait_for_pulse.")
    wait_for_pulse: bool = Field(
        default=False, description="Start each session after the practice on a pulse, and count onsets from it."
    )

    @model_validator(mode="after")
    def _no_key_has_two_jobs(self) -> Self:
        pulse = ("pulse",) if self.wait_for_pulse else ()
        moving = ("up", "down", "spare") if self.one_pair else ("up", "down", "left", "right")
        for jobs in (("confirm", *moving, *pulse), ("confirm", "rew", "safe", *pulse)):
            taken: dict[str, str] = {}
            for job in jobs:
                key = getattr(self, job)
                if key in taken:
                    raise ValueError(f"{taken[key]} and {job} are both '{key}'; give each its own key. {_FOUR_BUTTONS}")
                taken[key] = job
        if self.one_pair != bool(self.spare):
            raise ValueError(f"spare is for a box of four buttons, which needs it. {_FOUR_BUTTONS}")
        for job in ("confirm", *pulse):
            if getattr(self, job) in (PAUSE, END, REALLY_END):
                raise ValueError(f"{job} cannot be '{getattr(self, job)}', which the quit menu uses")
        return self

    @property
    def one_pair(self) -> bool:
        """Whether the same two buttons move both ways."""
        return (self.up, self.down) == (self.right, self.left)

    @property
    def in_use(self) -> set[str]:
        pulse = [self.pulse] if self.wait_for_pulse else []
        return {*self.to_try, *pulse}

    @property
    def to_try(self) -> list[str]:
        """Each key that a participant presses."""
        keys = self.up, self.down, self.left, self.right, self.spare, self.rew, self.safe, self.confirm
        return [key for key in dict.fromkeys(keys) if key]

    def after_trials(self, used: Sequence[str]) -> list[str]:
        """The keys to press to go on after trials that are answered with the `used` keys.

        That is one key that the trials do not use or, if there is none, two of theirs in turn, twice over.
        """
        keys = [self.spare, self.right, self.down, self.left, self.up]
        if self.confirm not in ("return", "space"):  # a button box, which need not have the arrow keys
            keys = [key for key in keys if key not in KEYPAD_ARROWS.values()]
        free = [key for key in keys if key and key not in (self.confirm, *used)]
        return free[:1] or list(used[:2]) * 2

    @property
    def can_type(self) -> bool:
        """Whether numbers can be typed. They cannot if a button box or a scanner sends digits."""
        return not any(key[-1].isdigit() and not key.startswith("f") for key in self.in_use)


# Whatever the state of Num Lock, a keypad key means its digit where a number can be typed, and elsewhere its arrow.
KEYPAD_ARROWS = {"num_8": "up", "num_2": "down", "num_4": "left", "num_6": "right"}


@dataclass(frozen=True)
class KeyEvent:
    """A key going down or up, at a time in seconds on the screen's clock."""

    key: str
    time: float
    down: bool = True
    early: bool = False  # it came before its screen could have been seen
