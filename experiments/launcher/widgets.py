"""The parts of the launcher's window. Each shows what it is given, and does nothing."""

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import (
    QApplication,
    QFrame,
    QHBoxLayout,
    QLabel,
    QMenu,
    QPlainTextEdit,
    QProgressBar,
    QPushButton,
    QTableWidget,
    QTableWidgetItem,
    QVBoxLayout,
    QWidget,
)

from ...analysis.lab.status import Overview
from ...analysis.lab.steps import ParticipantStatus
from . import words
from .checks import Check
from .look import filled, label, restyle
from .session import LauncherState, Message

_MARKS = {"ready": "✓", "doubt": "?", "fault": "✗", "success": "✓", "error": "✗", "plain": ""}


class Welcome(QWidget):
    """The first screen, until a study is open."""

    def __init__(self) -> None:
        super().__init__()
        self.new = QPushButton("New study")
        self.new.setObjectName("next")
        self.open = QPushButton("Open a study")
        self.demo = QPushButton("Try the demo (3 minutes)")
        picture = QLabel()
        picture.setPixmap(QApplication.windowIcon().pixmap(96))
        heading = label("valencelab", "heading")
        about = label(
            "Run two tasks, and fit their models:\nLife events (belief updating) and Stripes (judgement bias)."
        )
        for part in (picture, heading, about):
            part.setAlignment(Qt.AlignmentFlag.AlignCenter)
        column = filled(QVBoxLayout(), None, picture, heading, about, self.new, self.open, self.demo, None)
        column.setSpacing(14)
        self.new.setMinimumWidth(380)
        filled(QHBoxLayout(self), None, column, None)


class Chip(QFrame):
    """One check, with the button that mends it."""

    def __init__(self, name: str, button: str) -> None:
        super().__init__()
        self._name = name
        self._text = label()
        self.button = QPushButton(button)
        filled(QVBoxLayout(self), self._text, self.button)

    def show_check(self, check: Check | None) -> None:
        self.setVisible(check is not None)
        if check:
            restyle(self, check.state)
            self._text.setText(f"{_MARKS[check.state]} {self._name}\n{check.text}")


class Table(QTableWidget):
    """Rows of text under headings, which cannot be edited."""

    def __init__(self) -> None:
        super().__init__()
        self.setEditTriggers(self.EditTrigger.NoEditTriggers)
        self.setSelectionBehavior(self.SelectionBehavior.SelectRows)
        self.setSelectionMode(self.SelectionMode.SingleSelection)
        self.setShowGrid(False)
        across = self.horizontalHeader()
        down = self.verticalHeader()
        assert across is not None and down is not None
        across.setStretchLastSection(True)
        across.setHighlightSections(False)
        across.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        down.hide()

    def fill(self, headings: list[str], rows: list[list[str]]) -> None:
        self.clearSelection()
        self.setColumnCount(len(headings))
        self.setHorizontalHeaderLabels(headings)
        self.setRowCount(len(rows))
        for row, cells in enumerate(rows):
            for column, text in enumerate(cells):
                self.setItem(row, column, QTableWidgetItem(text))
        for column in range(len(headings) - 1):
            self.setColumnWidth(column, max(self.sizeHintForColumn(column) + 16, 80))


