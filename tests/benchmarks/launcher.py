"""How long the launcher's window is kept from answering, in each action but a command. Usage: launcher.py STUDY"""

import os
import sys
import tempfile
import time
from pathlib import Path

from PyQt6.QtWidgets import QApplication, QLineEdit

from valencelab.experiments.launcher import forms, person_actions, study_actions
from valencelab.experiments.launcher.window import Launcher


def longest_wait(action):
    """From the action until the study has been checked."""
    start = last = time.perf_counter()
    action()
    longest = 0
    while True:
        application.processEvents()
        longest, last = max(longest, time.perf_counter() - last), time.perf_counter()
        if launcher.session.study.problems is not None and not launcher.session.busy:
            return f"the longest wait is {longest:.2f} s, and all is checked after {last - start:.1f} s"
        time.sleep(0.005)


def submit_at_once(dialog):
    for field in dialog.findChildren(QLineEdit):
        if not field.text() and dialog.windowTitle() in ("Withdraw", "Exclude"):
            field.setText(session.study.chosen[0])
    dialog._submit()
    return True


forms.Dialog.run = submit_at_once
with tempfile.TemporaryDirectory() as home:
    os.environ |= {"VALENCELAB_HOME": home, "QT_QPA_PLATFORM": "offscreen"}
    application = QApplication([])
    launcher = Launcher()
    launcher.show()
    session = launcher.session
    actions = {
        "opening": lambda: session.open(Path(sys.argv[1])),
        "choosing a person": lambda: launcher.people.table.selectRow(5),
        "reading them again": lambda: session.study.refresh(),
        "a note": lambda: person_actions.add_details(session),
        "excluding": lambda: person_actions.exclude(session),
        "undoing that": lambda: person_actions.undo_exclusion(session),
        "withdrawing": lambda: person_actions.withdraw(session),
        "the settings": lambda: study_actions.settings(session),
        "checking the study": lambda: study_actions.show_problems(session),
        "enrolling": lambda: (launcher.people.new.click(), person_actions.next_step(session)),
        "a no-show": lambda: person_actions.no_show(session),
    }
    for name, action in actions.items():
        print(f"  Launcher, {name}: {longest_wait(action)}", flush=True)
