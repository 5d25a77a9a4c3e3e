"""What all of the launcher's actions share: the open study, the last message, and the command that is running."""

import sys
import webbrowser
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from PyQt6.QtCore import QObject, QProcess, pyqtSignal
from PyQt6.QtGui import QGuiApplication
from PyQt6.QtWidgets import QWidget

from ...analysis.formats import disk
from ...stimuli.errors import UserError
from ..devices.lab import Lab
from ..devices.monitors import name_of
from ..devices.profiles import home
from ..tasks import SCRIPTS
from . import checks, job
from .job import Done
from .open_study import OpenStudy

_CRASHED = "That stopped unexpectedly. Every finished trial is saved, and a run can be resumed."
_WITH_A_WINDOW = ("run", "debrief", "calibrate", "timing", "keys", "demo")


@dataclass(frozen=True)
class Message:
    text: str = ""
    tone: Literal["plain", "success", "error"] = "plain"
    remedy: str = ""  # the `action` of a UserError


class LauncherState(QObject):
    changed = pyqtSignal()
    window_opens = pyqtSignal()  # a command is about to open a full-screen window
    window_closed = pyqtSignal()

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self.window = window  # over which dialogs open
        self.computer = Lab().computer
        self.opened: OpenStudy | None = None
        self.message = Message()
        self.busy = False
        self.process: QProcess | None = None
        self.staff = False
        self.keys_tried = False
        self.screen: int | None = None
        self._display_refused = False
        self._memory = home() / "last-study.txt"

    @property
    def study(self) -> OpenStudy:
        if self.opened is None:
            raise UserError("Open a study first.")
        return self.opened

    @property
    def options(self) -> list[object]:
        """The --study and --screen options for a command that opens a window."""
        return ["--study", self.study.folder.root, *(["--screen", self.screen] if self.screen else [])]

    def display_and_timing(self) -> tuple[checks.Check | None, checks.Check | None]:
        """Check the display and its timing against the monitors that are connected now."""
        monitors = []
        for screen in QGuiApplication.screens():
            size = screen.size() * screen.devicePixelRatio()
            window = screen.size() if sys.platform == "darwin" else size
            size_px, window_px = ((one.width(), one.height()) for one in (size, window))
            monitors.append(checks.Monitor(name_of(screen), size_px, screen.refreshRate(), window_px))
        study = self.study.overview.study
        return checks.display_and_timing(study, self.computer, self.screen, monitors, self._display_refused)

    def _tests_the_display(self, arguments: list[object]) -> bool:
        """Whether this command is refused on a display that is not ready."""
        if arguments[0] != "run" or "--pilot" in arguments:
            return arguments[0] in ("calibrate", "timing")
        return any(
            task in arguments and script.display_needs(self.study.overview.study) for task, script in SCRIPTS.items()
        )

    def open(self, root: Path) -> None:
        """Open a study, and remember it for the next launch. If it is refused, the current study stays open."""
        opened = OpenStudy(self, root.resolve())
        if self.opened:
            self.opened.close()
        self.opened = opened
        opened.changed.connect(self.changed)
        disk.replace_file(self._memory, str(opened.folder.root).encode())
        self.tell("")

    def open_the_last(self) -> None:
        if self._memory.is_file():
            self.open(Path(self._memory.read_text("utf-8", "replace")))

    def tell(self, text: str, tone: Literal["plain", "success", "error"] = "plain", remedy: str = "") -> None:
        self.message = Message(text, tone, remedy)
        self.changed.emit()

    def attempt(self, action: Callable[[], None]) -> None:
        """Run an action, and show any UserError or OSError as a message."""
        try:
            action()
        except UserError as error:
            self.tell(str(error), "error", error.action)
        except OSError as error:
            remedy = "Check that the drive is there, and that no program has it open."
            self.tell(f"{error.filename}: {error.strerror}. {remedy}", "error")

    def work(self, action: Callable[[], Done], then: Callable[[Done], None]) -> None:
        """Run a slow action in a thread, and pass its result to `then`. No other action can begin meanwhile."""

        def finish(result: Future[Done]) -> None:
            self.busy = False
            self.tell("")
            self.attempt(lambda: then(result.result()))

        self.busy = True
        self.tell("One moment…")
        job.in_a_thread(self, action, finish)

    def command(
        self, doing: str, arguments: list[object], report: Path | None = None, then: Callable[[], None] | None = None
    ) -> None:
        """Run a valencelab command, and open its `report`. `doing` is shown meanwhile."""

        def report_back(outcome: job.Outcome) -> None:
            self.process = None
            self.busy = False
            self.window_closed.emit()
            if self._tests_the_display(arguments):
                self._display_refused = outcome.action in ("calibrate", "timing")
            if self.opened:
                self.attempt(self.opened.refresh)
            if outcome.how == "crashed":
                self.tell(f"{_CRASHED}\n{outcome.errors[-1500:]}".strip(), "error")
            elif outcome.how == "refused":
                self.tell(outcome.errors, "error", outcome.action)
            elif outcome.how == "failed":
                self.tell(outcome.said, "error")
            else:
                self.tell(f"The report is in {report}" if report else outcome.said, "success")
            if outcome.how in ("finished", "failed") and report and report.is_file():
                webbrowser.open(report.as_uri())
            if outcome.how == "finished" and then:
                self.attempt(then)

        self.busy = True
        self.tell(doing)
        if arguments[0] in _WITH_A_WINDOW:
            self.window_opens.emit()
        started = job.start(self, "valencelab.experiments", arguments, report_back)
        self.process = started if self.busy else None
