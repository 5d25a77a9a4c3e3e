"""The launcher's dialogs. A mistake is shown in the dialog, which stays open with everything that was entered."""

from collections.abc import Callable, Mapping, Sequence

from PyQt6.QtWidgets import QDialog, QDialogButtonBox, QFormLayout, QLineEdit, QVBoxLayout, QWidget

from ...stimuli.errors import UserError
from .look import Choices, label
from .words import in_the_launchers_words

Answers = dict[str, str]


class Dialog(QDialog):
    """A dialog round `body`. `submit` acts on what was entered, and raises a UserError to refuse it."""

    def __init__(
        self, parent: QWidget, title: str, text: str, body: QWidget, ok: str, submit: Callable[[], object]
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        body.setMinimumWidth(max(body.minimumWidth(), 540))
        self._submit = submit
        self.problem = label(name="error")
        self.problem.hide()
        self.buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.buttons.addButton(ok, QDialogButtonBox.ButtonRole.AcceptRole)
        self.buttons.accepted.connect(self._try)
        self.buttons.rejected.connect(self.reject)
        layout = QVBoxLayout(self)
        for part in (label(text), body, self.problem, self.buttons):
            layout.addWidget(part, 1 if part is body else 0)

    def run(self) -> bool:
        """Show the dialog. True if it was submitted, False if it was cancelled."""
        accepted = bool(self.exec())
        self.deleteLater()
        return accepted

    def _try(self) -> None:
        try:
            self._submit()
        except (UserError, OSError) as error:
            self.problem.setText(in_the_launchers_words(str(error)))
            self.problem.show()
            self.resize(self.width(), max(self.height(), self.heightForWidth(self.width())))
        else:
            self.accept()


def ask(
    parent: QWidget,
    title: str,
    text: str,
    fields: Mapping[str, str | Sequence[str]],
    submit: Callable[[Answers], object] = lambda _: None,
    ok: str = "OK",
) -> Answers | None:
    """Show a form, and return its answers, or None if it is cancelled. A field is its choices or its initial text."""
    body = QWidget()
    form = QFormLayout(body)
    readers: dict[str, Callable[[], str]] = {}
    for name, given in fields.items():
        if isinstance(given, str):
            widget = QLineEdit(given)
            readers[name] = widget.text
        else:
            widget = Choices()
            widget.addItems(given)
            readers[name] = widget.currentText
        form.addRow(name, widget)
    answers: Answers = {}

    def take() -> None:
        answers.update({name: read().strip() for name, read in readers.items()})
        submit(answers)

    return answers if Dialog(parent, title, text, body, ok, take).run() else None


def confirm(parent: QWidget, title: str, text: str, ok: str) -> bool:
    return ask(parent, title, text, {}, ok=ok) is not None
