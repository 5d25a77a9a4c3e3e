"""The launcher's state: the open study, the chosen person, what was last said, and the command that is running."""

import webbrowser
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial, reduce
from pathlib import Path

from PyQt6.QtCore import QEvent, QProcess
from PyQt6.QtGui import QCloseEvent, QGuiApplication

from ...analysis.formats import disk
from ...analysis.store.folder import StudyFolder
from ...analysis.store.snapshot import NOBODY, Problem, Snapshot
from ...analysis.study.status import Overview, ParticipantStatus, overview
from ...stimuli.errors import UserError
from ..devices.lab import Lab
from ..devices.profiles import home
from ..study import enrolment
from . import day, job
from .job import Done
from .view import View

_CRASHED = "That stopped unexpectedly. Every finished trial is saved, and a run can be resumed."
_BUTTONS = {
    "calibrate": "Calibrate",
    "timing": "Timing pilot",
    "settings": "Settings",
    "enrol": "Next step",
    "resume": "Next step",
}
_WITH_A_WINDOW = ("run", "debrief", "calibrate", "timing", "keys")


class Base(View):
    def __init__(self) -> None:
        super().__init__(lambda name: self.attempt(getattr(self, name.lower().replace(" ", "_").replace("-", "_"))))
        self.found: Overview | None = None
        self.chosen: tuple[str, bool] | None = None  # an ID, and whether it is a pilot's
        self.problems: list[str] | None = []  # None while the study is being checked
        self._reading = 0  # how many readings of the whole study have been started
        self._read_since: set[str] = set()  # the people who have been read again since the last one started
        self._working = False
        self.keys_tried, self.editing, self.process = False, False, None
        self._keyboard: bool | None = None
        self._told, self._memory, self._computer = ("", ""), home() / "last-study.txt", Lab().computer
        self.root = Path(self._memory.read_text("utf-8", "replace")) if self._memory.is_file() else None
        self.screens.addItem("The calibrated screen", None)
        for number in range(1, len(QGuiApplication.screens()) + 1):
            self.screens.addItem(f"Screen {number}", number)
        self.screens.currentIndexChanged.connect(lambda _: self._redraw())
        self.staff.toggled.connect(lambda _: self._redraw())
        self.table.itemSelectionChanged.connect(self._on_selection)
        self._probe = job.start(self, "valencelab.experiments.devices.key_names", [], self._on_keyboard)
        self.attempt(self.refresh_all)

    @property
    def study(self) -> Overview:
        if self.found is None:
            raise UserError("Open a study first.")
        return self.found

    @property
    def folder(self) -> StudyFolder:
        if self.root is None:
            raise UserError("Open a study first.")
        return StudyFolder(self.root)

    @property
    def standing(self) -> ParticipantStatus | None:
        statuses = self.found.statuses if self.found else []
        return next((one for one in statuses if (one.participant, one.person is None) == self.chosen), None)

    @property
    def on_screen(self) -> list[object]:
        return ["--screen", number] if (number := self.screens.currentData()) else []

    def remember(self, root: Path) -> None:
        self.root = root.resolve()
        self.chosen = None
        self.found = None
        disk.replace_file(self._memory, str(self.root).encode())

    def refresh(self) -> None:
        """Read the settings and the chosen person's files again. This is quick, however large the study is."""
        before = self.found or Overview(Snapshot(self.folder))
        name = self.chosen[0] if self.chosen else NOBODY
        self._read_since.add(name)
        try:
            self.found = before.read_again(name)
        except (UserError, OSError) as error:
            self.found = None
            self.problems = [str(error)]
            raise
        finally:
            self._redraw()

    def refresh_all(self, then: Callable[[], None] = lambda: None) -> None:
        """The same at once. Everyone else, and then every trial, is read apart from the window's thread."""
        self._reading += 1
        if self.root is None:
            self._redraw()
            return
        reading = self._reading
        self.problems = None
        self.refresh()
        self._read_since.clear()

        def show_people(found: Overview) -> None:
            if reading == self._reading:
                self.found = reduce(Overview.read_again, self._read_since, found)
                self._redraw()
                self._apart(found.inspect, show_problems)

        def show_problems(inspected: tuple[list[Problem], object]) -> None:
            if reading == self._reading:
                self.problems = [problem.text for problem in inspected[0]]
                self._redraw()
                then()

        self._apart(partial(overview, self.folder), show_people)

    def work(self, action: Callable[[], Done], then: Callable[[Done], None]) -> None:
        """Do something whose time grows with the study. Nothing else can be clicked meanwhile."""

        def finish(result: Future[Done]) -> None:
            self._working = False
            self.setEnabled(True)
            self.tell("")
            self.attempt(lambda: then(result.result()))

        self._working = True
        self.setEnabled(False)
        self.tell("Working…")
        job.in_a_thread(self, action, finish)

    def _apart(self, read: Callable[[], Done], then: Callable[[Done], None]) -> None:
        def finish(result: Future[Done]) -> None:
            if error := result.exception():
                self.problems = [str(error)]
            self.attempt(lambda: then(result.result()))

        job.in_a_thread(self, read, finish)

    def tell(self, text: str, action: str = "") -> None:
        self._told = text, _BUTTONS.get(action, "")
        self._redraw()

    def attempt(self, action: Callable[[], None]) -> None:
        try:
            action()
        except UserError as error:
            self.tell(str(error), error.action)
        except OSError as error:
            self.tell(
                f"{error.filename}: {error.strerror}. Check that the drive is there, and that no program has it open."
            )

    def command(
        self, arguments: list[object], report: Path | None = None, then: Callable[[job.Outcome], None] | None = None
    ) -> None:
        def report_back(outcome: job.Outcome) -> None:
            self.process = None
            self.setEnabled(True)
            self.showNormal()
            self.attempt(self.refresh_all)
            if outcome.how == "crashed":
                self.tell(f"{_CRASHED}\n{outcome.errors[-1500:]}".strip())
            elif outcome.how == "refused":
                self.tell(outcome.errors, outcome.action)
            else:
                self.tell(f"The report is in {report}" if report and outcome.how == "finished" else outcome.said)
                if report and report.is_file():
                    webbrowser.open(report.as_uri())
                if then:
                    self.attempt(partial(then, outcome))

        if arguments[0] in _WITH_A_WINDOW:
            self.staff.setChecked(False)
            self.showMinimized()
        self.tell("Working…")
        self.setEnabled(False)
        started = job.start(self, "valencelab.experiments", arguments, report_back)
        self.process = None if started.state() == QProcess.ProcessState.NotRunning else started

    def changeEvent(self, a0: QEvent | None) -> None:
        if a0 and a0.type() == QEvent.Type.ActivationChange and self.isActiveWindow() and self.editing:
            self.attempt(self.check_settings)

    def check_settings(self) -> None:
        """On coming back from the editor. It is checked at every return, until the file is in order."""

        def tell_the_problems() -> None:
            self.editing = bool(self.problems)
            if self.problems:
                self.tell("\n".join(self.problems), "settings")
            else:
                self.tell("The settings are in order.")

        self.tell("Checking…")
        self.refresh_all(tell_the_problems)

    def closeEvent(self, a0: QCloseEvent | None) -> None:
        if (self.process or self._working) and a0:  # closing would kill it
            a0.ignore()

    def _redraw(self) -> None:
        found, one = self.found, self.standing
        display = day.display_checks(found, self._computer, self.screens.currentData())
        keys = day.keys_check(self._keyboard, self.keys_tried)
        self.show_checks([*display, keys, day.disk_check(found), day.study_check(found, self.problems)])
        self.show_people(found, one)
        self.show_card(found, one, enrolment.suggest_id(found.folder) if found and not one else "")
        self.show_message(day.redact(self._told[0], found, self.staff.isChecked()), self._told[1])

    def _on_selection(self) -> None:
        if self.found and (cells := self.table.selectedItems()):
            one = self.found.statuses[cells[0].row()]
            self.chosen = one.participant, one.person is None
            self.show_card(self.found, one, "")
            self._told = "", ""
            self.show_message("")

    def _on_keyboard(self, outcome: job.Outcome) -> None:
        self._keyboard = outcome.how == "finished"
        self.show_checks([day.keys_check(self._keyboard, self.keys_tried)])
