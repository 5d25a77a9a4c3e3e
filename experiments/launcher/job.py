"""Work that must not hold up the window. A command has a process of its own, so that a crash cannot reach it."""

import re
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Literal, TypeVar

from PyQt6.QtCore import QObject, QProcess, QProcessEnvironment, QTimer

Done = TypeVar("Done")
_LOOK_EVERY_MS = 20
_NAMED_VALUE = re.compile("\x1f(\\w+)\x1f(.*?)\r?$", re.MULTILINE)


@dataclass(frozen=True)
class Outcome:
    """How a command ended, with its stdout (`said`), its stderr, and the `action` of any UserError."""

    how: Literal["finished", "failed", "refused", "crashed"]  # a timing pilot that ran can have failed
    said: str
    errors: str
    action: str = ""


def start(parent: QObject, module: str, arguments: Sequence[object], then: Callable[[Outcome], None]) -> QProcess:
    """Run a Python module in a process of its own, and call `then` with the outcome."""
    process, environment = QProcess(parent), QProcessEnvironment.systemEnvironment()
    environment.insert("VALENCELAB_LAUNCHER", "1")
    environment.insert("COLUMNS", "200")
    process.setProcessEnvironment(environment)

    def ended(status: int, exit_status: QProcess.ExitStatus) -> None:
        streams = process.readAllStandardOutput(), process.readAllStandardError()
        said, errors = (stream.data().decode(errors="replace") for stream in streams)
        told, errors = dict(_NAMED_VALUE.findall(errors)), _NAMED_VALUE.sub("", errors).strip()
        if exit_status != QProcess.ExitStatus.NormalExit or status not in (0, 1, 2) or "Traceback" in errors:
            then(Outcome("crashed", said.strip(), errors))
        else:
            then(Outcome(("finished", "failed", "refused")[status], said.strip(), errors, told.get("action", "")))

    def faulted(error: QProcess.ProcessError) -> None:
        if error == QProcess.ProcessError.FailedToStart:  # after which Qt never says that it has finished
            cause = f"{process.program()} could not be started ({process.errorString()}). Install valencelab again."
            then(Outcome("refused", "", cause))

    process.finished.connect(ended)
    process.errorOccurred.connect(faulted)
    process.start(sys.executable, ["-m", module, *map(str, arguments)])
    return process


def in_a_thread(parent: QObject, action: Callable[[], Done], then: Callable[[Future[Done]], None]) -> None:
    """Run `action`, which must not touch the window, in a thread. `then` gets its future on the window's thread."""
    result = Future[Done]()
    timer = QTimer(parent)

    def act() -> None:
        try:
            result.set_result(action())
        except Exception as error:
            result.set_exception(error)

    def look() -> None:
        if result.done():
            timer.stop()
            timer.deleteLater()
            then(result)

    timer.timeout.connect(look)
    timer.start(_LOOK_EVERY_MS)
    threading.Thread(target=act, daemon=True).start()
