"""The toolbar's icons, which are the SVG files in `resources/icons`, and buttons that bear them."""

from functools import cache

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QAction, QIcon, QKeySequence
from PySide6.QtWidgets import QToolButton

from trusviewer.bundled import bundled


@cache
def icon(name: str) -> QIcon:
    return QIcon(str(bundled("resources") / "icons" / f"{name}.svg"))


def words_of(action: QAction) -> str:
    """An action's text without its menu's marks."""
    return action.text().replace("&&", "\0").replace("&", "").replace("\0", "&").removesuffix("…")


def keys_of(action: QAction) -> str:
    native = QKeySequence.SequenceFormat.NativeText
    return " or ".join(key.toString(native) for key in action.shortcuts())


def tip_of(action: QAction) -> str:
    return f"{words_of(action)} ({keys})" if (keys := keys_of(action)) else words_of(action)


def icon_button(name: str, tip: str, pixels: int = 20) -> QToolButton:
    """A flat button that leaves the keyboard with the image."""
    button = QToolButton(autoRaise=True)
    button.setIcon(icon(name))
    button.setIconSize(QSize(pixels, pixels))
    button.setToolTip(tip)
    button.setAccessibleName(tip)
    button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    return button
