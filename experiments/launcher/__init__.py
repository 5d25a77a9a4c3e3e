"""The launcher window. Qt is imported only when it opens."""

import os
import sys

from ...stimuli.errors import UserError
from ..devices.lab import require_psychopy


def launch() -> None:
    require_psychopy()
    # Qt would abort the whole process instead.
    if sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"} & os.environ.keys():
        raise UserError("The launcher needs a screen, and there is none. For the commands, see: valencelab --help")
    from PyQt6.QtWidgets import QApplication

    from .look import dress
    from .window import Launcher

    application = QApplication(["Session"])
    dress(application)
    window = Launcher()
    window.show()
    application.exec()
