"""The launcher's small dialogs."""

from collections.abc import Mapping, Sequence

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QComboBox, QDialog, QDialogButtonBox, QFormLayout, QLabel, QLineEdit, QWidget

from ...analysis.store.records import Details

DETAILS: dict[str, Sequence[str]] = {
    "Age": ("", *map(str, range(5, 111))),
    "Sex": ("", "female", "male", "other"),
    "Handedness": ("", "right", "left", "ambidextrous"),
    "Note (no names)": (),
}


def ask(parent: QWidget, heading: str, fields: Mapping[str, Sequence[str]]) -> dict[str, str] | None:
    """A field with choices is a list, and one without is typed. There are no answers if it is cancelled."""
    dialog = QDialog(parent)
    dialog.setWindowTitle("Session")
    dialog.setMinimumWidth(520)
    form, title = QFormLayout(dialog), QLabel(heading)
    title.setWordWrap(True)
    title.setTextFormat(Qt.TextFormat.PlainText)
    form.addRow(title)
    inputs = {label: QComboBox() if choices else QLineEdit() for label, choices in fields.items()}
    for label, widget in inputs.items():
        if isinstance(widget, QComboBox):
            widget.addItems(fields[label])
        form.addRow(label, widget)
    buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel)
    buttons.accepted.connect(dialog.accept)
    buttons.rejected.connect(dialog.reject)
    form.addRow(buttons)
    accepted = dialog.exec()
    dialog.deleteLater()
    answers = {
        label: (box.currentText() if isinstance(box, QComboBox) else box.text()).strip()
        for label, box in inputs.items()
    }
    return answers if accepted else None


def confirm(parent: QWidget, question: str) -> bool:
    return ask(parent, question, {}) is not None


def details(answers: Mapping[str, str]) -> Details:
    age, sex, handedness, note = (answers[label] or None for label in DETAILS)
    return Details.model_validate({"age": age, "sex": sex, "handedness": handedness, "notes": [note] if note else []})
