"""The study that the launcher has open, kept up to date with its folder. Slow reading is done in a thread."""

from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path

from PyQt6.QtCore import QObject, QTimer, pyqtSignal

from ...analysis.lab.status import Overview, overview
from ...analysis.lab.steps import ParticipantStatus
from ...analysis.loading.verdicts import Verdicts, verdicts_in
from ...analysis.store.folder import StudyFolder, named_owner
from ...analysis.store.snapshot import Snapshot
from ...stimuli.errors import UserError
from ...stimuli.ids import Id
from . import job

_LOOK_EVERY_MS = 2000
Stamps = dict[Path, int]  # when each file was last written


class OpenStudy(QObject):
    changed = pyqtSignal()

    def __init__(self, parent: QObject, root: Path) -> None:
        """Open the study. Unreadable settings raise an error now; later faults are listed in `problems`."""
        super().__init__(parent)
        self.folder = StudyFolder(root)
        self.overview = Overview(Snapshot(self.folder))
        _ = self.overview.study
        self.problems: list[str] | None = None  # None while the study is being checked
        self.verdicts: Verdicts = {}
        self.chosen: tuple[str, bool] | None = None  # an ID, and whether it is a pilot's
        self._stamps: Stamps | None = None  # None until everyone has been read
        self._looking = False
        self._unreadable = False
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._poll_files)
        self._timer.start(_LOOK_EVERY_MS)
        self._poll_files()

    @property
    def chosen_status(self) -> ParticipantStatus | None:
        """The chosen person's status, or None if nobody is chosen."""
        statuses = self.overview.statuses
        return next((one for one in statuses if (one.participant, one.person is None) == self.chosen), None)

    def choose(self, chosen: tuple[str, bool] | None) -> None:
        self.chosen = chosen
        self.changed.emit()

    def refresh(self) -> None:
        """Read the settings and the chosen person's files at once. This is quick, however large the study is."""
        self.overview = self.overview.read_again([self.chosen[0]] if self.chosen else [])
        self.changed.emit()

    def check(self, then: Callable[[], None] = lambda: None) -> None:
        """Read every trial, to judge each session and to find what is wrong with the study's files."""

        def inspect() -> tuple[list[str], Verdicts]:
            try:
                found = overview(self.folder)
                problems, verdicts = found.inspect()
            except (UserError, OSError) as error:
                return [str(error)], self.verdicts
            return [problem.text for problem in problems], verdicts

        def show(result: Future[tuple[list[str], Verdicts]]) -> None:
            self.problems, self.verdicts = result.result()
            self.changed.emit()
            then()

        self.problems = None
        self.changed.emit()
        job.in_a_thread(self, inspect, show)

    def close(self) -> None:
        self._timer.stop()
        self.blockSignals(True)

    def _poll_files(self) -> None:
        """Reread the people whose files have changed, at this computer or another."""
        before = self.overview
        known = self._stamps

        def read() -> tuple[Stamps, Overview, Verdicts]:
            files = [
                self.folder.settings_file,
                *self.folder.participants.glob("*.json"),
                *self.folder.data.glob("*.json"),
            ]
            stamps = {path: path.stat().st_mtime_ns for path in files}
            if known is None:
                return stamps, overview(self.folder), {}
            changed = {path for path, _ in stamps.items() ^ known.items()}
            people = {named_owner(path) or path.stem for path in changed - {self.folder.settings_file}}
            found = before.read_again(people) if changed else before
            theirs = [one for one in found.statuses if one.person and Id(one.participant) in people]
            runs = [run for one in theirs for run in one.runs.values()]
            return stamps, found, verdicts_in(self.folder, runs, found.study.quality)

        def show(result: Future[tuple[Stamps, Overview, Verdicts]]) -> None:
            self._looking = False
            if error := result.exception():
                self.problems = [str(error)]
                self._unreadable = True
            elif self.overview is before:  # or else something newer was read meanwhile
                self._stamps, self.overview, verdicts = result.result()
                self.verdicts |= verdicts
                settings = self.folder.settings_file
                if known is None or self._unreadable or known[settings] != self._stamps[settings]:
                    self._unreadable = False
                    self.check()
            self.changed.emit()

        if not self._looking:
            self._looking = True
            job.in_a_thread(self, read, show)
