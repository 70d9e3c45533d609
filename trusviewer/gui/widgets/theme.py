"""The dark palette, and small widgets in its style."""

import html
from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QColor, QIcon, QPainter, QPaintEvent, QPalette
from PySide6.QtWidgets import (
    QApplication,
    QLabel,
    QLineEdit,
    QPlainTextEdit,
    QSizePolicy,
    QWidget,
)

from trusviewer.bundled import ICON, bundled

BACKGROUND = (0, 0, 0)
STAGE = (16, 18, 22)
TEXT, QUIET, WARNING, ACCENT = "#e4e6ea", "#a0a6b0", "#f0b64a", "#3574b8"
LINK = "#8ab8ee"

_STYLE = f"""
QLabel[role=heading] {{ color: {QUIET}; font-weight: 600; padding-top: 10px; }}
QLabel[role=title] {{ font-size: 14px; font-weight: 600; }}
QLabel[role=headline] {{ font-size: 19px; font-weight: 600; }}
QLabel[role=strong] {{ font-weight: 600; }}
QLabel[role=figure] {{ font-size: 26px; font-weight: 600; }}
QLabel[role=quiet] {{ color: {QUIET}; }}
QLabel[role=warning] {{ color: {WARNING}; }}
QLabel[role=welcome] {{ color: {QUIET}; font-size: 15px; }}
QPushButton, QToolButton {{ background: #363b44; border: none; border-radius: 4px; }}
QPushButton {{ padding: 6px 9px; }}
QToolButton {{ padding: 4px; }}
QPushButton:flat, QPushButton[role=link], QToolButton[autoRaise=true] {{ background: none; }}
QPushButton:disabled {{ background: #2a2d33; }}
QPushButton:focus, QToolButton:focus {{ outline: 1px solid {LINK}; }}
QPushButton::menu-indicator {{ subcontrol-position: right center; right: 3px; }}
QToolButton[role=small] {{ padding: 0; }}
QPushButton:hover, QToolButton:hover {{ background: #444a55; }}
QToolButton[autoRaise=true]::menu-indicator {{ width: 0; }}
QFrame[role=toolbar] {{ border-bottom: 1px solid #14161a; }}
QFrame[role=divider] {{ background: #3a3f48; margin: 0 4px; }}
QWidget[role=stage] {{ background: black; }}
QLabel[role=note] {{ background: #3a3f48; border-radius: 6px; padding: 8px 14px; }}
QSlider::groove:horizontal {{ height: 4px; border-radius: 2px; background: #3a3f48; }}
QSlider::handle:horizontal {{ width: 12px; margin: -4px 0; border-radius: 6px; }}
QSlider::handle:horizontal {{ background: {QUIET}; }}
QSlider::handle:horizontal:focus {{ background: {LINK}; }}
QSlider::handle:horizontal:disabled {{ background: #3a3f48; }}
QHeaderView::section {{ color: {QUIET}; background: #22252a; border: none; padding: 3px; }}
QSplitter::handle {{ background: #22252a; }}
QSplitter::handle:hover {{ background: #3a3f48; }}
QPushButton[role=primary]:enabled {{ background: {ACCENT}; color: white; font-weight: 600; }}
QPushButton[role=link] {{ border: none; text-align: left; color: {LINK}; }}
QPushButton[role=link]:hover, QPushButton[role=link]:focus {{ background: #30343b; }}
QFrame[role=banner] {{ background: #4a3410; }}
QFrame[role=alarm] {{ background: #7a1f1a; }}
QToolButton:checked, QPushButton:checked {{ background: {ACCENT}; color: white; border: none; }}
QToolButton[role=switch]:checked {{ background: #30343b; }}
QTreeView, QListView {{ border: none; }}
QCheckBox::indicator:unchecked {{ border: 1px solid {QUIET}; }}
QRadioButton::indicator:unchecked {{ border: 1px solid {QUIET}; border-radius: 7px; }}
QStatusBar::item {{ border: none; }}
"""


def apply_theme(application: QApplication) -> None:
    application.setWindowIcon(QIcon(str(bundled("resources") / ICON)))
    application.setDesktopFileName("trusviewer")  # Wayland finds the icon by it.
    application.setStyle("Fusion")
    role, palette = QPalette.ColorRole, QPalette(QColor("#30343b"), QColor("#22252a"))
    colours = {
        role.Base: "#1a1c20",
        role.AlternateBase: "#22252a",
        role.Highlight: ACCENT,
        role.HighlightedText: "white",
        role.ToolTipBase: "#30343b",
        role.PlaceholderText: QUIET,
    }
    for each, colour in colours.items():
        palette.setColor(each, QColor(colour))
    for each in (role.Text, role.WindowText, role.ButtonText, role.ToolTipText):
        palette.setColor(each, QColor(TEXT))
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor("#6c727c"))
    application.setPalette(palette)
    application.setStyleSheet(_STYLE)


@contextmanager
def styled_afterwards() -> Iterator[None]:
    """Build and nest widgets with no style sheet, since each new parent styles them all again.

    A size that is measured in the block is not the size under the style sheet.
    """
    application = cast(QApplication, QApplication.instance())
    sheet = application.styleSheet()
    application.setStyleSheet("")
    try:
        yield
    finally:
        application.setStyleSheet(sheet)


class Text(QLabel):
    """A label that shows its text as text, never as markup, and hides when it has none."""

    def __init__(self, text: str = "", role: str = "") -> None:
        super().__init__(text)
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setWordWrap(True)
        self.setIndent(0)
        self.setProperty("role", role)
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        policy = self.sizePolicy()
        # A long name must not widen a panel.
        policy.setHorizontalPolicy(QSizePolicy.Policy.Ignored)
        self.setSizePolicy(policy)

    def say(self, text: str) -> None:
        self.setText(text)
        self.setVisible(bool(text))

    def set_role(self, role: str) -> None:
        if role != self.property("role"):
            self.setProperty("role", role)
            self.style().polish(self)


class OneLine(Text):
    """Text that ends in an ellipsis where it does not fit. Its tool tip has all of it."""

    def __init__(self, role: str = "") -> None:
        super().__init__(role=role)
        self.setWordWrap(False)
        self.setTextInteractionFlags(Qt.TextInteractionFlag.NoTextInteraction)
        self._words = ""

    def text(self) -> str:
        return self._words

    def setText(self, text: str) -> None:
        """A label's own method would have the whole window laid out again, at every mouse move."""
        self._words = text
        self.setAccessibleName(text)
        self.update()

    def clear(self) -> None:
        self.setText("")

    def minimumSizeHint(self) -> QSize:
        return QSize(0, self.fontMetrics().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        room = self.contentsRect()
        fitted = self.fontMetrics().elidedText(
            self.text(), Qt.TextElideMode.ElideRight, room.width()
        )
        self.setToolTip("" if fitted == self.text() else plain_tip(self.text().strip()))
        with QPainter(self) as painter:
            painter.drawText(room, self.alignment(), fitted)


def plain_tip(text: str) -> str:
    """Escape text for a tool tip, which Qt reads as HTML if it looks like HTML."""
    return f"<p style='white-space: pre-wrap'>{html.escape(text)}</p>"


def take_keys(pane: QWidget) -> None:
    """Give the keyboard to the pane under the mouse, unless the user is typing in a field."""
    if not isinstance(QApplication.focusWidget(), QLineEdit | QPlainTextEdit):
        pane.setFocus()
