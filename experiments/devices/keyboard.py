"""The real keyboard, through Psychtoolbox: each press and release once, with its own time."""

import sys
from typing import Any

from psychopy.hardware import keyboard

from ...stimuli.errors import UserError
from ...stimuli.keys import KeyEvent
from ...stimuli.scenes.elements import Scene
from .clock import CLOCK
from .interface import Screen
from .key_names import NO_KEYBOARD, Merger

_WINDOWS_KEYPAD_POINT = 110  # PsychoPy has no name for it


class Keyboard:
    def __init__(self, screen: Screen) -> None:
        if not keyboard.havePTB:
            raise UserError(
                "Psychtoolbox did not load, and PsychoPy's other keyboards lose keys. Install valencelab again."
            )
        try:
            # Muting would also drop releases. The stage ignores presses made without focus.
            self._device: Any = keyboard.KeyboardDevice(backend="ptb", muteOutsidePsychopy=False)
        except Exception as error:  # Psychtoolbox raises nothing more particular
            raise UserError(f"{NO_KEYBOARD} ({error})") from None
        if not self._device._buffers:
            raise UserError(NO_KEYBOARD)
        self._screen = screen
        self._keys = Merger()
        self._held: list[Any] = []

    def poll(self, scene: Scene) -> list[KeyEvent]:
        return self._keys.merge(self._timed(), self._screen.typed(), self._screen.now())

    def _timed(self) -> list[KeyEvent]:
        # The first call misses a tap that began and ended since the last poll; the second repeats earlier presses.
        presses = [*self._device.getKeys(waitRelease=False), *self._device.getKeys(waitRelease=True)]
        events = []
        for press in {id(press): press for press in presses}.values():
            name = "return" if press.name == "num_enter" else str(press.name)
            if sys.platform == "win32" and press.code == _WINDOWS_KEYPAD_POINT:
                name = "num_decimal"
            if not any(press is held for held in self._held):
                events.append(KeyEvent(name, CLOCK.steady(press.tDown)))
                self._held.append(press)
            if press.duration is not None:
                events.append(KeyEvent(name, CLOCK.steady(press.tDown + press.duration), down=False))
                self._held = [held for held in self._held if held is not press]
        return sorted(events, key=lambda event: event.time)
