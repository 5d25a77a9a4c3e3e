"""How long the launcher's window is ever kept from answering, as it opens a study. Usage: launcher.py STUDY"""

import os
import sys
import tempfile
import time
from pathlib import Path

from PyQt6.QtWidgets import QApplication

from valencelab.experiments.launcher.window import Launcher


def longest_wait(action):
    """From the action until the study has been checked."""
    start = last = time.perf_counter()
    action()
    longest = 0
    while True:
        application.processEvents()
        longest, last = max(longest, time.perf_counter() - last), time.perf_counter()
        if launcher.session.study.problems is not None:
            return f"the longest wait is {longest:.2f} s, and all is checked after {last - start:.1f} s"
        time.sleep(0.005)


with tempfile.TemporaryDirectory() as home:
    os.environ |= {"VALENCELAB_HOME": home, "QT_QPA_PLATFORM": "offscreen"}
    application = QApplication([])
    launcher = Launcher()
    launcher.show()
    session = launcher.session
    print("Launcher, opening:", longest_wait(lambda: session.open(Path(sys.argv[1]))))
    print("Launcher, choosing a person:", longest_wait(lambda: launcher.people.table.selectRow(5)))
    print("Launcher, reading them again:", longest_wait(session.study.refresh))
    print("Launcher, New person:", longest_wait(launcher.people.new.click))
