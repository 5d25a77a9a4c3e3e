"""What the launcher's buttons do."""

import webbrowser
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PyQt6.QtCore import QProcess
from PyQt6.QtGui import QCloseEvent
from PyQt6.QtWidgets import QFileDialog

from ...analysis.formats.folder import StudyFolder
from ...analysis.formats.records import RunRecord
from ...analysis.status import Overview, Standing, overview
from ...stimuli.errors import UserError
from ..display.profiles import home
from ..study import enrolment
from ..study.creation import create_study, free_pilot_id
from ..study.recording import now
from . import forms, job
from .view import View

_ASSIGNED, _REFUSED = "(as assigned)", "That did not work."
_CRASHED = "That stopped unexpectedly. Every finished trial is saved: press Resume to continue a run."
_WITH_A_WINDOW = ("run", "debrief", "calibrate", "timing")


class Launcher(View):
    def __init__(self) -> None:
        super().__init__()
        self._found: Overview | None = None
        self._process: QProcess | None = None
        self._told = "", ""
        self._memory = home() / "last-study.txt"
        self._root = Path(self._memory.read_text(encoding="utf-8")) if self._memory.is_file() else None
        for name, button in self.buttons.items():
            action = getattr(self, name.lower().replace(" ", "_").replace("-", "_"))
            button.clicked.connect(lambda _, action=action: self._attempt(action))
        self.staff.toggled.connect(self._on_staff_view)
        self.table.itemSelectionChanged.connect(self._on_selection)
        self._attempt(self.refresh)

    def open_study(self, root: Path | None = None) -> None:
        if chosen := root or QFileDialog.getExistingDirectory(self, "Choose the study's folder"):
            StudyFolder(Path(chosen)).settings()  # a wrong folder leaves the open study open
            self._root = Path(chosen).resolve()
            self._tell("")
            self.refresh()
            self._memory.parent.mkdir(parents=True, exist_ok=True)
            self._memory.write_text(str(self._root), encoding="utf-8")

    def new_study(self) -> None:
        fields = {"Groups, with commas between": (), "Language": ("en", "de")}
        answers = forms.ask(self, "A new study with the papers' settings. You choose its folder next.", fields)
        if answers and (chosen := QFileDialog.getSaveFileName(self, "Name the study's folder")[0]):
            groups, language = answers.values()
            create_study(
                Path(chosen), groups=[name.strip() for name in groups.split(",") if name.strip()], language=language
            )
            self.open_study(Path(chosen))
            self._tell("The study is made. Its settings are in study.toml, which any text editor opens.")

    def refresh(self, participant: str | None = None) -> None:
        """Read the folder again, and offer this ID or the next free one."""
        self._found = None
        try:
            if self._root:
                self._found = overview(StudyFolder(self._root))
                self.participant.setText(participant or enrolment.suggest_id(self._found.folder))
        finally:
            self.display(self._found, busy=False)

    def next_id(self) -> None:
        self.refresh()
        self.task.setCurrentIndex(0)
        self.visit.setValue(1)
        self._tell("")

    def start(self) -> None:
        standing = self._standing(self._id)
        if standing and standing.person:
            self._run(self._id)
        elif forms.confirm(self, f"{self._id} is not enrolled. Is this a new person? They will get the next place."):
            self._run(self._id, "--new")  # refused if another computer has taken the ID since we looked

    def resume(self) -> None:
        run = self._run_record()
        self._run(self._id, "--resume", *["--pilot"] * run.pilot)

    def pilot(self) -> None:
        name = free_pilot_id(self._folder, "pilot")
        question = f"Try the task out as {name}? Its data are not part of the study. For a participant, use Start."
        if forms.confirm(self, question):
            self._run(name, "--pilot")

    def open_report(self) -> None:
        run = self._run_record()
        report = self._folder.reports / run.stem / "report.html"
        if run.status != "started" and report.is_file():
            webbrowser.open(report.as_uri())
        else:
            self._command(["fit", self._folder.trials_file(run), "--out", report.parent], report)

    def enrol(self) -> None:
        participant, groups = self._id, self._study.study.groups
        heading = f"Enrol {participant}. Everything here is optional."
        if answers := forms.ask(self, heading, forms.DETAILS | ({"Group": (_ASSIGNED, *groups)} if groups else {})):
            group = answers.get("Group", _ASSIGNED)
            try:
                person = enrolment.enrol(
                    self._folder, participant, None if group == _ASSIGNED else group, forms.details(answers)
                )
            finally:
                self.refresh(participant)
            self.staff.setChecked(True)
            self._tell(f"{participant} is enrolled.", f"{person.described} Turn off Staff view before they come in.")

    def add_details(self) -> None:
        if answers := forms.ask(self, f"Record for {self._id}. Empty fields change nothing.", forms.DETAILS):
            enrolment.add_details(self._folder, self._id, forms.details(answers))
            self._tell(f"Recorded for {self._id}.")

    def no_show(self) -> None:
        if forms.confirm(self, f"Did {self._id} not come? The next person will get their place."):
            enrolment.mark_no_show(self._folder, self._id)
            self._tell(f"{self._id} is a no-show.")
            self.refresh()

    def debrief(self) -> None:
        ways = "Show it on the screen now", "It was given in another way"
        if answers := forms.ask(
            self, f"Debrief {self._id}. This ends any unfinished run of theirs for good.", {"How": ways}
        ):
            self._command(
                ["debrief", self._id, "--study", self._folder.root, "--end", *["--given"] * (answers["How"] == ways[1])]
            )

    def calibrate(self) -> None:
        sources = {
            "Measure it now": "",
            "A CSV file of photometer readings": "--readings",
            "PsychoPy's Monitor Center": "--psychopy-monitor",
        }
        fields = {"Name, as booth-1": (), "Luminance": list(sources), "Monitor Center name, if used": ()}
        if answers := forms.ask(self, "Calibrate this computer's display.", fields):
            name, source, value = answers.values()
            if sources[source] == "--readings":
                value = QFileDialog.getOpenFileName(self, "Choose the readings")[0]
            if sources[source] and not value:
                raise UserError("Nothing was chosen as the source of the luminance.")
            options = [*["--name", name] * bool(name), *[sources[source], value] * bool(sources[source])]
            self._command(["calibrate", *options, *(["--study", self._folder.root] if self._found else [])])

    def timing_pilot(self) -> None:
        out = self._folder.root / "timing" / f"{now():%Y-%m-%d_%H-%M-%S}"
        self._command(["timing", "--study", self._folder.root, "--out", out], out / "report.html")

    def study_report(self) -> None:
        out = self._folder.root / "results"
        self._command(["fit", self._folder.root, "--out", out], out / "report.html")

    def export(self) -> None:
        self._command(["export", "--study", self._folder.root, "--out", self._folder.root / "export", "--bids"])

    def closeEvent(self, a0: QCloseEvent | None) -> None:
        if self._process and a0:  # closing would kill it
            a0.ignore()

    @property
    def _study(self) -> Overview:
        assert self._found, "without a study, the buttons that need one are off"
        return self._found

    @property
    def _folder(self) -> StudyFolder:
        return self._study.folder

    @property
    def _id(self) -> str:
        return self.participant.text().strip()

    def _standing(self, participant: str) -> Standing | None:
        return next((one for one in self._study.standings if one.participant == participant), None)

    def _run_record(self) -> RunRecord:
        self.refresh(self._id)
        standing = self._standing(self._id)
        run = standing.runs.get((self.task.currentData(), self.visit.value())) if standing else None
        if run is None:
            raise UserError(
                f"{self._id} has not begun this task and visit. Click the person in the table, and check the task."
            )
        return run

    def _run(self, participant: str, *options: str) -> None:
        slot, new = (self.task.currentData(), self.visit.value()), "--new" in options

        def afterwards(refused: bool) -> None:
            standing = self._standing(participant)
            if refused and new and standing:
                self.refresh()
            elif not refused and standing and slot in standing.runs:
                paused = standing.runs[slot].status == "started"
                told = (
                    f"{participant} is on pause. Click their row and Resume to continue."
                    if paused
                    else f"{participant} is done."
                )
                self._tell(
                    told
                    + "\nThe settings have changed during the study. Tell the researcher." * bool(self._study.changes())
                )

        where = ["--study", self._folder.root, f"--participant={participant}", "--visit", slot[1]]
        self._command(["run", slot[0], *where, *options], afterwards=afterwards)

    def _command(
        self, arguments: list[object], report: Path | None = None, afterwards: Callable[[bool], None] | None = None
    ) -> None:
        def report_back(outcome: job.Outcome) -> None:
            self._process = None
            self.showNormal()
            if outcome.how == "refused":
                self._tell(_REFUSED, outcome.errors)
            elif outcome.how == "crashed":
                self._tell(_CRASHED, outcome.errors[-1500:])
            elif arguments[0] in ("timing", "calibrate"):
                self._tell(outcome.said)
            else:
                self._tell("Done.", f"Report: {report}" if report else outcome.said * (arguments[0] != "run"))
            self.refresh(self._id)
            if outcome.how == "finished" and report and report.is_file():
                webbrowser.open(report.as_uri())
            if afterwards and outcome.how != "crashed":
                afterwards(outcome.how == "refused")

        self.staff.setChecked(False)
        self._process = job.start(self, arguments, lambda outcome: self._attempt(partial(report_back, outcome)))
        self.display(self._found, busy=True)
        self._tell("Working…")
        if arguments[0] in _WITH_A_WINDOW:
            self.showMinimized()

    def _on_selection(self) -> None:
        if self._found and (rows := self.table.selectedItems()):
            one = self._found.standings[rows[0].row()]
            self.participant.setText(one.participant)
            to_do = [slot for slot in self._found.slots if slot not in one.runs or one.runs[slot].status == "started"]
            task, visit = (
                min(to_do, key=lambda slot: slot not in one.runs)
                if to_do and one.person
                else next(iter(one.runs), self._found.slots[0])
            )
            self.task.setCurrentIndex(max(self.task.findData(task), 0))
            self.visit.setValue(visit)

    def _on_staff_view(self) -> None:
        self._tell(*self._told)
        self.display(self._found, busy=False)

    def _attempt(self, action: Callable[[], None]) -> None:
        try:
            action()
        except (UserError, OSError) as error:
            self._tell(_REFUSED, str(error))

    def _tell(self, text: str, for_staff: str = "") -> None:
        """Errors are for staff too: they can name the study, a task or a group."""
        self._told = text, for_staff
        hidden = for_staff if self.staff.isChecked() else "Turn on Staff view to read more." * bool(for_staff)
        self.message.setPlainText(job.with_buttons("\n".join(filter(None, [text, hidden]))))
