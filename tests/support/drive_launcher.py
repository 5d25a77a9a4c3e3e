"""Clicks through the launcher as an assistant would, and prints what it showed. Usage: drive_launcher.py STUDY"""

import json
import subprocess
import sys
import webbrowser
from pathlib import Path

from desk import until
from PyQt6.QtCore import Qt, QTimer
from PyQt6.QtGui import QAction
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import QApplication, QComboBox, QDialogButtonBox, QFileDialog, QLabel, QLineEdit

from valencelab.analysis.store.folder import StudyFolder
from valencelab.analysis.store.snapshot import Snapshot
from valencelab.experiments.launcher.window import Launcher
from valencelab.experiments.study.enrolment import enrol

folder, seen, opened = StudyFolder(Path(sys.argv[1])), {}, []
webbrowser.open = opened.append
QFileDialog.getExistingDirectory = lambda *_: str(folder.root)
application = QApplication([])
launcher = Launcher()
launcher.show()


def click(button, *typed):
    """`button` is one, or the name of an entry of a menu. With `typed`, a dialog is filled in and confirmed."""

    def fill_in():
        dialog = application.activeModalWidget()
        if dialog is None:
            return QTimer.singleShot(50, fill_in)
        for field, text in zip(dialog.findChildren((QComboBox, QLineEdit)), typed, strict=False):
            QTest.keyClicks(field, text)
        dialog.findChild(QDialogButtonBox).button(QDialogButtonBox.StandardButton.Ok).click()
        return None

    if typed:
        QTimer.singleShot(50, fill_in)
    if isinstance(button, str):
        next(action for action in launcher.findChildren(QAction) if action.text() == button).trigger()
    else:
        QTest.mouseClick(button, Qt.MouseButton.LeftButton)


def look(moment):
    until(lambda: idle() and launcher.problems is not None)
    table = launcher.table
    cells = [table.item(row, column).text() for row in range(table.rowCount()) for column in range(table.columnCount())]
    labels = [label.text() for label in launcher.findChildren(QLabel)]
    seen[moment] = " | ".join([*labels, *cells, launcher.message.toPlainText(), f"[{launcher.next.text()}]"])
    launcher.grab().save(str(folder.root.parent / f"{moment}.png"))


def tap_until(condition, *keys):
    def step():
        subprocess.run(["xdotool", "key", *keys], check=True)
        QTest.qWait(110)
        return condition()

    until(step)


def idle():
    QTest.qWait(20)
    return launcher.isEnabled()


click("Open study")
enrol(folder)  # at another computer, meanwhile
look("opened")
click(launcher.newcomer)
click(launcher.next, "", "23", "", "", "came early")
launcher.staff.click()
look("enrolled")

python, sys.executable = sys.executable, "/nowhere/python"
click(launcher.next)
until(idle)
look("not started")
sys.executable = python

click(launcher.next)
tap_until(lambda: Snapshot(folder).sound_runs() and Snapshot(folder).sound_runs()[0].trials_saved, "Return")
launcher.process.kill()
until(idle)
look("crashed")
click(launcher.next)
tap_until(lambda: Snapshot(folder).sound_runs()[0].status == "complete", "Down", "Return")
tap_until(idle, "Escape")
look("finished")
click(launcher.next)
until(idle)
look("refused")
seen["opened by itself"] = list(opened)
click("Open report", "")
click("Exclude", "fell asleep")
look("excluded")
click("Withdraw", "p002")
until(lambda: idle() and "is withdrawn" in launcher.message.toPlainText())
look("withdrawn")
print(json.dumps(seen | {"browser": opened}))