class People(QWidget):
    """The list of everyone, with their next step."""

    def __init__(self) -> None:
        super().__init__()
        self.table = Table()
        self._counts = label(name="explanation")
        self.new = QPushButton("New person")
        self._shown: object = None
        filled(QVBoxLayout(self), self.table, self._counts, self.new).setContentsMargins(0, 0, 0, 0)

    def show_people(
        self,
        overview: Overview,
        towards_the_plan: str,
        chosen: ParticipantStatus | None,
        running: set[str],
        staff: bool,
    ) -> None:
        grouped = bool(staff and overview.study.groups and not overview.study.blind)
        rows = []
        for one in overview.statuses:
            doing = "Running" if one.participant in running else words.in_the_list(one)
            rows.append([one.participant, one.cell.group, doing] if grouped else [one.participant, doing])
        self.table.blockSignals(True)
        if (rows, grouped) != self._shown:
            self._shown = rows, grouped
            self.table.fill(["ID", "Group", "Next"] if grouped else ["ID", "Next"], rows)
        if chosen is None:
            self.table.clearSelection()
        else:
            row = [one is chosen for one in overview.statuses].index(True)
            if [cell.row() for cell in self.table.selectedItems()][:1] != [row]:
                self.table.selectRow(row)
        self.table.blockSignals(False)

        balance = overview.balance(lambda cell: cell.group if grouped else "In all")
        lines = [f"{name}: {held} enrolled, {done} complete" for name, (held, done) in balance.items()]
        self._counts.setText("\n".join([*lines, towards_the_plan]).strip())


class Card(QFrame):
    """The chosen person's steps, and the large button that does the next."""

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("card")
        self._heading = label(name="heading")
        self._about = label()
        self._alert = label("There is a message for the experimenter. Read it before this person leaves.", "call")
        self._steps = label(name="steps")
        self._activity = label()
        self._progress = QProgressBar()
        self._progress.setTextVisible(False)
        self.next = QPushButton()
        self.next.setObjectName("next")
        self.details = QPushButton("Add a note or details")
        self.more = QMenu(self)
        self._more = QPushButton("More")
        self._more.setMenu(self.more)
        small = filled(QHBoxLayout(), self.details, self._more, None)
        parts = self._heading, self._about, self._alert, self._steps, None, self._activity, self._progress
        filled(QVBoxLayout(self), *parts, self.next, small).setContentsMargins(18, 14, 18, 14)

    def show_newcomer(self) -> None:
        self._show("New person", "Enrol someone, or click a person in the list.", [], "Enrol", None)

    def show_person(self, one: ParticipantStatus, activity: words.Activity | None, session: LauncherState) -> None:
        lines = [words.line(one, step, session.study.verdicts, session.staff) for step in one.steps]
        button = "Running" if activity else words.button(one, session.computer)
        button = f"{one.participant}: {button}"
        self._show(one.participant, words.about(one, session.staff), lines, button, activity)
        self._alert.setVisible(any(step.kind == "alert" and not step.done for step in one.steps))
        self.next.setEnabled(one.next_step is not None and activity is None)
        self.details.setEnabled(one.person is not None and one.state != "withdrawn")
        self._more.setEnabled(True)

    def disable_buttons(self) -> None:
        for button in (self.next, self.details, self._more):
            button.setEnabled(False)

    def _show(self, heading: str, about: str, lines: list[str], button: str, activity: words.Activity | None) -> None:
        self._heading.setText(heading)
        self._about.setText(about)
        self._about.setVisible(bool(about))
        self._steps.setText("\n".join(lines))
        self._activity.setText(activity.text if activity else "")
        self._progress.setVisible(activity is not None)
        if activity:
            self._progress.setRange(0, activity.total)
            self._progress.setValue(activity.done)
        self.next.setText(button)
        if not lines:
            self._alert.hide()
            self.next.setEnabled(True)
            self.details.setEnabled(False)
            self._more.setEnabled(False)


class MessageBar(QFrame):
    """Shows the latest message: green for a success and red for an error, with any button that mends it."""

    def __init__(self) -> None:
        super().__init__()
        self._mark = label(name="steps")
        self.text = QPlainTextEdit()
        self.text.setReadOnly(True)
        self.remedy = QPushButton()
        filled(QHBoxLayout(self), self._mark, self.text, self.remedy)
        self._mark.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.setFixedHeight(96)  # also while it is empty, or the buttons above it would move under the pointer

    def show_message(self, message: Message, remedy: str) -> None:
        restyle(self, message.tone if message.text else "")
        self._mark.setText(_MARKS[message.tone] if message.text else "")
        if self.text.toPlainText() != message.text:
            self.text.setPlainText(message.text)
        self.remedy.setText(remedy)
        self.remedy.setVisible(bool(remedy and message.text))
