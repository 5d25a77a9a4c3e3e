"""Clicks through the launcher as an assistant would, and prints what it showed. Usage: drive_launcher.py STUDY"""

import json
import subprocess
import sys
import webbrowser
from pathlib import Path

from desk import until
from PyQt6.QtCore import Qt, QTimer
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import QApplication, QComboBox, QDialogButtonBox, QFileDialog, QLabel, QLineEdit

from valencelab.analysis.formats.folder import StudyFolder
from valencelab.experiments.launcher.window import Launcher
from valencelab.experiments.study.enrolment import enrol

folder, seen, opened = StudyFolder(Path(sys.argv[1])), {}, []
webbrowser.open = opened.append
QFileDialog.getExistingDirectory = lambda *_: str(folder.root)
application = QApplication([])
launcher = Launcher()
launcher.show()


def click(name, typed=None):
    def fill_in():
        dialog = application.activeModalWidget()
        for field, text in zip(
            [*dialog.findChildren(QComboBox)[:1], *dialog.findChildren(QLineEdit)], typed, strict=False
        ):
            QTest.keyClicks(field, text)
        dialog.findChild(QDialogButtonBox).button(QDialogButtonBox.StandardButton.Ok).click()

    if typed is not None:
        QTimer.singleShot(50, fill_in)
    QTest.mouseClick(launcher.buttons[name], Qt.MouseButton.LeftButton)


def look(moment):
    application.processEvents()
    table = launcher.table
    cells = [table.item(row, column).text() for row in range(table.rowCount()) for column in range(table.columnCount())]
    labels = [label.text() for label in launcher.findChildren(QLabel)]
    seen[moment] = " | ".join(
        [launcher.windowTitle(), *labels, launcher.participant.text(), *cells, launcher.message.toPlainText()]
    )
    launcher.grab().save(str(folder.root.parent / f"{moment}.png"))


def press_enter_until(condition):
    def step():
        subprocess.run(["xdotool", "key", "Return"], check=True)
        QTest.qWait(60)
        return condition()

    until(step)


def idle():
    QTest.qWait(20)
    return launcher.buttons["Next ID"].isEnabled()


click("Open study")
enrol(folder)  # at another computer, meanwhile
click("Start", [])
until(idle)
look("refused")
launcher.staff.click()
look("taken")
click("Enrol", ["23", "came early"])
look("enrolled")
click("Start")
look("running")
press_enter_until(lambda: folder.runs() and folder.runs()[0].trials_saved)
launcher._process.kill()
until(idle)
look("crashed")
click("Resume")
until(lambda: len(folder.runs()[0].sittings) == 2)
press_enter_until(
    lambda: subprocess.run(["xdotool", "key", "Down"], check=True) and folder.runs()[0].status == "complete"
)
QTest.qWait(1000)
subprocess.run(["xdotool", "key", "Escape"], check=True)
until(idle)
look("finished")
seen["opened by itself"] = list(opened)
click("Open report")
print(json.dumps(seen | {"opened": opened}))
