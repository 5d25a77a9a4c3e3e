"""The launcher's window: where each part stands, which action each button has, and what is shown when."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PyQt6.QtGui import QAction, QCloseEvent, QGuiApplication
from PyQt6.QtWidgets import (
    QApplication,
    QCheckBox,
    QHBoxLayout,
    QMainWindow,
    QMenu,
    QPushButton,
    QStackedWidget,
    QVBoxLayout,
    QWidget,
)

from ...analysis.store.log import now
from . import checks, job, person_actions, study_actions, words
from .look import Choices, filled, label
from .open_study import OpenStudy
from .session import LauncherState
from .widgets import Card, Chip, MessageBar, People, Welcome

Action = Callable[[LauncherState], None]
# The label and action of the remedy button for each `action` of a UserError.
_REMEDIES: dict[str, tuple[str, Action]] = {
    "calibrate": ("Calibrate", study_actions.calibrate),
    "timing": ("Timing pilot", study_actions.timing_pilot),
    "settings": ("Settings", study_actions.settings),
}
_STILL_BUSY = (
    "This window cannot be closed yet, because that would stop what it is running. To leave a task, press Esc in the "
    "task's own window, and then P."
)


class Launcher(QMainWindow):
    def __init__(self) -> None:
        super().__init__()
        self.session = LauncherState(self)
        self.welcome = Welcome()
        self.study_button = QPushButton("Study")
        self.study_name = label(name="steps")
        self.study_name.setWordWrap(False)
        self.screens = Choices()
        self.staff = QCheckBox("Staff view")
        self.calls = label(name="call")
        self.display = Chip("Display", "Calibrate")
        self.timing = Chip("Timing", "Timing pilot")
        self.keys = Chip("Keys", "Try the keys")
        self.disk = Chip("Disk", "Show the folder")
        self.files = Chip("Study", "Check")
        self.people = People()
        self.card = Card()
        self.message = MessageBar()
        self._pages = QStackedWidget()
        self._keyboard_found: bool | None = None
        self._arrange()
        self._connect()
        self._fill_menus()
        job.start(self, "valencelab.experiments.devices.key_names", [], self._on_keyboard)
        self._redraw()
        self.session.attempt(self.session.open_the_last)

    def closeEvent(self, a0: QCloseEvent | None) -> None:
        if self.session.busy and a0:  # closing would kill what is running
            a0.ignore()
            self.session.tell(_STILL_BUSY)

    def _arrange(self) -> None:
        self.screens.addItem("The calibrated screen", None)
        for number in range(1, len(QGuiApplication.screens()) + 1):
            self.screens.addItem(f"Screen {number}", number)
        top = filled(QHBoxLayout(), self.study_button, self.study_name, None, self.screens, self.staff)
        self.screens.setVisible(len(QGuiApplication.screens()) > 1)
        strip = QHBoxLayout()
        for chip in (self.display, self.timing, self.keys, self.disk, self.files):
            strip.addWidget(chip, 1)
        middle = QHBoxLayout()
        middle.addWidget(self.people, 2)
        middle.addWidget(self.card, 3)
        day = QWidget()
        layout = filled(QVBoxLayout(day), top, self.calls, strip)
        layout.addLayout(middle, 1)
        layout.setContentsMargins(0, 0, 0, 0)
        self._pages.addWidget(self.welcome)
        self._pages.addWidget(day)
        whole = QWidget()
        filled(QVBoxLayout(whole), self._pages, self.message).setStretch(0, 1)
        self.setCentralWidget(whole)
        self.resize(1000, 700)

    def _connect(self) -> None:
        buttons: dict[QPushButton, Action] = {
            self.welcome.new: study_actions.new_study,
            self.welcome.open: study_actions.open_study,
            self.welcome.demo: study_actions.demo,
            self.display.button: study_actions.calibrate,
            self.timing.button: study_actions.timing_pilot,
            self.keys.button: study_actions.try_the_keys,
            self.disk.button: study_actions.show_folder,
            self.files.button: study_actions.show_problems,
            self.card.next: person_actions.next_step,
            self.card.details: person_actions.add_details,
            self.message.remedy: lambda session: _REMEDIES[session.message.remedy][1](session),
        }
        for button, action in buttons.items():
            button.clicked.connect(partial(self._do, action))
        self.people.new.clicked.connect(lambda: self._choose(None))
        self.people.table.itemSelectionChanged.connect(self._on_selection)
        self.staff.toggled.connect(self._on_options)
        self.screens.currentIndexChanged.connect(self._on_options)
        self.session.changed.connect(self._redraw)
        self.session.window_opens.connect(self._step_aside)
        self.session.window_closed.connect(self._come_back)

    def _fill_menus(self) -> None:
        study = QMenu(self)
        self.study_button.setMenu(study)
        self._add(study, "Open a study", study_actions.open_study)
        self._add(study, "New study", study_actions.new_study)
        self._add(study, "Settings", study_actions.settings)
        self._add(study, "Edit the settings as text", study_actions.edit_as_text)
        study.addSeparator()
        self._add(study, "Try a task", person_actions.try_a_task)
        self._add(study, "Try the demo", study_actions.demo)
        study.addSeparator()
        self._add(study, "Study report", study_actions.study_report)
        self._unblind = self._add(study, "Unblinded report", partial(study_actions.study_report, unblind=True))
        self._add(study, "Export", study_actions.export)
        self._payments = self._add(study, "Payments", study_actions.payments)
        more = self.card.more
        self._add(more, "Other task", person_actions.other_task)
        self._add(more, "Stop for good, and debrief", person_actions.debrief_now)
        self._pay = self._add(more, "Pay now", person_actions.pay_now)
        self._add(more, "Print the debriefing", person_actions.print_the_debriefing)
        self._add(more, "Open the report", person_actions.open_report)
        more.addSeparator()
        self._add(more, "No-show", person_actions.no_show)
        self._regroup = self._add(more, "Correct the group", person_actions.correct_group)
        self._add(more, "Move or discard a run", person_actions.reassign)
        self._exclude = self._add(more, "Exclude", person_actions.exclude)
        self._undo_exclusion = self._add(more, "Undo the exclusion", person_actions.undo_exclusion)
        self._add(more, "Withdraw", person_actions.withdraw)
        self._dealt_with = self._add(more, "The rest is dealt with", person_actions.note_dealt_with)

    def _add(self, menu: QMenu, text: str, action: Action) -> QAction:
        entry = QAction(text, self)
        entry.triggered.connect(partial(self._do, action))
        menu.addAction(entry)
        return entry

    def _do(self, action: Action, _checked: bool = False) -> None:
        if not self.session.busy:
            self.session.attempt(partial(action, self.session))

    def _choose(self, chosen: tuple[str, bool] | None) -> None:
        if not self.session.busy:
            self.session.study.chosen = chosen
            self.session.message = replace(self.session.message, text="")
        self._redraw()

    def _on_selection(self) -> None:
        if cells := self.people.table.selectedItems():
            one = self.session.study.overview.statuses[cells[0].row()]
            self._choose((one.participant, one.person is None))

    def _on_options(self) -> None:
        self.session.staff = self.staff.isChecked()
        self.session.screen = self.screens.currentData()
        self._redraw()

    def _on_keyboard(self, outcome: job.Outcome) -> None:
        self._keyboard_found = outcome.how == "finished"
        self._redraw()

    def _step_aside(self) -> None:
        """Leave the staff view, and minimise. With a second screen the launcher stays, to show the run's progress."""
        self.staff.setChecked(False)
        if len(QGuiApplication.screens()) == 1:
            self.showMinimized()

    def _come_back(self) -> None:
        if self.isMinimized():
            self.showNormal()

    def _redraw(self) -> None:
        session = self.session
        opened = session.opened
        self._pages.setCurrentIndex(1 if opened else 0)
        chips = (chip.button for chip in (self.display, self.timing, self.keys, self.disk, self.files))
        for part in (self.welcome, self.study_button, self.people.new, *chips):
            part.setEnabled(not session.busy)
        text = words.redact(session.message.text, opened.overview if opened else None, session.staff)
        remedy = _REMEDIES[session.message.remedy][0] if opened and session.message.remedy in _REMEDIES else ""
        self.message.show_message(replace(session.message, text=text), remedy)
        if opened is None:
            self.setWindowTitle("valencelab")
        else:  # our own name could tell a participant the study's purpose
            self.setWindowTitle(opened.folder.root.name)
            self.study_name.setText(opened.folder.root.name)
            self._show_checks(opened)
            self._show_people(opened)

    def _show_checks(self, opened: OpenStudy) -> None:
        session = self.session
        display, timing = session.display_and_timing()
        self.display.show_check(display)
        self.timing.show_check(timing)
        self.keys.show_check(checks.keys(self._keyboard_found, session.keys_tried))
        self.disk.show_check(checks.disk(opened.folder.root))
        self.files.show_check(checks.study_files(opened.problems))

    def _show_people(self, opened: OpenStudy) -> None:
        session = self.session
        study = opened.overview.study
        chosen = opened.chosen_status
        running = {}
        for one in opened.overview.statuses:
            if activity := words.activity(one, session.computer, bool(session.process) and one is chosen, now()):
                running[one.participant] = activity
        calls = "\n".join(activity.call for activity in running.values() if activity.call)
        if calls and calls != self.calls.text() and not session.busy:
            QApplication.alert(self)
        self.calls.setText(calls)
        self.calls.setVisible(bool(calls))

        self.people.show_people(
            opened.overview, opened.overview.towards_the_plan(opened.verdicts), chosen, set(running), session.staff
        )
        if chosen:
            self.card.show_person(chosen, running.get(chosen.participant), session)
        else:
            self.card.show_newcomer()
        if session.busy:
            self.card.disable_buttons()
        excluded = bool(chosen and chosen.state == "excluded")
        self._exclude.setVisible(not excluded)
        self._undo_exclusion.setVisible(excluded)
        self._regroup.setVisible(bool(study.groups) and not study.blind)
        self._unblind.setVisible(study.blind)
        self._dealt_with.setVisible(bool(chosen and chosen.state == "withdrawn"))
        self._pay.setVisible(study.applies("payment"))
        self._payments.setVisible(study.applies("payment"))
