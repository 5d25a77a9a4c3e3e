"""The one way in which keys set a number: an estimate, a point on a scale, or a measurement."""

import string
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

from .keys import KeyEvent

INTERRUPTED = "interrupted"  # a pseudo-key: the task was on hold, and some keys may have been lost
_DIGITS = {f"{pad}{digit}": digit for pad in ("", "num_") for digit in string.digits}
_TYPED = _DIGITS | dict.fromkeys(("period", "comma", "num_decimal"), ".")
_TYPED |= dict.fromkeys(("minus", "num_subtract"), "-")
_IGNORED_KEYS = (
    "lshift",
    "rshift",
    "lctrl",
    "rctrl",
    "lalt",
    "ralt",
    "capslock",
    "numlock",
    "left",
    "right",
    "up",
    "down",
)
_LONGEST_ENTRY = 8


def held_steps(held_s: float) -> int:
    """Steps made by one press: one at once, then from 12 up to 45 a second, so that 1 to 99 takes 2.9 s."""
    running_s = max(held_s - 0.3, 0)
    speeding_s = min(running_s, 1.1)
    return 1 + int(12 * speeding_s + 15 * speeding_s**2 + 45 * (running_s - speeding_s))


@dataclass
class Dial:
    """A number that is moved by two keys, or typed. It follows the keys' own times, so a slow screen cannot change it.

    Whatever is typed stands in the field as it was typed, and is judged whole when it is confirmed. So no key is passed
    over, and no part of an entry becomes a number by itself.
    """

    start: int | None  # without one it is empty, and the first move goes to the middle
    ends: Sequence[float]
    up: str = ""
    down: str = ""
    _: KW_ONLY
    typing: bool = False
    decimals: bool = False
    aside: str = ""  # a key that chooses to give no number

    def __post_init__(self) -> None:
        self.refused = ""  # the last entry, from its refusal until the next key
        self.set_aside = False
        self._dialled = self.start
        self._held: KeyEvent | None = None
        self._typed = ""
        self._closed = False  # an Enter that came too early to count has ended what was typed

    def number(self, time: float) -> float | None:
        """The number that confirming would give at this time. None while the field is empty or invalid."""
        low, high = self.ends
        if self._typed:
            digits = self._typed.replace(".", "", 1) if self.decimals else self._typed
            if not digits.isdigit() or len(self._typed) > _LONGEST_ENTRY:
                return None
            typed = float(self._typed) if self.decimals else int(self._typed)
            return typed if low <= typed <= high else None
        if self._held is None or self._dialled is None:
            return self._dialled
        moved = held_steps(time - self._held.time) * (1 if self._held.key == self.up else -1)
        return min(max(self._dialled + moved, low), high)

    def text(self, time: float) -> str:
        """What stands in the field at this time."""
        number = self.number(time)
        return self._typed[: _LONGEST_ENTRY + 1] or ("" if number is None else f"{number:g}")

    def accepts(self, event: KeyEvent) -> bool:
        """Handle the confirm key, and return whether the entry is valid. An invalid one is refused and cleared."""
        if event.early:
            self._closed = True
            return False
        if self.set_aside or self.number(event.time) is not None:
            return True
        self.refused = self.text(event.time) or self.refused
        self._empty()
        return False

    def feed(self, event: KeyEvent) -> None:
        """Take in any other key's press or release. Typing counts even if it is early, and nothing else does."""
        if event.key == INTERRUPTED:
            if self._typed:
                self._empty()
        elif not event.down:
            if self._held is not None and event.key == self._held.key:
                self.let_go(event.time)
        elif event.key in (self.up, self.down, self.aside):
            if not event.early:
                self._move(event)
        elif self.typing and event.key not in _IGNORED_KEYS:
            self._type(event)

    def has_use_for(self, key: str) -> bool:
        """Whether this key moves the number or types a part of it."""
        return key in (self.up, self.down, self.aside) or (self.typing and key in (*_TYPED, "backspace"))

    def let_go(self, time: float) -> None:
        """Stop at the number of this moment, even if a key is still held."""
        self._set(self.number(time))

    def _move(self, event: KeyEvent) -> None:
        number = self.number(event.time)
        self.refused = ""
        if event.key == self.aside:
            self._empty()
            self.set_aside = True
        elif number is None:
            self._set(sum(self.ends) // 2)
        else:
            self._set(number)
            self._held = event

    def _type(self, event: KeyEvent) -> None:
        # On a scale of single digits, each takes the place of the last.
        typed = "" if self._closed or (self.ends[1] < 10 and not self.decimals) else self._typed
        if event.key == "backspace":
            typed = self._typed[:-1]
        elif event.key in _TYPED:
            typed += _TYPED[event.key]
        elif typed:
            typed += "?"
        else:
            return
        self._empty()
        self._typed = typed
        self.refused = ""

    def _set(self, number: float | None) -> None:
        self._empty()
        self._dialled = None if number is None else int(number)

    def _empty(self) -> None:
        self._dialled = None
        self._held = None
        self._typed = ""
        self._closed = False
        self.set_aside = False
