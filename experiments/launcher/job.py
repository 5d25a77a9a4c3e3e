"""A command run from the launcher. It has a process of its own, so that a crash cannot reach the launcher."""

import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from PyQt6.QtCore import QObject, QProcess, QProcessEnvironment

_BUTTONS = {
    r"--resume": "Resume",
    r"add --pilot": "press Pilot",
    r"add --visit": "set Visit",
    r"([Rr]un:? )?`?valencelab calibrate`?": "press Calibrate",
    r"valencelab timing( --out timing)?": "press Timing pilot",
    r"valencelab enrol \S+": "press Enrol",
    r"valencelab init DIR": "press New study",
}


@dataclass(frozen=True)
class Outcome:
    how: Literal["finished", "refused", "crashed"]
    said: str
    errors: str


def start(parent: QObject, arguments: Sequence[object], then: Callable[[Outcome], None]) -> QProcess:
    process, environment = QProcess(parent), QProcessEnvironment.systemEnvironment()
    environment.insert("PYTHONUTF8", "1")
    environment.insert("COLUMNS", "200")
    process.setProcessEnvironment(environment)

    def ended(status: int, exit_status: QProcess.ExitStatus) -> None:
        streams = process.readAllStandardOutput(), process.readAllStandardError()
        said, errors = (stream.data().decode(errors="replace").strip() for stream in streams)
        status = status if exit_status == QProcess.ExitStatus.NormalExit else -1
        failed_pilot = status == 1 and arguments[0] == "timing" and "Traceback" not in errors
        then(
            Outcome(
                "finished" if status == 0 or failed_pilot else "refused" if status == 2 else "crashed", said, errors
            )
        )

    process.finished.connect(ended)
    process.start(sys.executable, ["-m", "valencelab.experiments", *map(str, arguments)])
    return process


def with_buttons(message: str) -> str:
    """Messages advise commands, and the launcher has buttons for them."""
    for command, button in _BUTTONS.items():
        message = re.sub(command, button, message)
    return message
