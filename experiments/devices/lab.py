"""The computer in front of us. Tests pass a fake in its place."""

import platform
from importlib.metadata import version

from .interface import Keys, Screen


class Lab:
    """PsychoPy is imported only when a window opens."""

    computer = platform.node()

    def count_screens(self) -> int:
        from .window import count_screens

        return count_screens()

    def open_screen(self, number: int, unattended: bool = False) -> Screen:
        from .window import Window

        return Window(number, unattended)

    def open_keys(self) -> Keys:
        from .keyboard import Keyboard

        return Keyboard()

    def software(self) -> dict[str, str]:
        packages = {name: version(name) for name in ("valencelab", "psychopy", "psychtoolbox", "numpy")}
        return packages | {"python": platform.python_version(), "system": platform.platform()}
