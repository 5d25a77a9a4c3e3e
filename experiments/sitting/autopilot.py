"""A simulated participant at the keys. Its answers go through the same trial code as a person's."""

from collections.abc import Callable, Mapping
from typing import Any

from ...stimuli.basics import generator
from ...stimuli.keys import MENU, PAUSE, KeyEvent, KeyMap
from ...stimuli.scenes.elements import Scene
from ..devices.interface import Screen

# Gives a simulated participant's keys for a scene's kind and facts, or None if the scene is not this task's.
Answerer = Callable[[str, Mapping[str, Any]], list[str] | None]


class Autopilot:
    """A simulated keyboard. It answers the screens that every task has, and leaves the rest to `answerer`."""

    def __init__(self, screen: Screen, keymap: KeyMap, seed: int, answerer: Answerer) -> None:
        self._screen = screen
        self._keymap = keymap
        self._answerer = answerer
        self._mood = generator(seed, "mood")
        self._carry_on = False

    def poll(self, scene: Scene) -> list[KeyEvent]:
        time = self._screen.now()
        return [KeyEvent(key, time, down) for key in self.keys_for(scene.kind, scene.facts) for down in (True, False)]

    def keys_for(self, kind: str, facts: Mapping[str, Any]) -> list[str]:
        """The keys to tap on a scene of this kind."""
        keys = self._keymap
        match kind:
            case "page":
                return [keys.confirm]
            case "stop":
                return facts["keys"]
            case "grid":
                across, upwards = self._mood.binomial(8, 0.55, 2) - 4
                if keys.one_pair:
                    return [*steps(across, keys.right, keys.left), keys.confirm]
                return [*steps(across, keys.right, keys.left), *steps(upwards, keys.up, keys.down), keys.confirm]
            case "rating":
                return [keys.right, *steps(self._mood.binomial(4, 0.35) - 2, keys.right, keys.left), keys.confirm]
            case "options":
                return [*steps(facts["right"] + 1, keys.down, keys.up), keys.confirm]
            case "check":
                return ["space"]
            case "pulse":
                return [keys.pulse]
            case "fetch" | "finished" | "cannot save" | "lost recorder":
                self._carry_on = kind == "fetch"
                return [MENU]
            case "menu":  # anyone else who opens it wants the run to stop
                key = keys.confirm if self._carry_on else PAUSE
                self._carry_on = False
                return [key]
        return self._answerer(kind, facts) or []


def steps(distance: int, more: str, less: str) -> list[str]:
    """The taps that move a number by this distance."""
    return [more if distance > 0 else less] * abs(distance)
