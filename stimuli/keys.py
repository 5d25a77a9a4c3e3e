"""Which keys do what, and how keys set a number."""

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
    up: Key = Field(default="up", description="Raises a number, and moves up in a list or the Affect Grid.")
    down: Key = Field(default="down", description="Lowers a number, and moves down.")
    left: Key = Field(default="left", description="Moves left on a scale, and back a page.")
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
TYPED = {"period": ".", "comma": ".", "num_decimal": "."} | {
    f"{pad}{digit}": digit for pad in ("", "num_") for digit in string.digits
}


@dataclass(frozen=True)
class KeyEvent:
    """A key going down or up, at a time in seconds on the screen's clock."""

    key: str
    time: float
    down: bool = True
    num_lock: bool = True


def held_steps(held_s: float) -> int:
    """Steps made by one press: one at once, then from 12 up to 45 a second, so that 1 to 99 takes 2.9 s."""
    running_s = max(held_s - 0.3, 0)
    speeding_s = min(running_s, 1.1)
    return 1 + int(12 * speeding_s + 15 * speeding_s**2 + 45 * (running_s - speeding_s))


class Dial:
    """A number that is moved by two keys, or typed. It follows the keys' own times, so a slow screen cannot change it.

    Without a `start` it is empty at first, and the first move goes to the middle.
    """

    def __init__(self, start: int | None, ends: Sequence[int], up: str, down: str, typing: bool = False) -> None:
        self._value = start
        self._low, self._high = ends
        self.typing = typing
        self._directions = {up: 1, down: -1}
        self._held: KeyEvent | None = None
        self._typed = ""

    def value(self, time: float) -> int | None:
        """The number at this time, which moves while a key is held. None while it is empty."""
        if self._held is None or self._value is None:
            return self._value
        moved = self._directions[self._held.key] * held_steps(time - self._held.time)
        return min(max(self._value + moved, self._low), self._high)

    def allows(self, value: int | None) -> bool:
        """A typed number can lie outside the scale."""
        return value is not None and self._low <= value <= self._high

    def feed(self, event: KeyEvent) -> None:
        """Take in a key's press or release."""
        if not event.down:
            if self._held is not None and event.key == self._held.key:
                self._value = self.value(event.time)
                self._held = None
        elif event.key in self._directions:
            if self._value is None:
                self._value = (self._low + self._high) // 2
            else:
                self._value = self.value(event.time)
                self._held = event
            self._typed = ""
        elif self.typing and (event.key == "backspace" or TYPED.get(event.key, "").isdigit()):
            self._type(event.key)

    def _type(self, key: str) -> None:
        if key == "backspace":
            self._typed = self._typed[:-1]
        else:  # a digit too many begins a new number
            full = len(self._typed) == len(str(self._high))
            self._typed = TYPED[key] if full else self._typed + TYPED[key]
        self._value = int(self._typed) if self._typed else None
        self._held = None
