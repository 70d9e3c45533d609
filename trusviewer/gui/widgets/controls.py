"""Small controls that several workspaces use."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from PySide6.QtCore import QEvent, QMargins, QObject, QSignalBlocker, QSize, Qt
from PySide6.QtGui import QAction, QKeyEvent, QWheelEvent
from PySide6.QtWidgets import (
    QComboBox,
    QHBoxLayout,
    QLayout,
    QPushButton,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)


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
    """A drop-down list that the mouse wheel cannot change by accident."""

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
    """Lay widgets out in a row. None stands for a gap that takes the spare room."""
    row = QHBoxLayout()
    for part in parts:
        if part is None:
            row.addStretch(1)
        else:
            row.addWidget(part, int(part is stretch))
    return row


def fill_column(
    holder: QWidget,
    *parts: QWidget | QLayout,
    margins: tuple[int, int, int, int] = (0, 0, 0, 0),
    spacing: int = -1,
    stretch: QWidget | None = None,
) -> QWidget:
    """Lay parts out down `holder`, and return it. A spacing of -1 is the style's own."""
    column = QVBoxLayout(holder)
    column.setContentsMargins(*margins)
    column.setSpacing(spacing)
    for part in parts:
        if isinstance(part, QLayout):
            column.addLayout(part)
        else:
            column.addWidget(part, int(part is stretch))
    return holder


def row_of(*widgets: QWidget) -> QWidget:
    """A widget that holds these widgets in a row, with no margins."""
    holder, row = QWidget(), line_of(*widgets)
    row.setContentsMargins(0, 0, 0, 0)
    row.setSpacing(4)
    holder.setLayout(row)
    return holder


def scrolling(page: QWidget) -> QScrollArea:
    """Give a page scroll bars wherever the screen is too small for it."""
    scroller = QScrollArea(widgetResizable=True)
    scroller.setFrameShape(QScrollArea.Shape.NoFrame)
    scroller.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    scroller.setWidget(page)
    return scroller


def resize_within_screen(dialog: QWidget, width: int, height: int) -> None:
    """Give a dialog its size, or as much of that as leaves its buttons and title bar in sight."""
    room = dialog.screen().availableSize().shrunkBy(QMargins(10, 30, 10, 10))
    dialog.resize(room.boundedTo(QSize(width, height)))


@contextmanager
def silenced(*objects: QObject) -> Iterator[None]:
    """Block the widgets' signals, so that setting them is not taken for the user's input."""
    with ExitStack() as stack:
        for each in objects:
            stack.enter_context(QSignalBlocker(each))
        yield
