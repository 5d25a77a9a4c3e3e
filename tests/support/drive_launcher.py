"""Clicks through a day in the launcher as an assistant would, and prints what it showed.

Usage: drive_launcher.py FOLDER. A picture of each moment is left in that folder. The belief task runs in its real
window. The judgement task needs a real monitor, so it runs in the fake lab, as if at other computers.
"""

import json
import subprocess
import sys
import webbrowser
from pathlib import Path

from desk import until
from fakes import FakeLab, calibrated, quit_at, sit
from PyQt6.QtCore import QPoint, QPointF, Qt, QTimer
from PyQt6.QtGui import QAction, QWheelEvent
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import (
    QApplication,
    QCheckBox,
    QComboBox,
    QDialogButtonBox,
    QFileDialog,
    QLabel,
    QLineEdit,
    QTableWidget,
)

from valencelab.analysis.store.folder import StudyFolder
from valencelab.analysis.store.snapshot import Snapshot
from valencelab.experiments.launcher import open_study
from valencelab.experiments.launcher.look import dress
from valencelab.experiments.launcher.settings_form import SettingsForm
from valencelab.experiments.launcher.window import Launcher
from valencelab.experiments.study.enrolment import enrol

home = Path(sys.argv[1])
folder, seen, opened = StudyFolder(home / "optimism study"), {}, []
webbrowser.open = opened.append
open_study._LOOK_EVERY_MS = 100
QFileDialog.getSaveFileName = lambda *_: (str(folder.root), "")
application = QApplication([])
dress(application)
launcher = Launcher()
launcher.show()
session, card = launcher.session, launcher.card


def click(button, *visits):
    """`button` is one, or the name of an entry of a menu. Each of `visits` acts on the open dialog, and confirms it."""
    visits = list(visits)

    def visit():
        dialog = application.activeModalWidget()
        if dialog is None:
            return QTimer.singleShot(30, visit)
        visits.pop(0)(dialog)
        if visits:
            QTimer.singleShot(60, visit)
        box = dialog.findChild(QDialogButtonBox)
        next(one for one in box.buttons() if box.buttonRole(one) == box.ButtonRole.AcceptRole).click()
        return None

    if visits:
        QTimer.singleShot(30, visit)
    if isinstance(button, str):
        next(one for one in launcher.findChildren(QAction) if one.text() == button and one.isVisible()).trigger()
    else:
        QTest.mouseClick(button, Qt.MouseButton.LeftButton)


def fill(*typed, moment=""):
    """None leaves a field as it is."""

    def act(dialog):
        for field, text in zip(dialog.findChildren((QComboBox, QLineEdit)), typed, strict=False):
            if text is not None:
                field.setCurrentText(text) if isinstance(field, QComboBox) else field.setText(text)
        if moment:
            note(moment, dialog)

    return act


def enter(widget, value):
    """A list has the texts of the boxes to tick, or what is typed into each box of a range."""
    boxes = [widget] if isinstance(widget, QCheckBox | QLineEdit) else widget.findChildren((QCheckBox, QLineEdit))
    for index, box in enumerate(boxes):
        if isinstance(box, QCheckBox):
            box.setChecked(value if isinstance(value, bool) else box.text() in value)
        else:
            box.selectAll()
            QTest.keyClicks(box, value if isinstance(value, str) else value[index])


def settings(moment, **values):
    def act(dialog):
        form = dialog.findChild(SettingsForm)
        for name, value in values.items():
            enter(form.entries[name.replace("__", ".")].field.widget, value)
        before = form.changes()
        for field in form.findChildren(QComboBox):
            notch = (
                QPoint(0, -120),
                Qt.MouseButton.NoButton,
                Qt.KeyboardModifier.NoModifier,
                Qt.ScrollPhase.NoScrollPhase,
            )
            application.sendEvent(field, QWheelEvent(QPointF(5, 5), QPointF(5, 5), QPoint(), *notch, False))
        seen["changed by scrolling"] = form.changes() != before
        note(moment, dialog)
        seen["size of the settings"] = dialog.width(), dialog.height()
        seen["labels"] = [entry.label.text() for entry in form.entries.values()]
        seen["explanations"] = [entry.explanation.text() for entry in form.entries.values()]
        for tab in range(form.count()):
            form.setCurrentIndex(tab)
            QTest.qWait(30)
            dialog.grab().save(str(home / f"tab {tab}.png"))
        seen[f"{moment} tabs"] = [form.tabText(tab) for tab in range(form.count()) if form.isTabVisible(tab)]

    return act


def note(moment, window):
    QTest.qWait(20)
    texts = [part.text() for part in window.findChildren((QLabel, QLineEdit)) if part.isVisibleTo(window)]
    seen[moment] = " | ".join([window.windowTitle(), *texts])
    window.grab().save(str(home / f"{moment}.png"))


def look(moment, when=lambda: not session.busy and (not session.opened or session.opened.problems is not None)):
    wait(when)
    note(moment, launcher)
    if session.opened:
        seen.setdefault("heights of the button", []).append(card.next.mapTo(launcher, QPoint()).y())
    cells = cells_of(launcher.people.table)
    said = f"{session.message.tone}: {launcher.message.text.toPlainText()}"
    seen[moment] = " | ".join([seen[moment], *cells, said, f"[{card.next.text()}]"])


def cells_of(table):
    return [table.item(row, column).text() for row in range(table.rowCount()) for column in range(table.columnCount())]


