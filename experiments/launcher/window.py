"""What the launcher's buttons do. Each method is named as its button."""

import webbrowser
from pathlib import Path

from PyQt6.QtCore import QUrl
from PyQt6.QtGui import QDesktopServices
from PyQt6.QtWidgets import QFileDialog

from ...analysis.store.settings import FILE_NAME
from ...analysis.study.person_files import PersonFiles
from ...analysis.study.status import ParticipantStatus, Slot
from ...stimuli.errors import UserError
from ...stimuli.study import PRESETS
from ...stimuli.tasks import Task
from ..sitting.closing import print_debriefing
from ..study import enrolment, withdrawal
from ..study.creation import create_study, free_pilot_id
from ..study.recording import now
from ..tasks import SCRIPTS
from . import day, forms, job
from .base import Base

_DEALT = "(as dealt out)"
_ASSIGNMENTS = {"": "", "People are dealt into them at random": "random", "People belong to them already": "given"}


class Launcher(Base):
    # The study

    def open_study(self) -> None:
        if chosen := QFileDialog.getExistingDirectory(self, "Choose the study's folder"):
            if not (Path(chosen) / FILE_NAME).is_file():  # a wrong folder leaves the open study open
                raise UserError(f"{chosen} has no {FILE_NAME}, so it is no study's folder. Choose another.")
            self._open(Path(chosen))

    def new_study(self) -> None:
        fields = {
            "Groups, with commas between": (),
            "Those groups": list(_ASSIGNMENTS),
            "Protocol": list(PRESETS),
            "Language": ("en", "de"),
        }
        answers = forms.ask(self, "A new study with the papers' settings. You choose its folder next.", fields)
        if not answers:
            return
        names, how, preset, language = answers.values()
        groups = [name.strip() for name in names.split(",") if name.strip()]
        if groups and not how:
            raise UserError(
                "Say whether people are dealt into the groups or belong to them already. No study was made."
            )
        if chosen := QFileDialog.getSaveFileName(self, "Name the study's folder")[0]:
            assignment = _ASSIGNMENTS[how] if groups else "random"
            create_study(Path(chosen), **PRESETS[preset], groups=groups, assignment=assignment, language=language)
            self._open(Path(chosen))
            self.tell("The study is made. Read its settings through before the first participant.", "settings")

    def settings(self) -> None:
        path, self.editing = self.folder.root / FILE_NAME, True
        opened = QDesktopServices.openUrl(QUrl.fromLocalFile(str(path)))
        self.tell(
            ("" if opened else f"Open {path} in a text editor. ") + "The settings are checked when you come back here."
        )

    def show_problems(self) -> None:
        self.check_settings()

    def show_folder(self) -> None:
        QDesktopServices.openUrl(QUrl.fromLocalFile(str(self.folder.root)))
        self.refresh_all()

    def study_report(self) -> None:
        if self._alone():
            out = self.folder.root / "results"
            self.command(["fit", self.folder.root, "--out", out], out / "report.html")

    def export(self) -> None:
        self.command(["export", "--study", self.folder.root, "--out", self.folder.root / "export", "--bids"])

    def payments(self) -> None:
        self.command(["payments", "--study", self.folder.root, "--out", self.folder.root / "payments"])

    def try_a_task(self) -> None:
        name = free_pilot_id(self.folder, "pilot")
        tasks: dict[str, Task] = {SCRIPTS[task].label: task for task in self.study.study.tasks}
        heading = f"Try a task out as {name}. Its data are not part of the study."
        if answers := forms.ask(self, heading, {"Task": list(tasks)}):
            self.chosen = name, True
            self._run(name, (tasks[answers["Task"]], 1), "--pilot")

    # This computer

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
            options = [
                f"{option}={given}"
                for option, given in (("--name", name), (sources[source], value))
                if option and given
            ]
            self.command(["calibrate", *options, *self._with_study, *self.on_screen])

    def timing_pilot(self) -> None:
        out = self.folder.root / "timing" / f"{now():%Y-%m-%d_%H-%M-%S}"
        self.command(["timing", *self._with_study, "--out", out, *self.on_screen], out / "report.html")

    def try_the_keys(self) -> None:
        def passed(_: job.Outcome) -> None:
            self.keys_tried = True
            self._redraw()

        self.keys_tried = False
        self.command(["keys", *self._with_study, *self.on_screen], then=passed)

    # The chosen person

    def new_person(self) -> None:
        self.chosen = None
        self.tell("")
        self.refresh_all()

    def next_step(self) -> None:
        if self.found is None:
            self.open_study()
            return
        shown = day.next_step(self.found, self.standing)
        self.refresh()
        step = day.next_step(self.study, self.standing)
        if step is None or step != shown:
            self.tell("This person has moved on at another computer. Look at their card again.")
        elif step.kind == "enrol":
            self._enrol()
        elif step.slot:
            options = (["--resume"] if step.kind == "resume" else []) + ([] if self._one.person else ["--pilot"])
            self._run(self._one.participant, step.slot, *options)
        elif step.kind == "debrief":
            self.debrief_now()
        elif forms.confirm(self, f"Has {self._one.participant} been given {step.note}?"):
            enrolment.note_payment(self.folder, self._one.participant)
            self._say_what_is_next()

    def other_task(self) -> None:
        """For a study whose people do not all meet the tasks in the same order."""
        slots = {
            step.label: step.slot for step in day.steps(self.study, self._one) if step.kind == "start" and step.slot
        }
        if not slots:
            raise UserError(f"{self._one.participant} has begun every task.")
        heading = f"Start {self._one.participant} on a task out of its usual order."
        if answers := forms.ask(self, heading, {"Task": list(slots)}):
            self._run(self._one.participant, slots[answers["Task"]])

    def add_note_or_details(self) -> None:
        heading = f"Record for {self._one.participant}. Empty fields change nothing."
        if answers := forms.ask(self, heading, forms.DETAILS):
            enrolment.add_details(self.folder, self._one.participant, forms.details(answers))
            self._done(f"Recorded for {self._one.participant}.")

    def debrief_now(self) -> None:
        one, ways = self._one, {"Show it on the screen now": [], "It was given in another way": ["--given"]}
        unfinished = any(step.slot and not step.done for step in day.steps(self.study, one))
        warning = " They have tasks left: any that is on pause is ended for good." if unfinished else ""
        if answers := forms.ask(self, f"Debrief {one.participant}.{warning}", {"How": list(ways)}):
            command = ["debrief", one.participant, *self._with_study, "--end", *ways[answers["How"]], *self.on_screen]
            self.command(command, then=lambda _: self._say_what_is_next())

    def print_debriefing(self) -> None:
        path = self.folder.reports / "debriefing.html"
        print_debriefing(self.folder, self._one.participant, SCRIPTS, path)
        webbrowser.open(path.as_uri())
        self.tell("Print it from the browser. Once they have read it, choose Debrief now, given in another way.")

    def open_report(self) -> None:
        runs = {day.slot_label(self.study, slot): run for slot, run in self._one.runs.items() if run.trials_saved}
        if not runs:
            raise UserError(f"{self._one.participant} has no trials yet.")
        heading = "Has the participant left? Results must not open in front of them."
        if answers := forms.ask(self, heading, {"Task": list(runs)}):
            run = runs[answers["Task"]]
            report = self.folder.reports / run.stem / "report.html"
            if run.status != "started" and report.is_file():
                webbrowser.open(report.as_uri())
            else:
                self.command(["fit", self.folder.trials_file(run), "--out", report.parent], report)

    def no_show(self) -> None:
        if forms.confirm(self, f"Did {self._one.participant} not come? The next person will get their place."):
            enrolment.mark_no_show(self.folder, self._one.participant)
            self._done(f"{self._one.participant} is a no-show.")

    def correct_group(self) -> None:
        if self.study.study.blind or not self.study.study.groups:
            raise UserError("This study has no groups, or hides them here. The researcher can use: valencelab regroup")
        fields = {"Group": self.study.study.groups, "Reason": ()}
        if answers := forms.ask(self, f"Correct the group of {self._one.participant}. The report will say so.", fields):
            enrolment.regroup(self.folder, self._one.participant, *answers.values())
            self._done(f"The group of {self._one.participant} is corrected.")

    def exclude(self) -> None:
        heading = (
            f"Leave {self._one.participant} out of every fit. Their data stay, and their place is dealt out again."
        )
        if answers := forms.ask(self, heading, {"Reason (no names)": ()}):
            enrolment.exclude(self.folder, self._one.participant, *answers.values())
            self._done(f"{self._one.participant} is excluded.")

    def withdraw(self) -> None:
        name = self._one.participant
        folder = self.folder

        def ask(description: str) -> None:
            lines = description.replace(str(folder.root), "").splitlines()
            shown = "\n".join(lines if len(lines) < 16 else [*lines[:12], f"  and {len(lines) - 14} more", *lines[-2:]])
            if answers := forms.ask(self, f"{shown}\n\nThis cannot be undone.", {"Type the ID to confirm": ()}):
                if list(answers.values()) != [name]:
                    raise UserError("That was not their ID, so nothing was deleted.")
                self.work(lambda: withdrawal.withdraw(folder, name), tell)

        def tell(done: PersonFiles) -> None:
            self.tell(withdrawal.report(folder, name, done))
            self.refresh_all()

        self.work(lambda: withdrawal.describe(folder, name), ask)

    @property
    def _one(self) -> ParticipantStatus:
        if self.standing is None:
            raise UserError("Click a person in the list first.")
        return self.standing

    @property
    def _with_study(self) -> list[object]:
        return ["--study", self.folder.root] if self.found else []

    def _open(self, root: Path) -> None:
        self.remember(root)
        self.tell("")
        self.refresh_all()

    def _alone(self) -> bool:
        shows = " It also shows everyone's group." if self.study.study.blind else ""
        return forms.confirm(self, f"Have all participants left? Results must not open in front of them.{shows}")

    def _enrol(self) -> None:
        study, one = self.study.study, self.standing
        free = one.participant if one else enrolment.suggest_id(self.folder)
        fields: dict[str, tuple[str, ...]] = {} if one else {f"ID, if not {free}": ()}
        if study.assignment == "given":
            fields["Group"] = ("", *study.groups)
        elif study.groups and not study.blind and self.staff.isChecked():
            fields["Group"] = (_DEALT, *study.groups)
        heading = f"Enrol {free}. Age, sex, handedness and the note can wait."
        if answers := forms.ask(self, heading, fields | forms.DETAILS):
            group = answers.get("Group", "").replace(_DEALT, "") or None
            if study.assignment == "given" and not group:
                raise UserError("Choose the group that this person belongs to. Nobody was enrolled.")
            person = enrolment.enrol(
                self.folder, answers.get(f"ID, if not {free}") or free, group, forms.details(answers)
            )
            self.chosen = person.participant, False
            hint = (
                " Staff view shows their group."
                if study.groups and not study.blind and not self.staff.isChecked()
                else ""
            )
            self._done(f"{person.participant} is enrolled.{hint}")

    def _run(self, participant: str, slot: Slot, *options: str) -> None:
        where = [f"--participant={participant}", "--visit", slot[1], *self._with_study, *self.on_screen]
        self.command(["run", slot[0], *where, *options, "--no-browser"], then=self._after_run)

    def _after_run(self, _outcome: job.Outcome) -> None:
        self._say_what_is_next()
        self._apart(self.study.changes, self._tell_of_changes)

    def _tell_of_changes(self, changes: list[str]) -> None:
        if changes:
            self.tell(f"{self.message.toPlainText()}\nThe settings have changed during the study. Tell the researcher.")

    def _say_what_is_next(self) -> None:
        self.refresh()
        one, step = self._one, day.next_step(self.study, self.standing)
        told = f"Next for {one.participant}: {step.button}." if step else f"{one.participant} is done."
        self.tell(told + ("\nBefore they leave, read their card in the staff view." if one.alerts else ""))

    def _done(self, text: str) -> None:
        self.tell(text)
        if self.problems:
            self.refresh_all()
        else:
            self.refresh()
