"""This computer's screens, keyboard and recorders. Tests pass a fake in their place."""

import platform
import shutil
import subprocess
import sys
from functools import cached_property
from importlib.metadata import version
from importlib.util import find_spec

from ...stimuli.errors import UserError
from ...stimuli.markers import MarkerSettings
from .interface import Keys, Recorder, Screen


def require_psychopy() -> None:
    """Refuse to go on where only the analysis is installed."""
    if find_spec("psychopy") is None:
        raise UserError(
            f"This needs a window, and PsychoPy comes only with Python 3.11 (this is {platform.python_version()}). In "
            "a clone of valencelab, run: uv tool install --python 3.11 --compile-bytecode ."
        )


class Lab:
    """Opens this computer's devices. PsychoPy is imported only when a window opens."""

    @cached_property
    def computer(self) -> str:
        if sys.platform == "darwin":  # where the host name follows the network
            return subprocess.run(
                ["scutil", "--get", "ComputerName"], capture_output=True, encoding="utf-8", check=False
            ).stdout.strip()
        return platform.node()

    @property
    def meter_command(self) -> list[str]:
        """The command that starts ArgyllCMS's spotread. Empty if that is not installed."""
        program = shutil.which("spotread")
        return [program] if program else []

    def count_screens(self) -> int:
        require_psychopy()
        from .window import count_screens

        return count_screens()

    def open_screen(self, number: int, unattended: bool = False) -> Screen:
        require_psychopy()
        from .window import Window

        return Window(number, unattended)

    def open_keys(self, screen: Screen) -> Keys:
        from .keyboard import Keyboard

        return Keyboard(screen)

    def open_recorder(self, settings: MarkerSettings) -> Recorder:
        from .recorders import open_recorder

        return open_recorder(settings)

    def software(self) -> dict[str, str]:
        packages = {name: version(name) for name in ("valencelab", "psychopy", "psychtoolbox", "numpy")}
        return packages | {"python": platform.python_version(), "system": platform.platform()}
