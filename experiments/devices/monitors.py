"""Which monitor is attached. Qt knows and pyglet does not; it is asked in a process of its own."""

import subprocess
import sys


def monitor_at(x: int, y: int) -> str:
    """The make, model, serial number and size of the monitor whose top left corner is nearest this point."""
    asked = subprocess.run(
        [sys.executable, "-m", __name__, str(x), str(y)], capture_output=True, text=True, check=False
    )
    return asked.stdout.strip() or "unknown"


if __name__ == "__main__":
    from PyQt6.QtCore import QPoint
    from PyQt6.QtGui import QGuiApplication

    application = QGuiApplication([])
    corner = QPoint(int(sys.argv[1]), int(sys.argv[2]))
    screen = min(application.screens(), key=lambda one: (one.geometry().topLeft() - corner).manhattanLength())
    size = f"{screen.physicalSize().width():.0f} x {screen.physicalSize().height():.0f} mm"
    names = filter(None, [screen.manufacturer(), screen.model() or screen.name(), screen.serialNumber(), size])
    print(" ".join(names).encode("ascii", "replace").decode())
