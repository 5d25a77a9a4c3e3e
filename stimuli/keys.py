"""Which keys do what, and how a held key moves a number."""

import string
from dataclasses import dataclass
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from .basics import Settings, Word
from .errors import did_you_mean

# The experimenter's keys. None moves between QWERTY and QWERTZ, since Linux and macOS name keys by position.
MENU, PAUSE, END, REALLY_END = "escape", "p", "e", "x"
# Names that PsychoPy gives on Windows, macOS and Linux alike.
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
                if (other := taken.setdefault(getattr(self, job), job)) != job:
                    raise ValueError(f"{other} and {job} are both '{getattr(self, job)}'; give each its own key")
        for job in ("confirm", *pulse):
            if getattr(self, job) in (PAUSE, END, REALLY_END):
                raise ValueError(f"{job} cannot be '{getattr(self, job)}', which the quit menu uses")
        return self


@dataclass(frozen=True)
class KeyEvent:
    key: str
    time: float
    down: bool = True


def held_steps(held_s: float) -> int:
    """Steps made by one press: one at once, then from 12 up to 45 a second, so that 1 to 99 takes 2.9 s."""
    running_s = max(held_s - 0.3, 0)
    speeding_s = min(running_s, 1.1)
    return 1 + int(12 * speeding_s + 15 * speeding_s**2 + 45 * (running_s - speeding_s))


class Dial:
    """A number moved by two keys. It follows the keys' own times, so a slow screen cannot change an answer."""

    def __init__(self, value: int, low: int, high: int, up: str, down: str) -> None:
        self._value, self._low, self._high = value, low, high
        self._directions = {up: 1, down: -1}
        self._held: KeyEvent | None = None

    def value(self, time: float) -> int:
        if self._held is None:
            return self._value
        moved = self._directions[self._held.key] * held_steps(time - self._held.time)
        return min(max(self._value + moved, self._low), self._high)

    def feed(self, event: KeyEvent) -> None:
        released = self._held is not None and not event.down and event.key == self._held.key
        if released or (event.down and event.key in self._directions):
            self._value = self.value(event.time)
            self._held = event if event.down else None
