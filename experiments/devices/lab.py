"""The computer in front of us. Tests pass a fake in its place."""

import platform
import subprocess
import sys
from functools import cached_property
from importlib.metadata import version

from .interface import Keys, Screen


class Lab:
    """PsychoPy is imported only when a window opens."""

    @cached_property
    def computer(self) -> str:
        if sys.platform == "darwin":  # where the host name follows the network
            return subprocess.run(
                ["scutil", "--get", "ComputerName"], capture_output=True, encoding="utf-8", check=False
            ).stdout.strip()
        return platform.node()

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
