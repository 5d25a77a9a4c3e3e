"""What the launcher looks like. Outside the staff view, nothing on it tells the purpose or anyone's group."""

from collections import Counter
from collections.abc import Callable, Sequence

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import (
    QAbstractItemView,
    QCheckBox,
    QComboBox,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QMenu,
    QPlainTextEdit,
    QPushButton,
    QTableWidget,
    QTableWidgetItem,
    QVBoxLayout,
    QWidget,
)

from ...analysis.rendering.formatting import capital
from ...analysis.study.status import Overview, ParticipantStatus
from . import day

CHECKS = ("Display", "Timing", "Keys", "Disk", "Study")
STUDY_ACTIONS = ("Open study", "New study", "Settings", "Study report", "Export", "Payments", "Try a task")
PERSON_ACTIONS = (
    "Other task",
    "Debrief now",
    "Print debriefing",
    "Open report",
    "No-show",
    "Correct group",
    "Exclude",
    "Withdraw",
)
_MARKS = {"ready": ("✓", "#e3f4e8"), "doubt": ("?", "#fff4d6"), "fault": ("✗", "#fde0dc")}
_NEXT = (
    "QPushButton { background: #0b62a4; color: white; font-size: 20px; padding: 18px; border-radius: 6px; }"
    "QPushButton:disabled { background: #d5d9dd; color: #505860; }"
)


def _label(style: str = "") -> QLabel:
    label = QLabel()
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setWordWrap(True)
    label.setStyleSheet(style)
    return label


def _filled(layout: QHBoxLayout | QVBoxLayout, *parts: QWidget | QLayout | None) -> QLayout:
    """None is room to spare."""
    for part in parts:
        if part is None:
            layout.addStretch(1)
        elif isinstance(part, QLayout):
            layout.addLayout(part)
        else:
            layout.addWidget(part)
    return layout


