"""The launcher's colours and icon, and the small parts that its windows are built from."""

import numpy as np
from PIL import Image
from PIL.ImageQt import toqpixmap
from PyQt6.QtCore import Qt
from PyQt6.QtGui import QIcon, QWheelEvent
from PyQt6.QtWidgets import QApplication, QBoxLayout, QComboBox, QLabel, QLayout, QWidget

from ...stimuli.judgement.gabor import luminance

_STYLE = """
* { font-size: 14px; color: #1d232a; }
*:disabled { color: #8a929a; }
QMainWindow, QDialog, QMenu, QTabBar::tab { background: #f4f6f8; }
QLineEdit, QComboBox QAbstractItemView, QTableWidget, QScrollArea, QScrollArea > * > *, QTabBar::tab:selected {
    background: white; }
QDialogButtonBox { dialogbuttonbox-buttons-have-icons: 0; }
QTabBar::tab { padding: 7px 14px; }
QMenu::item:selected, QComboBox *::item:selected { background: #d6e8f7; }
QPushButton { padding: 6px 14px; border: 1px solid #b9c1c9; border-radius: 5px; background: white; }
QPushButton:hover { background: #eaf2f9; }
QTableWidget, #card { border: 1px solid #d5dadf; border-radius: 6px; background: white; }
QTableWidget { selection-background-color: #d6e8f7; selection-color: #1d232a; outline: 0; }
QHeaderView::section { background: white; border: 0; border-bottom: 1px solid #d5dadf; padding: 6px; }
QProgressBar { border: 0; border-radius: 4px; background: #dde3e8; max-height: 8px; }
QProgressBar::chunk { border-radius: 4px; background: #0b62a4; }
#heading { font-size: 24px; font-weight: bold; }
#steps { font-size: 16px; }
#explanation { color: #56606a; font-size: 12px; }
#next { background: #0b62a4; color: white; border: 0; font-size: 20px; padding: 16px; }
#next:hover { background: #094f85; }
#next:disabled { background: #dde3e8; color: #505860; }
#ready, #success { background: #e3f4e8; border-radius: 6px; }
#doubt { background: #fff4d6; border-radius: 6px; }
#fault, #error { background: #fde0dc; border-radius: 6px; }
#plain { background: #e8edf2; border-radius: 6px; }
QLabel#error { padding: 10px; }
#call { background: #b3261e; color: white; font-size: 18px; font-weight: bold; padding: 12px; border-radius: 6px; }
QPlainTextEdit { background: transparent; border: 0; }
"""


def dress(application: QApplication) -> None:
    """Set the style and the icon, so that the launcher looks the same on every system and in a dark theme."""
    application.setStyle("Fusion")
    application.setStyleSheet(_STYLE)
    axis = np.linspace(-2.4, 2.4, 128)
    greys = 255 * luminance(axis, -axis, 20, 0.7, 1.1, 1)
    application.setWindowIcon(QIcon(toqpixmap(Image.fromarray(greys.astype(np.uint8)).convert("RGBA"))))


class Choices(QComboBox):
    """A drop-down list that ignores the mouse wheel, so that scrolling a form changes no setting."""

    def wheelEvent(self, e: QWheelEvent | None) -> None:
        if e:
            e.ignore()


def label(text: str = "", name: str = "") -> QLabel:
    """Plain text that wraps. `name` picks its style."""
    made = QLabel(text)
    made.setObjectName(name)
    made.setTextFormat(Qt.TextFormat.PlainText)
    made.setWordWrap(True)
    return made


def restyle(widget: QWidget, name: str) -> None:
    if widget.objectName() != name:
        widget.setObjectName(name)
        widget.setStyleSheet("* {}")  # which makes Qt look at the name again


def filled(layout: QBoxLayout, *parts: QWidget | QLayout | None) -> QBoxLayout:
    """Add the parts to the layout, and return it. None adds stretchable space."""
    for part in parts:
        if part is None:
            layout.addStretch(1)
        elif isinstance(part, QLayout):
            layout.addLayout(part)
        else:
            layout.addWidget(part)
    return layout
