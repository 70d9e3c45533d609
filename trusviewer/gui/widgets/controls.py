"""Small controls that several workspaces use."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from PySide6.QtCore import QEvent, QObject, QSignalBlocker, Qt
from PySide6.QtGui import QAction, QKeyEvent, QWheelEvent
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QPushButton, QWidget


def button(text: str, run: Callable[[], object]) -> QPushButton:
    made = QPushButton(text)
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # A click leaves the keys with the image.
    made.clicked.connect(lambda: run())
    return made


def button_for(text: str, action: QAction) -> QPushButton:
    made = button(text, action.trigger)
    made.setMinimumWidth(50)
    made.setToolTip(action.shortcut().toString())
    action.enabledChanged.connect(made.setEnabled)
    made.setEnabled(action.isEnabled())
    return made


class Choice(QComboBox):
    """Only a deliberate choice changes it: the wheel does not."""

    def __init__(self, characters: int = 0) -> None:
        """With no `characters`, it is as wide as its entries."""
        super().__init__()
        if characters:
            self.setSizeAdjustPolicy(self.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
            self.setMinimumContentsLength(characters)
        self.setMaxVisibleItems(24)

    def offer(self, names: list[str], current: int) -> None:
        if names != [self.itemText(n) for n in range(self.count())]:
            self.clear()
            self.addItems(names)
        self.setCurrentIndex(current)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()

    def event(self, event: QEvent) -> bool:
        """While it has the focus, a letter chooses an entry and is no command."""
        if (
            event.type() == QEvent.Type.ShortcutOverride
            and isinstance(event, QKeyEvent)
            and event.text().isalpha()
            and not event.modifiers() & ~Qt.KeyboardModifier.ShiftModifier
        ):
            event.accept()
            return True
        return super().event(event)


def line_of(*parts: QWidget | None, stretch: QWidget | None = None) -> QHBoxLayout:
    """None is a gap that takes the spare room."""
    row = QHBoxLayout()
    for part in parts:
        if part is None:
            row.addStretch(1)
        else:
            row.addWidget(part, int(part is stretch))
    return row


def row_of(*widgets: QWidget) -> QWidget:
    """A tight line, as one widget."""
    holder, row = QWidget(), line_of(*widgets)
    row.setContentsMargins(0, 0, 0, 0)
    row.setSpacing(4)
    holder.setLayout(row)
    return holder


@contextmanager
def silenced(*objects: QObject) -> Iterator[None]:
    """While a control is made to show the state, it must not be heard as the user's wish."""
    with ExitStack() as stack:
        for each in objects:
            stack.enter_context(QSignalBlocker(each))
        yield