class View(QWidget):
    def __init__(self, act: Callable[[str], None]) -> None:
        """`act` gets the name of whatever is clicked."""
        super().__init__()
        self.setWindowTitle("Session")
        self.resize(1000, 700)
        self._act = act
        self.study_name, self.staff, self.screens = _label(), QCheckBox("Staff view"), QComboBox()
        self.study_name.setWordWrap(False)
        self.menus = {"Study": self._menu("Study", STUDY_ACTIONS), "More": self._menu("More", PERSON_ACTIONS)}
        self.chips = {name: (QFrame(), _label("color: #1d232a;"), self._button("")) for name in CHECKS}
        self.table, self.counts = QTableWidget(), _label()
        self.heading, self.about = _label("font-size: 22px; font-weight: bold;"), _label()
        self.steps = _label("font-size: 16px;")
        self.next = QPushButton()
        self.next.setStyleSheet(_NEXT)
        self.next.clicked.connect(lambda: act("Next step"))
        self.newcomer, self.add_note, self.remedy = map(self._button, ("New person", "Add note or details", ""))
        self.message = QPlainTextEdit()
        self.message.setReadOnly(True)
        self.message.setFixedHeight(104)
        self._arrange()

    def show_checks(self, checks: Sequence[day.Check]) -> None:
        for check in checks:
            (frame, label, button), (mark, colour) = self.chips[check.name], _MARKS[check.state]
            frame.setStyleSheet(f"#chip {{ background: {colour}; border-radius: 6px; }}")
            label.setText(f"{mark} {check.name}\n{check.text}")
            button.setText(check.button)

    def show_people(self, found: Overview | None, chosen: ParticipantStatus | None) -> None:
        staff = self.staff.isChecked()
        grouped = bool(found and staff and found.study.groups and not found.study.blind)
        self.study_name.setText(found.folder.root.name if found and staff else "")
        statuses = found.statuses if found else []
        headings = ["ID", "Group", "Next"] if grouped else ["ID", "Next"]
        self.table.blockSignals(True)
        self.table.clear()
        self.table.setColumnCount(len(headings))
        self.table.setHorizontalHeaderLabels(headings)
        self.table.setRowCount(len(statuses))
        for row, one in enumerate(statuses):
            cells = {"ID": one.participant, "Group": one.cell.group, "Next": _next_of(found, one)}
            for column, heading in enumerate(headings):
                self.table.setItem(row, column, QTableWidgetItem(cells[heading]))
            if one is chosen:
                self.table.selectRow(row)
        self.table.resizeColumnsToContents()  # once: a header that fits itself does so for every cell
        self.table.blockSignals(False)
        self.counts.setText(_counts(found, grouped) if found else "")
        self.newcomer.setEnabled(found is not None)

    def show_card(self, found: Overview | None, one: ParticipantStatus | None, free_id: str) -> None:
        self.add_note.setEnabled(bool(one and one.person))
        self.menus["More"].setEnabled(one is not None)
        step = day.next_step(found, one) if found else None
        if found is None:
            heading, about, lines, button = "No study is open", "", [], "Open study"
        else:
            heading = one.participant if one else f"New person: {free_id}"
            about = _about(found, one, self.staff.isChecked()) if one else ""
            lines = [_line(each, each == step) for each in day.steps(found, one)]
            button = step.button if step else "Nothing is left to do"
        self.heading.setText(heading)
        self.about.setText(about)
        self.steps.setText("\n".join(lines))
        self.next.setText(button)
        self.next.setEnabled(found is None or step is not None)

    def show_message(self, text: str, button: str = "") -> None:
        self.message.setPlainText(text)
        self.remedy.setText(button)
        self.remedy.setVisible(bool(button))

    def _button(self, text: str) -> QPushButton:
        button = QPushButton(text)
        button.clicked.connect(lambda: self._act(button.text()))
        return button

    def _menu(self, title: str, names: Sequence[str]) -> QPushButton:
        button, menu = QPushButton(title), QMenu(self)
        for name in names:
            menu.addAction(name, lambda name=name: self._act(name))
        button.setMenu(menu)
        return button

    def _arrange(self) -> None:
        self.table.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
        self.table.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.table.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        across, down = self.table.horizontalHeader(), self.table.verticalHeader()
        assert across is not None and down is not None
        across.setStretchLastSection(True)
        down.hide()
        strip = QHBoxLayout()
        for frame, label, button in self.chips.values():
            frame.setObjectName("chip")
            _filled(QVBoxLayout(frame), label, button)
            strip.addWidget(frame, 1)
        card = QFrame()
        card.setFrameShape(QFrame.Shape.StyledPanel)
        small = _filled(QHBoxLayout(), self.add_note, self.menus["More"], None)
        _filled(QVBoxLayout(card), self.heading, self.about, self.steps, None, self.next, small)
        middle = QHBoxLayout()
        middle.addLayout(_filled(QVBoxLayout(), self.table, self.counts, self.newcomer), 2)
        middle.addWidget(card, 3)
        top = _filled(QHBoxLayout(), self.menus["Study"], self.study_name, None, self.screens, self.staff)
        whole = QVBoxLayout(self)
        _filled(whole, top, strip, middle, _filled(QHBoxLayout(), self.message, self.remedy))
        whole.setStretch(2, 1)


def _line(step: day.Step, is_next: bool) -> str:
    mark = "▶" if is_next else "○"
    return f"{'✓' if step.done else mark}  {step.label}" + (f": {step.note}" if step.note else "")


def _next_of(found: Overview | None, one: ParticipantStatus) -> str:
    step = day.next_step(found, one) if found else None
    what = step.label if step else "done"
    return what if one.state == "enrolled" else f"{one.state}{f', {what}' if step and step.kind != 'enrol' else ''}"


def _counts(found: Overview, grouped: bool) -> str:
    held, done = Counter[str](), Counter[str]()
    for cell, (holding, complete) in found.balance().items():
        label = cell.group if grouped else "In all"
        held[label] += holding
        done[label] += complete
    return "\n".join(f"{label}: {count} enrolled, {done[label]} complete" for label, count in held.items())


def _about(found: Overview, one: ParticipantStatus, staff: bool) -> str:
    lines = [] if one.state == "enrolled" else [one.state.capitalize()]
    if one.alerts:
        lines += [f"ALERT: {alert}." for alert in one.alerts] if staff else ["There is a message in the staff view."]
    if staff and one.person:
        details = one.person.details
        lines.append(capital(one.person.described(found.study.blind).partition(": ")[2]))
        lines += [
            capital(
                ", ".join(filter(None, [f"aged {details.age}" if details.age else "", details.sex, details.handedness]))
            ),
            *details.notes,
        ]
    return "\n".join(filter(None, lines))
