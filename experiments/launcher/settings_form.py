"""study.toml as a form, made from the settings' own declarations. Only what is changed is written."""

import re
from collections.abc import Callable
from typing import Any

from pydantic import BaseModel, TypeAdapter
from pydantic.fields import FieldInfo
from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QFormLayout, QScrollArea, QTabWidget, QWidget

from ...analysis.rendering.formatting import capital
from ...analysis.rendering.templates import sentences
from ...stimuli.basics import is_range
from ...stimuli.study import Study
from .fields import field_for
from .look import label
from .words import TASK_LABELS, in_the_launchers_words

_TABS = {"": "Study", **TASK_LABELS, "payment": "Payment", "mood": "Mood", "primary": "Planned analysis"}
_TABS |= {"quality": "Data quality", "keys": "Keys", "markers": "Markers"}
# Each tab begins with the settings that labs change most. The rest keep the order of study.toml.
_COMMON = ("tasks", "groups", "assignment", "blind", "visits", "conditions", "language", "comprehension", "debriefing")
_COMMON += ("belief.trials", "judgement.stop_after", "primary.people", "primary.contrast", "primary.direction")


class Entry:
    """One setting: its label, its input and its explanation."""

    def __init__(self, name: str, declared: FieldInfo, value: object, on_edit: Callable[[], None]) -> None:
        called = in_the_launchers_words(str(sentences("study/names").setting(name.removeprefix("primary."))))
        self.label = label(capital(re.sub(r"^the (list of )?|,$", "", called)))
        self.label.setFixedWidth(270)
        schema = TypeAdapter[Any](declared.annotation or str).json_schema()
        self.field = field_for(schema, value, is_range(declared), TASK_LABELS, on_edit)
        self._at_first = self.field.value()
        described = (declared.description or "").replace("[] is", "Empty is").replace('. ""', ". Empty")
        described = described.replace('""', "empty")
        without_toml = re.sub(r"[`\[\]]", "", in_the_launchers_words(" ".join(described.split())))
        self.explanation = label(without_toml, name="explanation")
        self.explanation.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.explanation.setContentsMargins(0, 0, 0, 8)

    @property
    def is_changed(self) -> bool:
        return self.field.value() != self._at_first


class SettingsForm(QTabWidget):
    """A tab for each section. A setting shows only while it has an effect. Tables and passes are set in the file."""

    def __init__(self, study: Study) -> None:
        super().__init__()
        self._study = study
        self.entries: dict[str, Entry] = {}
        self._sections: dict[str, QFormLayout] = {}
        for section, title in _TABS.items():
            self._add_tab(section, title, getattr(study, section) if section else study)
        self.setMinimumSize(940, 480)
        self._show_what_matters()

    def changes(self) -> dict[str, object]:
        """The values that were edited, by dotted name."""
        return {name: entry.field.value() for name, entry in self.entries.items() if entry.is_changed}

    def with_labels(self, message: str) -> str:
        """The error message, with each setting's dotted name replaced by its label."""
        labels = {name: entry.label.text() for name, entry in self.entries.items()}
        return re.sub(r"(?m)^[\w.]+", lambda start: labels.get(start[0], start[0]), message)

    def _add_tab(self, section: str, title: str, settings: BaseModel) -> None:
        page = QWidget()
        form = self._sections[section] = QFormLayout(page)
        values = settings.model_dump(mode="json")
        names = {f"{section}.{own}".lstrip("."): own for own in values}
        for name in dict.fromkeys([*filter(names.get, _COMMON), *names]):
            own = names[name]
            if not isinstance(values[own], dict) and own != "passes":
                entry = Entry(name, type(settings).model_fields[own], values[own], self._show_what_matters)
                self.entries[name] = entry
                form.addRow(entry.label, entry.field.widget)
                form.addRow("", entry.explanation)
        scroller = QScrollArea()
        scroller.setWidgetResizable(True)
        scroller.setWidget(page)
        self.addTab(scroller, title)

    def _show_what_matters(self) -> None:
        """Show only the settings that have an effect, given what is entered, even if that is not yet valid."""
        study = self._study
        for name, value in self.changes().items():
            section, _, setting = name.rpartition(".")
            changed = getattr(study, section).model_copy(update={setting: value}) if section else value
            study = study.model_copy(update={section or setting: changed})
        for index, section in enumerate(self._sections):
            self.setTabVisible(index, study.applies(section))
        for name, entry in self.entries.items():
            for row in (entry.field.widget, entry.explanation):
                self._sections[name.rpartition(".")[0]].setRowVisible(row, study.matters(name) or entry.is_changed)