def wait(condition):
    until(lambda: (QTest.qWait(20), condition())[1])


def tap_until(condition, *keys):
    def step():
        subprocess.run(["xdotool", "key", *keys], check=True)
        QTest.qWait(110)
        return condition()

    until(step)


def choose(name):
    wait(lambda: name in [one.participant for one in session.study.overview.statuses])
    launcher.people.table.selectRow([one.participant for one in session.study.overview.statuses].index(name))


look("welcome")
click(
    launcher.welcome.new,
    fill("Both", "paper", "en", "sunny, dreary"),
    fill(*[None] * 4, "People are randomised to them", moment="new study"),
    fill(moment="advice"),
)
look("made")
with folder.settings_file.open("a", encoding="utf-8") as file:
    file.write("# my own comment\n")
short = {"belief__trials": "3", "belief__practice_trials": "0", "belief__base_rate_s": "0.1", "belief__funnel": False}
short |= {"judgement__session1_trials": "5", "judgement__session3_trials": "8,5", "judgement__stop_after": ["practice"]}
short |= {"belief__interval_s": ["0,05", "0,5"], "judgement__practice_levels": "-1; 1; -0,25, 0.5"}
short |= {"comprehension": False, "mood__items": "none", "mood__affect_grid": False, "primary__people": "4"}
click(
    "Settings",
    settings("belief only", tasks=["Life events"], **short),
    settings("mistake", tasks=["Life events", "Stripes"], judgement__session3_trials="8"),
)
(folder.root / "phq.toml").write_text(
    'instructions = ""\noptions = { "Often" = 1, "Always" = 2 }\nitems = ["I feel unsafe."]'
)
text = folder.settings_file.read_text("utf-8")
asked = '[questionnaires]\nphq = { file = "phq.toml", when = ["after_3"], alert = { "1" = 1 } }'
folder.settings_file.write_text(text.replace("[questionnaires]", asked) + "broken", "utf-8")
look("broken", lambda: any("study.toml" in problem for problem in session.study.problems or []))
folder.settings_file.write_text(text.replace("[questionnaires]", asked), "utf-8")
enrol(folder)  # at another computer, meanwhile
look("opened", lambda: session.study.problems == [] and session.study.overview.statuses)
click(card.next, fill(None, "2x"), fill(None, "23", "", "", "came early", moment="enrol"))
launcher.staff.click()
look("enrolled")

python, sys.executable = sys.executable, "/nowhere/python"
click(card.next, fill(moment="warning"))
look("not started")
sys.executable = python

click(card.next, fill())
look("starting", lambda: True)
launcher.close()
look("not closed", launcher.isVisible)
tap_until(lambda: Snapshot(folder).sound_runs() and Snapshot(folder).sound_runs()[0].trials_saved, "Return")
look("running here", lambda: "Running" in card.next.text())
session.process.kill()
look("crashed")
click(card.next)
tap_until(lambda: Snapshot(folder).sound_runs()[0].status == "complete", "Down", "Return", "Right")
tap_until(lambda: not session.busy, "Escape")
look("finished")
click(card.next)
look("refused")

calibrated(session.computer)
sit(folder, "judgement", "p002", lab=FakeLab(folder.settings(), quit_at("fetch"), session.computer))
launcher.people.new.click()
choose("p002")
look("change rooms", lambda: "Take" in card.next.text())


def in_the_other_room(scene, screen):
    if scene.kind == "stakes" and (scene.facts["session"], scene.facts["trial"]) == ("3", 2) and "far" not in seen:
        look("far", lambda: any("26 of 33" in part.text() for part in card.findChildren(QLabel)))
    if scene.kind == "finished" and "call" not in seen:
        look("call", launcher.calls.isVisible)


calibrated("booth-2")
sit(folder, "judgement", "p002", lab=FakeLab(folder.settings(), in_the_other_room, "booth-2"), resume=True)
look("alert", lambda: "Read the message" in card.next.text())
click(card.next, fill(), fill(moment="alert read"))
look("talk")
click(card.next, fill())
look("details")
click(card.next, fill("", "female"))
look("pay")
click(card.next, fill())
look("done")
launcher.staff.click()
look("done for staff")
launcher.staff.click()
seen["opened by itself"] = list(opened)
click("Open the report", fill())

sit(folder, "belief", "p001", react=quit_at("e1", ["e", "x"], trial=2))
choose("p001")
look("quitter", lambda: "Record age" in card.next.text())
click(card.next, fill())
look("quitter pay")
click(card.next, fill())
click("Exclude", fill("fell asleep"))
look("excluded")
click("Undo the exclusion")
look("back in")
click("Withdraw", fill("p002"), fill("p001"))
look("withdrawn", lambda: "is withdrawn" in session.message.text)

sit(folder, "judgement", "p003", lab=FakeLab(folder.settings(), quit_at("stakes", trial=2), "booth-2"))
choose("p003")
click("Pay now", fill(), fill())
look("left early")
session.command = lambda *_: None
click("Payments", lambda dialog: seen.update(payments=cells_of(dialog.findChild(QTableWidget))) or note("list", dialog))
session.command = lambda _doing, arguments, _report: seen.update(timing=[str(word) for word in arguments])
click(launcher.timing.button, fill("A photodiode on the sound card's input", moment="timing pilot"))
print(json.dumps(seen | {"browser": opened}))
