"""Merging Psychtoolbox's key events with the window's into one stream.

Psychtoolbox times keys exactly, but names them by their place on a US keyboard, and knows only the keyboards that were
plugged in when it started. The window knows what is printed on a key and hears every keyboard, but is told a little
late and repeats a held key. So times come from the first and names from the second, which also stands in while the
first is silent.
"""

import math
import string
from dataclasses import replace

from ...stimuli.keys import KeyEvent

NO_KEYBOARD = (
    "No keyboard can be read. Plug in the keyboard or button box, and start again. On macOS, allow your terminal under "
    "System Settings, Privacy & Security, Input Monitoring, then open the terminal again."
)
_MARKS = "comma period slash semicolon minus equal apostrophe bracketleft bracketright backslash quoteleft grave less"
_BY_LAYOUT = {*string.ascii_lowercase, *_MARKS.split()}
# The window's names for keypad keys while Num Lock is off, and for its Enter.
_UNLOCKED = "insert end down page_down left begin right home up page_up"
_KEYPAD = {f"num_{name}": f"num_{digit}" for digit, name in enumerate(_UNLOCKED.split())}
_KEYPAD |= {"num_next": "num_3", "num_prior": "num_9", "num_enter": "return", "enter": "return"}
_KEYPAD |= {"num_delete": "num_decimal", "num_separator": "num_decimal"}
_FIXED_KEYS = {"return", "space", "tab", "backspace", "escape", "up", "down", "left", "right", "lshift", "rshift"}
_WAIT_S = 0.05
_SILENCE_S = 1.0
_REPEAT_S = 0.02


class Merger:
    """Combines Psychtoolbox's key times (`timed`) with the window's key names (`typed`)."""

    def __init__(self) -> None:
        self._timed: list[tuple[KeyEvent, float]] = []  # each with when we learnt of it
        self._typed: list[KeyEvent] = []
        self._printed: dict[str, str] = {}
        self._held: dict[str, KeyEvent] = {}
        self._down_in_window_only: set[str] = set()
        self._heard = -math.inf

    def merge(self, timed: list[KeyEvent], typed: list[KeyEvent], now: float) -> list[KeyEvent]:
        self._timed += [(event, now) for event in timed]
        self._typed += [replace(event, key=_KEYPAD.get(event.key, event.key)) for event in typed]
        if self._timed or self._held:
            self._heard = now
        events = []
        while self._timed and (named := self._named(*self._timed[0], now)):
            events.append(named)
            del self._timed[0]
        if not self._timed:
            events += self._window_only_events(now)
        return events

    def _named(self, event: KeyEvent, learnt: float, now: float) -> KeyEvent | None:
        """The event under the name printed on its key. None while the window has yet to report that name."""
        if not event.down:
            return replace(self._held.pop(event.key, event), time=event.time, down=False)
        if event.key in _BY_LAYOUT:
            if twin := next((typed for typed in self._typed if typed.down and _may_be_layout_key(typed.key)), None):
                self._typed.remove(twin)
                if twin.key not in (held.key for held in self._held.values()):
                    self._printed[event.key] = twin.key
            elif now - learnt < _WAIT_S and event.key not in self._printed:
                return None
        named = replace(event, key=self._printed.get(event.key, event.key))
        self._held[event.key] = named
        return named

    def _window_only_events(self, now: float) -> list[KeyEvent]:
        """The events that only the window got, once it is clear that they came from a keyboard plugged in later."""
        events = []
        while self._typed and now - self._typed[0].time > _WAIT_S:
            event = self._typed.pop(0)
            if self._typed and _is_repeat(event, self._typed[0]):
                del self._typed[0]
            elif event.down and event.time - self._heard > _SILENCE_S and event.key not in self._down_in_window_only:
                self._down_in_window_only.add(event.key)
                events.append(event)
            elif not event.down and event.key in self._down_in_window_only:
                self._down_in_window_only.remove(event.key)
                events.append(event)
        return events


def _is_repeat(event: KeyEvent, following: KeyEvent) -> bool:
    """Whether these two events are a held key's auto-repeat: a release with a press straight after it."""
    return not event.down and following.down and following.key == event.key and following.time - event.time < _REPEAT_S


def _may_be_layout_key(name: str) -> bool:
    """Whether a key of this name could stand where a US keyboard has a letter or a mark."""
    return bool(name) and name not in _FIXED_KEYS and not name.startswith("num_") and name not in string.digits


if __name__ == "__main__":  # for the launcher, which must not hold the keyboard itself
    from psychtoolbox import hid

    raise SystemExit(not hid.get_keyboard_indices()[0])
