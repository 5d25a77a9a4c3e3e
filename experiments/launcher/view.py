"""What the launcher looks like. Outside the staff view, nothing on it tells the purpose or anyone's group."""

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import (
    QAbstractItemView,
    QCheckBox,
    QComboBox,
    QGridLayout,
    QHBoxLayout,
    QHeaderView,
    QLabel,
    QLineEdit,
    QPlainTextEdit,
    QPushButton,
    QSpinBox,
    QTableWidget,
    QTableWidgetItem,
    QVBoxLayout,
    QWidget,
)

from ...analysis.status import Overview

TASK_LABELS = {"belief": "Life events", "judgement": "Stripes"}
_ROWS = {
    "Run": ("Start", "Resume", "Pilot", "Open report"),
    "Person": ("Enrol", "Add details", "No-show", "Debrief"),
    "Study": ("Calibrate", "Timing pilot", "Study report", "Export"),
}
_STAFF_COLUMNS = ("Group", "WIN side", "Pay", "Owed debriefing")


class View(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setWindowTitle("Session")
        self.resize(960, 640)
        names = ("Open study", "New study", "Next ID", *(name for row in _ROWS.values() for name in row))
        self.buttons = {name: QPushButton(name) for name in names}
        self.study_name, self.staff = QLabel(), QCheckBox("Staff view")
        self.study_name.setTextFormat(Qt.TextFormat.PlainText)
        self.table, self.message = QTableWidget(), QPlainTextEdit()
        self.table.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
        self.table.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.table.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        across, down = self.table.horizontalHeader(), self.table.verticalHeader()
        assert across is not None and down is not None
        across.setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        down.hide()
        self.message.setReadOnly(True)
        self.message.setFixedHeight(110)
        self.participant, self.task, self.visit = QLineEdit(), QComboBox(), QSpinBox()

        top, choice, actions = QHBoxLayout(), QHBoxLayout(), QGridLayout()
        top.addWidget(self.study_name, 1)
        for widget in (self.buttons["Open study"], self.buttons["New study"], self.staff):
            top.addWidget(widget)
        for label, widget in (("Participant", self.participant), ("Task", self.task), ("Visit", self.visit)):
            choice.addWidget(QLabel(label))
            choice.addWidget(widget, 1)
        choice.insertWidget(2, self.buttons["Next ID"])
        for row, (label, buttons) in enumerate(_ROWS.items()):
            actions.addWidget(QLabel(label), row, 0)
            for column, name in enumerate(buttons, 1):
                actions.addWidget(self.buttons[name], row, column)
                actions.setColumnStretch(column, 1)
        layout = QVBoxLayout(self)
        layout.addLayout(top)
        layout.addWidget(self.table, 1)
        layout.addLayout(choice)
        layout.addLayout(actions)
        layout.addWidget(self.message)

    def display(self, found: Overview | None, busy: bool) -> None:
        staff = self.staff.isChecked()
        for name, button in self.buttons.items():
            button.setEnabled(
                not busy and (found is not None or name in ("Open study", "New study", "Calibrate", "Next ID"))
            )
        self.staff.setEnabled(not busy)
        self.buttons["Debrief"].setVisible(staff)
        self.study_name.setText(
            "No study is open."
            if found is None
            else f"Study: {found.folder.root.name}"
            if staff
            else "A study is open."
        )
        self.table.setRowCount(0)
        self.table.setColumnCount(0)
        if found is None:
            return
        slots = [TASK_LABELS[task] + f", visit {visit}" * (found.study.visits > 1) for task, visit in found.slots]
        headings = ["ID", "State", *slots, *_STAFF_COLUMNS * staff]
        self.table.setColumnCount(len(headings))
        self.table.setHorizontalHeaderLabels(headings)
        self.table.setRowCount(len(found.standings))
        for row, one in enumerate(found.standings):
            hidden = [*one.cell, found.pay(one), ", ".join(TASK_LABELS[task] for task in one.owed)] * staff
            for column, text in enumerate(
                [one.participant, one.state, *(one.progress(*slot) for slot in found.slots), *hidden]
            ):
                self.table.setItem(row, column, QTableWidgetItem(text))
        chosen = self.task.currentData()
        self.task.clear()
        for task in found.study.tasks:
            self.task.addItem(TASK_LABELS[task], task)
        self.task.setCurrentIndex(max(self.task.findData(chosen), 0))
        self.visit.setRange(1, found.study.visits)
