"""The input for one setting, chosen by its type: a tick box, choices, a number box, a range or a line of text."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from PyQt6.QtWidgets import QCheckBox, QHBoxLayout, QLabel, QLineEdit, QWidget

from .look import Choices, filled


@dataclass(frozen=True)
class Field:
    """A widget, and the function that reads its value."""

    widget: QWidget
    value: Callable[[], object]


def field_for(
    schema: dict[str, Any], value: Any, is_range: bool, names: Mapping[str, str], on_edit: Callable[[], None]
) -> Field:
    """Make the input for a setting from its JSON schema. `names` has the on-screen labels of any choices."""
    item = schema.get("items", {})
    if isinstance(value, bool):
        box = _tick_box("", value, on_edit)
        return Field(box, box.isChecked)
    if "enum" in schema:
        choices = Choices()
        choices.addItems(schema["enum"])
        choices.setCurrentText(value)
        choices.currentTextChanged.connect(on_edit)
        return Field(_row(choices), choices.currentText)
    if isinstance(value, int | float):
        number = _number_box(value)
        return Field(_row(number), lambda: _number(number.text(), schema))
    if is_range:
        low, high = map(_number_box, value)
        return Field(_row(low, QLabel("to"), high), lambda: [_number(end.text(), item) for end in (low, high)])
    if "enum" in item:
        in_usual_order = value == [one for one in item["enum"] if one in value]
        every = item["enum"] if in_usual_order else dict.fromkeys(value + item["enum"])
        boxes = {one: _tick_box(names.get(one, one), one in value, on_edit) for one in every}
        return Field(_row(*boxes.values()), lambda: [one for one, box in boxes.items() if box.isChecked()])
    of_numbers = item.get("type") == "number"
    separator = "; " if of_numbers else ", "
    line = QLineEdit(separator.join(map(str, value)) if item else value)
    line.textChanged.connect(on_edit)
    if of_numbers:
        return Field(line, lambda: [_number(part, item) for part in re.split(r"[;\s]+|,\s+", line.text()) if part])
    return Field(line, lambda: _words(line.text()) if item else line.text().strip())


def _tick_box(text: str, ticked: bool, on_edit: Callable[[], None]) -> QCheckBox:
    box = QCheckBox(text)
    box.setChecked(ticked)
    box.toggled.connect(on_edit)
    return box


def _row(*parts: QWidget) -> QWidget:
    row = QWidget()
    filled(QHBoxLayout(row), *parts, None).setContentsMargins(0, 0, 0, 0)
    return row


def _words(text: str) -> list[str]:
    return [word for part in re.split("[,;]", text.strip("[] ")) if (word := part.strip(' "'))]


def _number_box(value: float) -> QLineEdit:
    """A text box for a number. A spin box would drop a key that it does not know, and so turn 1/2 into 12."""
    box = QLineEdit(f"{value:.15g}")
    box.setFixedWidth(120)
    return box


def _number(text: str, schema: dict[str, Any]) -> float | str:
    """Parse a number, allowing a decimal comma. Other text, or an ambiguous 1,000, stays text and is refused later."""
    text = text.strip()
    whole = schema["type"] == "integer"
    if whole and re.fullmatch(r"-?\d+", text):
        return int(text)
    if not whole and re.fullmatch(r"-?(\d+[.,]?\d*|[.,]\d+)", text) and not re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        return float(text.replace(",", "."))
    return text
